#include "sim/sweep/digest.hpp"

#include <fstream>
#include <functional>

#include "traces/case/case.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sweeps {
namespace {

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string stamp_of(const std::string& path) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(path, error).time_since_epoch().count();
  if (error || !std::filesystem::is_regular_file(path, error)) return {};
  return text_of("{} {}", written, std::filesystem::file_size(path, error));
}

}  // namespace

Digest& Digest::add(std::string_view bytes) {
  value_ = (value_ ^ value_ >> 29) * 0x9E3779B97F4A7C15 + std::hash<std::string_view>{}(bytes);
  return *this;
}

std::string Digest::text() const { return text_of("{:016x}", value_); }

std::string CaseDigests::of_file(const std::string& path) {
  const std::lock_guard lock(mutex_);
  std::string& known = files_[path + " " + stamp_of(path)];
  if (!known.empty()) return known;
  std::ifstream file(path, std::ios::binary);
  std::string block(std::size_t{1} << 20, '\0');
  Digest digest;
  while (file.read(block.data(), std::ssize(block)).gcount() > 0)
    digest.add(std::string_view(block).substr(0, static_cast<std::size_t>(file.gcount())));
  if (!file.eof()) throw InputError({path}, "cannot be read to its end", "check the file");
  return known = digest.text();
}

std::string CaseDigests::of(const LoadedCase& loaded, const Input& input) {
  Digest digest;
  if (!loaded.work) {
    const std::string stamp = stamp_of(input.origin());
    return stamp.empty() ? stamp : digest.add(stamp).text();
  }
  for (const Buffer& buffer : loaded.work->buffers) digest.add(std::to_string(buffer.bytes));
  for (const std::string& path : loaded.work->files) digest.add(of_file(path));
  const ptx::Module* last_module = nullptr;
  for (const auto& step : loaded.work->steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) continue;
    if (launch->module.get() != last_module) digest.add(launch->module->text);
    if (launch->module.get() != last_module && launch->machine_code) digest.add(launch->machine_code->cubin);
    last_module = launch->module.get();
    digest.add(text_of("{} {} {} {} {} {} {} {}", launch->kernel, launch->grid.x, launch->grid.y, launch->grid.z,
                       launch->block.x, launch->block.y, launch->block.z, launch->shared_bytes));
    if (const Dim3 cluster = launch->cluster; cluster.count() != 1)
      digest.add(text_of("{} {} {}", cluster.x, cluster.y, cluster.z));
    for (const Argument& argument : launch->arguments) digest.add(as_text(argument.bytes));
  }
  return digest.text();
}

}  // namespace warpcast::sweeps
