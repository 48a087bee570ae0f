// Our own declarations of the driver API and CUPTI, against the toolkit's headers.
#include <gtest/gtest.h>

#include "gpu/runtime/cupti.hpp"
#include "gpu/runtime/driver.hpp"
#include "gpu/runtime/newer_driver.hpp"
#include "gpu/runtime/query.hpp"

#ifdef WARPCAST_CUDA_INCLUDE
#include <cuda.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <fstream>
#include <sstream>

namespace warpcast::gpu {
namespace {

template <class Type>
constexpr std::size_t pointee_size() {
  if constexpr (requires { sizeof(std::remove_pointer_t<Type>); }) return sizeof(std::remove_pointer_t<Type>);
  return 0;  // a handle
}

template <class... Ours, class... Theirs>
constexpr bool same_arguments(int (*)(Ours...), CUresult (*)(Theirs...)) {
  return ((sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           (pointee_size<Ours>() == 0 || pointee_size<Ours>() == pointee_size<Theirs>())) &&
          ...);
}

#define SAME_FUNCTION(member, symbol, ...) \
  static_assert(same_arguments(Driver{}.member, decltype(&::symbol){}), #symbol);
WARPCAST_DRIVER_FUNCTIONS(SAME_FUNCTION)

#define SAME_FIELD(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours{}.ours) == sizeof(Theirs{}.theirs))

SAME_FIELD(ArrayDescriptor, format, CUDA_ARRAY3D_DESCRIPTOR, Format);
SAME_FIELD(ArrayDescriptor, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags);
SAME_FIELD(CopyDescriptor, from.type, CUDA_MEMCPY3D, srcMemoryType);
SAME_FIELD(CopyDescriptor, from.device, CUDA_MEMCPY3D, srcDevice);
SAME_FIELD(CopyDescriptor, to.array, CUDA_MEMCPY3D, dstArray);
SAME_FIELD(CopyDescriptor, to.pitch, CUDA_MEMCPY3D, dstPitch);
SAME_FIELD(CopyDescriptor, row_bytes, CUDA_MEMCPY3D, WidthInBytes);
SAME_FIELD(ResourceDescriptor, memory, CUDA_RESOURCE_DESC, res.array.hArray);
SAME_FIELD(ResourceDescriptor, channels, CUDA_RESOURCE_DESC, res.linear.numChannels);
SAME_FIELD(ResourceDescriptor, width, CUDA_RESOURCE_DESC, res.linear.sizeInBytes);
SAME_FIELD(ResourceDescriptor, pitch, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes);
SAME_FIELD(ResourceDescriptor, flags, CUDA_RESOURCE_DESC, flags);
SAME_FIELD(TextureDescriptor, linear_filter, CUDA_TEXTURE_DESC, filterMode);
SAME_FIELD(TextureDescriptor, flags, CUDA_TEXTURE_DESC, flags);
SAME_FIELD(LaunchAttribute, value, CUlaunchAttribute, value);
SAME_FIELD(LaunchConfig, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(LaunchConfig, attribute_count, CUlaunchConfig, numAttrs);

// The size that we declare ends with our last field. Later releases add fields, and tell by it which ones a caller has.
#define SAME_CALL(Ours, ours, Theirs, theirs)                                                                \
  static_assert(cupti::declared_size<cupti::Ours>() == CUPTI_PROFILER_STRUCT_SIZE(Theirs##_Params, theirs)); \
  SAME_FIELD(cupti::Ours, ours, Theirs##_Params, theirs)

SAME_CALL(Initialize, header.reserved, CUpti_Profiler_Initialize, pPriv);
SAME_CALL(ChipName, name, CUpti_Device_GetChipName, pChipName);
SAME_CALL(OnObject, object, CUpti_Profiler_Host_Deinitialize, pHostObject);
SAME_CALL(AddMetrics, count, CUpti_Profiler_Host_ConfigAddMetrics, numMetrics);
SAME_CALL(SizeOfObject, bytes, CUpti_Profiler_Host_GetConfigImageSize, configImageSize);
SAME_CALL(FillImage, image, CUpti_Profiler_Host_GetConfigImage, pConfigImage);
SAME_CALL(Evaluate, values, CUpti_Profiler_Host_EvaluateToGpuValues, pMetricValues);
SAME_CALL(OnObject, object, CUpti_RangeProfiler_Disable, pRangeProfilerObject);
SAME_CALL(OnObject, object, CUpti_RangeProfiler_Start, pRangeProfilerObject);
SAME_CALL(OnObject, object, CUpti_RangeProfiler_PopRange, pRangeProfilerObject);
SAME_CALL(DataSize, bytes, CUpti_RangeProfiler_GetCounterDataSize, counterDataSize);
SAME_CALL(FillImage, image, CUpti_RangeProfiler_CounterDataImage_Initialize, pCounterData);
SAME_CALL(Configure, target_level, CUpti_RangeProfiler_SetConfig, targetNestingLevel);
SAME_CALL(PushRange, name, CUpti_RangeProfiler_PushRange, pRangeName);
SAME_CALL(Stop, all_passes_done, CUpti_RangeProfiler_Stop, isAllPassSubmitted);
SAME_CALL(Decode, dropped, CUpti_RangeProfiler_DecodeData, numOfRangeDropped);
SAME_CALL(Enable, profiler, CUpti_RangeProfiler_Enable, pRangeProfilerObject);
SAME_CALL(Availability, image, CUpti_Profiler_GetCounterAvailability, pCounterAvailabilityImage);
SAME_CALL(HostInitialize, host, CUpti_Profiler_Host_Initialize, pHostObject);

TEST(Declarations, ConstantsAreTheToolkits) {
  const std::pair<int, int> pairs[] = {
      {out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
      {symbol_not_found, CUDA_ERROR_NOT_FOUND},
      {launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES},
      {cooperative_launch_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE},
      {registers_used, CU_FUNC_ATTRIBUTE_NUM_REGS},
      {most_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
      {preferred_carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT},
      {large_clusters_allowed, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED},
      {cooperative_attribute, CU_LAUNCH_ATTRIBUTE_COOPERATIVE},
      {cluster_attribute, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
      {error_log, CU_JIT_ERROR_LOG_BUFFER},
      {error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      {device_memory, CU_MEMORYTYPE_DEVICE},
      {array_memory, CU_MEMORYTYPE_ARRAY},
      {array_resource, CU_RESOURCE_TYPE_ARRAY},
      {linear_resource, CU_RESOURCE_TYPE_LINEAR},
      {pitched_resource, CU_RESOURCE_TYPE_PITCH2D},
      {layered_array, CUDA_ARRAY3D_LAYERED},
      {surface_array, CUDA_ARRAY3D_SURFACE_LDST},
      {read_as_integer, CU_TRSF_READ_AS_INTEGER},
      {normalized_coordinates, CU_TRSF_NORMALIZED_COORDINATES},
      {address_wrap, CU_TR_ADDRESS_MODE_WRAP},
      {address_clamp, CU_TR_ADDRESS_MODE_CLAMP},
      {address_mirror, CU_TR_ADDRESS_MODE_MIRROR},
      {address_border, CU_TR_ADDRESS_MODE_BORDER},
      {format_u8, CU_AD_FORMAT_UNSIGNED_INT8},
      {format_u16, CU_AD_FORMAT_UNSIGNED_INT16},
      {format_u32, CU_AD_FORMAT_UNSIGNED_INT32},
      {format_i8, CU_AD_FORMAT_SIGNED_INT8},
      {format_i16, CU_AD_FORMAT_SIGNED_INT16},
      {format_i32, CU_AD_FORMAT_SIGNED_INT32},
      {format_f16, CU_AD_FORMAT_HALF},
      {format_f32, CU_AD_FORMAT_FLOAT},
      {host_memory_mapped, CU_MEMHOSTALLOC_DEVICEMAP},
      {cupti::user_range, CUPTI_UserRange},
      {cupti::user_replay, CUPTI_UserReplay},
      {cupti::insufficient_privileges, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES},
      {cupti::virtual_insufficient_privileges, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES}};
  for (std::size_t n = 0; n < std::size(pairs); ++n) EXPECT_EQ(pairs[n].first, pairs[n].second) << "pair " << n;
}

TEST(Declarations, DeviceAttributesAreTheToolkits) {
  std::ostringstream header;
  header << std::ifstream(WARPCAST_CUDA_INCLUDE "/cuda.h").rdbuf();
  std::string text = header.str();
  std::erase(text, ' ');
  for (const DeviceAttribute& attribute : device_attributes()) {
    std::string line =
        std::string("cu_device_attribute_") + attribute.name + "=" + std::to_string(attribute.number) + ",";
    for (char& c : line) c = static_cast<char>(std::toupper(c));
    EXPECT_NE(text.find(line), std::string::npos) << line;
  }
}

}  // namespace
}  // namespace warpcast::gpu
#else
TEST(Declarations, AreTheToolkits) { GTEST_SKIP() << "needs the headers of CUDA 12.6 or later"; }
#endif
