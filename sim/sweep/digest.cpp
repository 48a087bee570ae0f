#include "sim/sweep/digest.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "traces/case/case.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sweeps {
namespace {

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void add_buffer(const Buffer& buffer, Digest& digest) {
  constexpr std::uint64_t samples = 8;
  std::array<std::byte, 512> room{};
  digest.add(std::to_string(buffer.bytes));
  for (std::uint64_t n = 0; buffer.fill && n < samples; ++n) {
    const std::uint64_t offset = buffer.bytes / room.size() * n / samples * room.size();
    const std::span<std::byte> sample(room.data(), std::min<std::uint64_t>(room.size(), buffer.bytes - offset));
    buffer.fill(offset, sample);
    digest.add(as_text(sample));
  }
}

}  // namespace

Digest& Digest::add(std::string_view bytes) {
  value_ = (value_ ^ value_ >> 29) * 0x9E3779B97F4A7C15 + std::hash<std::string_view>{}(bytes);
  return *this;
}

std::string Digest::text() const { return text_of("{:016x}", value_); }

std::string digest_of(const LoadedCase& loaded, const Input& input) {
  Digest digest;
  if (!loaded.work) {
    std::error_code error;
    const auto written = std::filesystem::last_write_time(input.origin(), error).time_since_epoch().count();
    // Nothing is known of a pipe, so no row of it is used again.
    if (error || !std::filesystem::is_regular_file(input.origin(), error)) return {};
    return digest.add(text_of("{} {}", written, std::filesystem::file_size(input.origin(), error))).text();
  }
  for (const Buffer& buffer : loaded.work->buffers) add_buffer(buffer, digest);
  const ptx::Module* last_module = nullptr;
  for (const auto& step : loaded.work->steps) {
    const auto* launch = std::get_if<Launch>(&step);
    if (launch == nullptr) continue;
    if (launch->module.get() != last_module) digest.add(launch->module->text);
    last_module = launch->module.get();
    digest.add(text_of("{} {} {} {} {} {} {} {}", launch->kernel, launch->grid.x, launch->grid.y, launch->grid.z,
                       launch->block.x, launch->block.y, launch->block.z, launch->shared_bytes));
    for (const Argument& argument : launch->arguments) digest.add(as_text(argument.bytes));
  }
  return digest.text();
}

}  // namespace warpcast::sweeps
