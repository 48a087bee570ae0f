// The part of the CUDA driver API that we use. A test checks it against cuda.h where the toolkit is installed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace warpcast::gpu {

using DevicePointer = std::uint64_t;
using Handle = void*;  // a context, module, function, array, event or stream

enum DriverCode : int {
  out_of_memory = 2,
  symbol_not_found = 500,
  launch_out_of_resources = 701,
  cooperative_launch_too_large = 720,
};
enum FunctionAttribute : int {
  registers_used = 4,
  most_dynamic_shared = 8,
  preferred_carveout = 9,
  large_clusters_allowed = 14
};
enum JitOption : int { error_log = 5, error_log_size = 6 };
enum MemoryType : int { device_memory = 2, array_memory = 3 };
enum ResourceType : int { array_resource = 0, linear_resource = 2, pitched_resource = 3 };
enum ArrayFlag : unsigned { layered_array = 1, surface_array = 2 };
enum TextureFlag : unsigned { read_as_integer = 1, normalized_coordinates = 2 };
enum AddressRule : int { address_wrap = 0, address_clamp = 1, address_mirror = 2, address_border = 3 };
enum ArrayFormat : int {
  format_u8 = 0x01,
  format_u16 = 0x02,
  format_u32 = 0x03,
  format_i8 = 0x08,
  format_i16 = 0x09,
  format_i32 = 0x0a,
  format_f16 = 0x10,
  format_f32 = 0x20,
};
inline constexpr unsigned host_memory_mapped = 2;

struct ArrayDescriptor {
  std::size_t width, height, depth;
  ArrayFormat format;
  unsigned channels, flags;
};

struct CopyDescriptor {
  struct Side {
    std::size_t x, y, z, level;
    MemoryType type;
    void* host;
    DevicePointer device;
    Handle array;
    void* reserved;
    std::size_t pitch, height;
  };
  Side from, to;
  std::size_t row_bytes, height, depth;
};

struct ResourceDescriptor {
  ResourceType type;
  std::uint64_t memory;  // an array's handle or a device pointer
  ArrayFormat format;
  unsigned channels;
  std::size_t width;  // texels; bytes for linear memory
  std::size_t height, pitch;
  int reserved[22];
  unsigned flags;
};

struct TextureDescriptor {
  AddressRule address[3];
  int linear_filter;
  unsigned flags;
  int unused[21];  // anisotropy, mipmaps and the border colour
};

// clang-format off
#define WARPCAST_DRIVER_FUNCTIONS(X) \
  X(init, cuInit, unsigned) \
  X(version, cuDriverGetVersion, int*) \
  X(error_name, cuGetErrorName, int, const char**) \
  X(error_text, cuGetErrorString, int, const char**) \
  X(device_count, cuDeviceGetCount, int*) \
  X(device_get, cuDeviceGet, int*, int) \
  X(device_name, cuDeviceGetName, char*, int, int) \
  X(device_memory, cuDeviceTotalMem_v2, std::size_t*, int) \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int) \
  X(device_bus_id, cuDeviceGetPCIBusId, char*, int, int) \
  X(context_retain, cuDevicePrimaryCtxRetain, Handle*, int) \
  X(context_release, cuDevicePrimaryCtxRelease_v2, int) \
  X(context_set, cuCtxSetCurrent, Handle) \
  X(reset_kept_lines, cuCtxResetPersistingL2Cache, void) \
  X(synchronize, cuStreamSynchronize, Handle) \
  X(module_load, cuModuleLoadDataEx, Handle*, const void*, unsigned, JitOption*, void**) \
  X(module_unload, cuModuleUnload, Handle) \
  X(module_function, cuModuleGetFunction, Handle*, Handle, const char*) \
  X(module_variable, cuModuleGetGlobal_v2, DevicePointer*, std::size_t*, Handle, const char*) \
  X(function_get, cuFuncGetAttribute, int*, FunctionAttribute, Handle) \
  X(function_set, cuFuncSetAttribute, Handle, FunctionAttribute, int) \
  X(allocate, cuMemAlloc_v2, DevicePointer*, std::size_t) \
  X(release, cuMemFree_v2, DevicePointer) \
  X(host_allocate, cuMemHostAlloc, void**, std::size_t, unsigned) \
  X(host_release, cuMemFreeHost, void*) \
  X(host_pointer, cuMemHostGetDevicePointer_v2, DevicePointer*, void*, unsigned) \
  X(set_bytes, cuMemsetD8_v2, DevicePointer, unsigned char, std::size_t) \
  X(upload, cuMemcpyHtoD_v2, DevicePointer, const void*, std::size_t) \
  X(download, cuMemcpyDtoH_v2, void*, DevicePointer, std::size_t) \
  X(copy, cuMemcpyDtoDAsync_v2, DevicePointer, DevicePointer, std::size_t, Handle) \
  X(copy_3d, cuMemcpy3DAsync_v2, const CopyDescriptor*, Handle) \
  X(array_create, cuArray3DCreate_v2, Handle*, const ArrayDescriptor*) \
  X(array_destroy, cuArrayDestroy, Handle) \
  X(texture_create, cuTexObjectCreate, std::uint64_t*, const ResourceDescriptor*, const TextureDescriptor*, const void*) \
  X(texture_destroy, cuTexObjectDestroy, std::uint64_t) \
  X(surface_create, cuSurfObjectCreate, std::uint64_t*, const ResourceDescriptor*) \
  X(surface_destroy, cuSurfObjectDestroy, std::uint64_t) \
  X(event_create, cuEventCreate, Handle*, unsigned) \
  X(event_destroy, cuEventDestroy_v2, Handle) \
  X(event_record, cuEventRecord, Handle, Handle) \
  X(event_elapsed, cuEventElapsedTime, float*, Handle, Handle) \
  X(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, \
    void**, void**) \
  X(launch_cooperative, cuLaunchCooperativeKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, Handle, void**)
// clang-format on

struct Driver {
#define WARPCAST_DECLARE(member, symbol, ...) int (*member)(__VA_ARGS__) = nullptr;
  WARPCAST_DRIVER_FUNCTIONS(WARPCAST_DECLARE)
#undef WARPCAST_DECLARE
};

// Loaded and initialised on first use. Only a Worker may call this: the driver does not survive a fork.
// Throws MissingError.
[[nodiscard]] const Driver& driver();

// An error after which the process can use the GPU no more.
class DeviceFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws DeviceFault for a kernel's fault, and InputError for a request that the driver refused.
void check(int code, std::string_view doing);

// Owns one of the driver's objects.
template <class Value, int (*Driver::*destroy)(Value)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept { std::swap(value_, other.value_); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Owned() {
    if (value_ != Value{}) (driver().*destroy)(value_);
  }

  [[nodiscard]] Value get() const { return value_; }
  [[nodiscard]] Value* out() { return &value_; }

 private:
  Value value_{};
};

using DeviceMemory = Owned<DevicePointer, &Driver::release>;

[[nodiscard]] DeviceMemory allocate(std::uint64_t bytes, std::string_view purpose);
// Queued behind earlier work.
void copy_on_device(DevicePointer from, DevicePointer to, std::uint64_t bytes);
void synchronize();

}  // namespace warpcast::gpu
