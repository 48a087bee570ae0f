// Accel-Sim's text traces, and the list of a program's launches.
#include <filesystem>

#include "traces/formats/text/accelsim_launch.hpp"
#include "traces/formats/text/readers.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

inline bool next_filled(LineReader& lines, std::string_view& line) {
  while (lines.next(line))
    if (!line.empty() && (line[0] > ' ' || !Words(line).empty())) return true;
  return false;
}

class BlockReader {
 public:
  BlockReader(LineReader& lines, AccelSimLaunch& launch) : lines_(lines), launch_(launch) {}

  // From after #BEGIN_TB to #END_TB.
  void read() {
    name_ = "a block";
    advance();
    const std::string_view index = value_of("thread block");
    launch_.begin_block(parse_triple(index, "the block's number"));
    name_.assign("block ").append(trimmed(index));
    for (advance(); !Words(line_).take("#END_TB"); advance())
      if (!Words(line_).take("cluster")) read_warp();
  }

 private:
  void advance() {
    if (!next_filled(lines_, line_)) throw BadLine{"the trace is cut off inside " + name_, "copy or record it again"};
  }

  [[nodiscard]] std::string_view value_of(std::string_view key) const {
    const std::size_t equals = line_.find('=');
    if (equals == std::string_view::npos || trimmed(line_.substr(0, equals)) != key)
      throw BadLine{text_of("expected '{} = ...' in {}, found {}", key, name_, quoted_word(line_))};
    return line_.substr(equals + 1);
  }

  void read_warp() {
    const std::uint64_t warp = Words(value_of("warp")).decimal("a warp's number");
    launch_.begin_warp(warp);
    advance();
    const std::uint64_t count = Words(value_of("insts")).decimal("a number of instructions");
    for (std::uint64_t n = 0; n < count; ++n) {
      advance();
      if (line_[0] == '#' || line_[0] == 'w')
        throw BadLine{text_of("warp {} of {} has {} of its {} instructions", warp, name_, n, count)};
      if (lines_.line_is_open()) advance();
      launch_.add_line(line_);
    }
    launch_.end_warp();
  }

  LineReader& lines_;
  AccelSimLaunch& launch_;
  std::string_view line_;
  std::string name_;
};

bool is_remark(std::string_view line) {
  const Words words(line);
  return words.rest().starts_with('#') && !words.rest().starts_with("#BEGIN_TB") &&
         !words.rest().starts_with("#END_TB");
}

std::shared_ptr<const StagedLaunch> read_launch(LineReader& lines, const std::string& file, const Limits& limits) {
  AccelSimHeader header;
  std::string_view line;
  bool more = next_filled(lines, line);
  while (more && (header.read(line) || is_remark(line))) more = next_filled(lines, line);
  AccelSimLaunch launch(header, file, limits);
  BlockReader block(lines, launch);
  const bool grouped = more && trimmed(line).starts_with('#');
  for (; more; more = next_filled(lines, line)) {
    if (!grouped) {
      if (lines.line_is_open()) throw BadLine{"the trace is cut off inside this line", "copy or record it again"};
      launch.add_raw_line(line);
    } else if (Words(line).take("#BEGIN_TB")) {
      block.read();
    } else if (!is_remark(line) || lines.line_is_open()) {
      throw BadLine{"expected #BEGIN_TB, found " + quoted_word(line)};
    }
  }
  return launch.finish();
}

// People compress the traces and leave the list as it was.
std::filesystem::path find_listed(const std::filesystem::path& path) {
  std::error_code error;
  for (const char* ending : {"", ".xz", ".gz", ".zst"})
    if (std::filesystem::is_regular_file(path.string() + ending, error)) return path.string() + ending;
  throw BadLine{text_of("the list names {}, which is not there", path.string()), "keep the traces beside their list"};
}

LaunchLoader listed_launch(const std::filesystem::path& path, const Limits& limits) {
  return [path, limits] {
    const SharedFile file = RawFile::open(path);
    return accelsim_format(head_of(file)) == AccelSimFormat::tracez ? read_tracez(file, limits)
                                                                    : read_traceg(file, limits);
  };
}

Transfer read_upload(std::string_view fields, const Limits& limits) {
  const std::size_t comma = fields.find(',');
  if (comma == std::string_view::npos) throw BadLine{"expected MemcpyHtoD,ADDRESS,BYTES"};
  Transfer upload;
  upload.to = Words(fields.substr(0, comma)).hex("an address") % (Address{1} << 48);
  upload.bytes = Words(fields.substr(comma + 1)).decimal("a number of bytes");
  if (upload.bytes > limits.buffer_bytes)
    throw BadLine{"the upload is larger than the limit on a buffer", "raise it with --max-buffer-size"};
  return upload;
}

constexpr std::string_view upload_prefix = "MemcpyHtoD,";

}  // namespace

std::optional<AccelSimFormat> accelsim_format(std::string_view head) {
  const std::string_view text = head.substr(0, head.find('\0'));
  bool named = false;
  for (std::string_view rest = text, line; !(line = take_line(rest)).empty();) {
    if (!line.starts_with('-') && !is_remark(line)) return named ? std::optional(AccelSimFormat::text) : std::nullopt;
    const std::string key = lower_case(line.substr(0, 12));
    named |= key.starts_with("-kernel name") || key.starts_with("-grid dim");
  }
  if (!named) return std::nullopt;
  return text.size() < head.size() ? AccelSimFormat::tracez : AccelSimFormat::text;
}

std::shared_ptr<const StagedLaunch> read_traceg(const SharedFile& file, const Limits& limits) {
  LineReader lines(file);
  try {
    return read_launch(lines, file->name(), limits);
  } catch (const BadLine& bad) {
    throw InputError{lines.place(), bad.cause, bad.remedy};
  }
}

bool looks_like_kernel_list(std::string_view head) {
  for (std::string_view line; !(line = take_line(head)).empty();) {
    if (line.starts_with(upload_prefix)) return true;
    if (line.starts_with("kernel") && line.find(".trace") != std::string_view::npos)
      return line.find_first_of("=(\"") == std::string_view::npos;
    // Other calls of the runtime, and comments, may come first.
    if (!line.starts_with('#') &&
        (line.find(',') == std::string_view::npos || line.find(' ') != std::string_view::npos))
      break;
  }
  return false;
}

std::vector<StagedStep> read_kernel_list(const SharedFile& file, const Limits& limits) {
  const std::filesystem::path folder = std::filesystem::path(file->name()).parent_path();
  LineReader lines(file);
  std::vector<StagedStep> steps;
  bool has_launch = false;
  try {
    for (std::string_view line; lines.next(line);) {
      line = trimmed(line);
      if (line.starts_with(upload_prefix)) steps.emplace_back(read_upload(line.substr(upload_prefix.size()), limits));
      if (line.starts_with("kernel")) steps.emplace_back(listed_launch(find_listed(folder / line), limits));
      has_launch |= line.starts_with("kernel");
      if (steps.size() > limits.launches)
        throw BadLine{text_of("the list has more than {} steps", limits.launches), "raise that with --max-launches"};
    }
    if (!has_launch) throw BadLine{"the list names no kernel's trace", "check that the tracer saw a launch"};
  } catch (const BadLine& bad) {
    throw InputError{lines.place(), bad.cause, bad.remedy};
  }
  return steps;
}

}  // namespace warpcast
