#include "gpu/runtime/driver.hpp"

#include <algorithm>
#include <string>

#include "gpu/runtime/shared_library.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::gpu {
namespace {

constexpr int not_initialised = 3;
constexpr const char* without_gpu = "predict, and validate with --measured FILE, need no GPU";

std::string describe(const Driver& api, int code) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.error_name(code, &name) != 0 || api.error_text(code, &text) != 0) return text_of("driver error {}", code);
  return text_of("{} ({})", text, name);
}

Driver load() {
  const std::string names[] = {"libcuda.so.1", "libcuda.so"};
  const auto library = SharedLibrary::open("WARPCAST_LIBCUDA", names);
  if (!library) throw MissingError("no GPU: the NVIDIA driver (libcuda.so.1) was not found", without_gpu);
  Driver api;
#define WARPCAST_LOAD(member, symbol, ...) \
  library->require(api.member, #symbol, "install a driver for CUDA 11 or later");
  WARPCAST_DRIVER_FUNCTIONS(WARPCAST_LOAD)
#undef WARPCAST_LOAD
  const int code = api.init(0);
  if (code == not_initialised)
    throw MissingError("no GPU: " + describe(api, code),
                       "if this program has used CUDA itself, measure before that, or from a newly started process");
  if (code != 0) throw MissingError("no GPU: " + describe(api, code), without_gpu);
  return api;
}

// The driver numbers the errors of running kernels from 700, and those of the device itself from 800.
bool spoils_context(int code) {
  return code >= 700 && code != launch_out_of_resources && code != cooperative_launch_too_large;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load();
  return api;
}

void check(int code, std::string_view doing) {
  if (code == 0) return;
  const std::string reason = describe(driver(), code);
  if (spoils_context(code))
    throw DeviceFault(text_of("the GPU faulted: {}; warpcast predict --exact names the line of a bad access", reason));
  throw InputError({}, text_of("the driver failed while {}: {}", doing, reason), "");
}

DeviceMemory allocate(std::uint64_t bytes, std::string_view purpose) {
  DeviceMemory memory;
  const int code = driver().allocate(memory.out(), std::max<std::uint64_t>(bytes, 1));
  if (code == out_of_memory)
    throw InputError({}, text_of("the GPU has no room for {} ({})", purpose, format_bytes(static_cast<double>(bytes))),
                     "use smaller buffers");
  check(code, "allocating memory");
  return memory;
}

void copy_on_device(DevicePointer from, DevicePointer to, std::uint64_t bytes) {
  if (bytes != 0) check(driver().copy(to, from, bytes, nullptr), "copying on the GPU");
}

void synchronize() { check(driver().synchronize(nullptr), "waiting for the GPU"); }

}  // namespace warpcast::gpu
