// The few functions of the driver API that programs of the runtime API need: those for tensor maps.
#include <algorithm>
#include <cstring>

#include "cli/console.hpp"
#include "cli/cudart/runtime.hpp"
#include "traces/case/tensor_map.hpp"
#include "traces/support/format.hpp"

namespace warpcast::cudart {
namespace {

unsigned doubled(unsigned choice, unsigned least) { return choice == 0 ? 0 : least << std::min(choice - 1, 8U); }

// The driver's errors leave the runtime's last one alone.
Status store_map(void* out, const TensorMap& map) {
  if (out == nullptr || address_of(out) % TensorMap::alignment != 0) return Status::invalid_value;
  if (const std::optional<std::string> flaw = map.flaw()) {
    cli::print_warning("a tensor map is refused: " + *flaw);
    return Status::invalid_value;
  }
  std::memcpy(out, map.encoded().data(), TensorMap::bytes);
  return Status::success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

extern "C" Status cuInit() { return Status::success; }

extern "C" Status cuGetErrorName(Status status, const char** name) {
  *name = status == Status::success ? "CUDA_SUCCESS" : "CUDA_ERROR_INVALID_VALUE";
  return Status::success;
}

extern "C" Status cuGetErrorString(Status status, const char** text) {
  *text = status == Status::success ? "no error" : "invalid argument";
  return Status::success;
}

extern "C" Status cuTensorMapEncodeTiled(void* out, unsigned type, unsigned rank, const void* array,
                                         const std::uint64_t* sizes, const std::uint64_t* strides,
                                         const std::uint32_t* box, const std::uint32_t* steps, unsigned interleave,
                                         unsigned swizzle, unsigned l2_fetch, unsigned fills_nan) {
  using enum MapElement;
  constexpr MapElement elements[] = {u8, u16, u32, i32, u64, i64, f16, f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
  if (type >= std::size(elements) || rank - 1 >= TensorMap::most_rank) return Status::invalid_value;
  TensorMap map{address_of(array),     rank,          elements[type], doubled(interleave, 16), doubled(swizzle, 32),
                doubled(l2_fetch, 64), fills_nan != 0};
  std::copy_n(sizes, rank, map.sizes.begin());
  std::copy_n(box, rank, map.box.begin());
  std::copy_n(steps, rank, map.steps.begin());
  std::copy_n(strides, rank - 1, map.strides.begin());
  return store_map(out, map);
}

extern "C" Status cuTensorMapReplaceAddress(TensorMap::Bytes* bytes, const void* array) {
  if (bytes == nullptr) return Status::invalid_value;
  TensorMap map = TensorMap::decoded(*bytes);
  map.address = address_of(array);
  return store_map(bytes, map);
}

WARPCAST_CUDA(cudaGetDriverEntryPoint, const char* name, void** function, std::uint64_t /*flags*/, int* outcome) {
  return serve([&](Runtime&) {
    const std::map<std::string_view, void*> served = {
        {"cuInit", reinterpret_cast<void*>(cuInit)},
        {"cuGetErrorName", reinterpret_cast<void*>(cuGetErrorName)},
        {"cuGetErrorString", reinterpret_cast<void*>(cuGetErrorString)},
        {"cuTensorMapEncodeTiled", reinterpret_cast<void*>(cuTensorMapEncodeTiled)},
        {"cuTensorMapReplaceAddress", reinterpret_cast<void*>(cuTensorMapReplaceAddress)}};
    require(name != nullptr);
    if (!served.contains(name)) stop_for_lack(text_of("the driver's {}", name));
    give(function, served.at(name));
    if (outcome != nullptr) *outcome = 0;
  });
}

WARPCAST_CUDA(cudaGetDriverEntryPointByVersion, const char* name, void** function, unsigned /*version*/,
              std::uint64_t flags, int* outcome) {
  return cudaGetDriverEntryPoint(name, function, flags, outcome);
}

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
