#include "traces/formats/trace_file.hpp"

#include "traces/formats/io/content.hpp"
#include "traces/formats/text/accelsim_launch.hpp"
#include "traces/formats/text/readers.hpp"
#include "traces/formats/wct/layout.hpp"
#include "traces/formats/wct/reader.hpp"
#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::size_t read_together = std::size_t{256} << 10;

// A .wct whose start is damaged is still known by its end.
bool ends_as_wct(const RawFile& file) {
  std::string scratch;
  return file.size() >= wct::magic.size() &&
         file.view(file.size() - wct::magic.size(), wct::magic.size(), scratch) == wct::magic;
}

// An ending never makes a file a trace, but it says what a file that is none was meant to be.
bool is_named_as_trace(const RawFile& file) {
  const std::string name = lower_case(std::filesystem::path(file.name()).filename().string());
  for (const char* pattern : {"*.wct", "*.csv", "*.tsv", "*.trace", "*.traceg", "*.tracez", "kernelslist*"})
    for (const char* ending : {"", ".xz", ".gz", ".zst"})
      if (matches_pattern(std::string(pattern) + ending, name)) return true;
  return false;
}

[[noreturn]] void refuse_content(const RawFile& file) {
  throw InputError{{file.name(), 1},
                   file.size() == 0
                       ? "the file is empty"
                       : "this is not the start of a .wct, an Accel-Sim or NVBit trace, or a list of addresses",
                   "check that it is whole; a list has one number a line, or a header with an 'address' column"};
}

std::optional<TraceFormat> recognise(const SharedFile& file) {
  const std::string head = head_of(file);
  if (head.starts_with(wct::magic.substr(0, 4)) || ends_as_wct(*file)) return TraceFormat::wct;
  if (const std::optional<AccelSimFormat> format = accelsim_format(head))
    return format == AccelSimFormat::tracez ? TraceFormat::tracez : TraceFormat::accelsim;
  if (looks_like_kernel_list(head)) return TraceFormat::kernel_list;
  if (looks_like_nvbit(head)) return TraceFormat::nvbit;
  if (looks_like_addresses(head)) return TraceFormat::addresses;
  return std::nullopt;
}

std::string short_name(const RawFile& file) {
  if (file.name() == "-") return "stdin";
  const std::string name = std::filesystem::path(file.name()).filename().string();
  return name.substr(0, name.find('.', 1));
}

// The kernel's name if the header is sound; reading the launch reports what is not.
std::string accelsim_name(const SharedFile& file) {
  const std::string head = head_of(file);
  std::string_view rest = std::string_view(head).substr(0, head.find('\0'));
  AccelSimHeader header;
  try {
    while (header.kernel.empty() && header.read(take_line(rest))) continue;
  } catch (const BadLine&) {
    return short_name(*file);
  }
  return header.kernel.empty() ? short_name(*file) : header.kernel;
}

std::unique_ptr<Workload> one_launch(std::string name, const LaunchLoader& load) {
  return staged_workload(std::move(name), false, [load] { return std::vector<StagedStep>{load}; });
}

std::unique_ptr<Workload> open_text(const SharedFile& file, TraceFormat format, const TraceOptions& options) {
  const Limits limits = options.limits;
  const std::string name = short_name(*file);
  switch (format) {
    case TraceFormat::accelsim: return one_launch(accelsim_name(file), [=] { return read_traceg(file, limits); });
    case TraceFormat::tracez: return one_launch(accelsim_name(file), [=] { return read_tracez(file, limits); });
    case TraceFormat::kernel_list: return staged_workload(name, true, [=] { return read_kernel_list(file, limits); });
    case TraceFormat::nvbit: return staged_workload(name, true, [=] { return read_nvbit(file, limits); });
    default: return one_launch(name, [=] { return read_addresses(file, name, limits, options.block); });
  }
}

}  // namespace

TraceFile::TraceFile(const std::filesystem::path& path) : file_(RawFile::open(path)), format_(recognise(file_)) {}

TraceFile::TraceFile(std::string name, std::string bytes)
    : file_(std::make_shared<RawFile>(std::move(name), std::move(bytes))), format_(recognise(file_)) {}

std::string TraceFile::text(std::uint64_t most_bytes) const { return plain_text(bytes(most_bytes), file_->name()); }

std::string TraceFile::bytes(std::uint64_t most_bytes) const {
  if (!format_ && is_named_as_trace(*file_)) refuse_content(*file_);
  Content content(file_);
  std::string bytes;
  for (std::string more; !(more = content.read(read_together)).empty();) {
    bytes += more;
    if (bytes.size() > most_bytes)
      throw InputError{
          {file_->name()},
          "the file is no trace, and larger than the limit of " + format_bytes(static_cast<double>(most_bytes)),
          "raise it with --max-file-size"};
  }
  return bytes;
}

std::vector<std::unique_ptr<Workload>> TraceFile::workloads(const TraceOptions& options) const {
  if (!format_) refuse_content(*file_);
  if (format_ == TraceFormat::wct) return wct::open(uncompressed(file_));
  std::vector<std::unique_ptr<Workload>> workloads;
  workloads.push_back(open_text(file_, *format_, options));
  return workloads;
}

}  // namespace warpcast
