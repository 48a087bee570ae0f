// Stands in for the driver, NVML and CUPTI. Device memory is host memory, time is simulated, and a kernel's name says
// what it does. A kernel takes 10 us from cold and 6 us warm, a copy 3 us, and a pair of events 1 us more.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "gpu/runtime/cupti.hpp"
#include "gpu/runtime/driver.hpp"

using namespace warpcast::gpu;

namespace {

struct Module {
  std::string text;
  std::uint32_t variables[2] = {7, 0};  // `ticket` and `table`
};

struct Function {
  Module* module;
  std::string name;
  int shared_limit = 48 << 10, carveout = -1;
};

using Array = std::vector<char>;

double now_us = 0;
bool flushed = false, unloaded = false;
int fault = 0, cases_counted = 0;

template <class Type = void>
Type* host(std::uint64_t pointer) {
  return reinterpret_cast<Type*>(pointer);  // NOLINT(performance-no-int-to-ptr): device memory is host memory here
}

std::uint64_t argument(void** arguments, int index) { return *static_cast<std::uint64_t*>(arguments[index]); }

void run_kernel(const Function& function, void** arguments) {
  const std::string& name = function.name;
  now_us += flushed ? 10 : 6;
  flushed = false;
  if (name == "fault") fault = 700;
  if (name == "hang") sleep(60);
  if (name == "crash") std::abort();
  if (name == "count" || name == "count_to_limit") ++*host<std::uint32_t>(argument(arguments, 0));
  if (name == "follow") *host<std::uint32_t>(argument(arguments, 0)) = **host<std::uint32_t*>(argument(arguments, 1));
  if (name == "fetch") std::memcpy(host(argument(arguments, 0)), host<Array>(argument(arguments, 1))->data(), 4);
  if (name == "in_cubin") *host<std::uint32_t>(argument(arguments, 0)) = function.module->text == "cubin" ? 1 : 2;
  if (name == "paint") host<Array>(argument(arguments, 0))->at(0) = 42;
  if (name == "report") {
    const std::uint32_t seen[] = {function.module->variables[0]++, function.module->variables[1],
                                  static_cast<std::uint32_t>(function.carveout)};
    std::memcpy(host(argument(arguments, 0)), seen, sizeof seen);
  }
}

int launch(Handle handle, unsigned threads, unsigned shared, void** arguments) {
  const Function& function = *static_cast<Function*>(handle);
  if (threads > 1024 || shared > static_cast<unsigned>(function.shared_limit)) return 1;
  if (function.name == "warpcast_flush")
    flushed = true;
  else if (function.name == "warpcast_spin")
    now_us += argument(arguments, 0) == 0 ? static_cast<double>(argument(arguments, 1)) / 2000 : 0;
  else
    run_kernel(function, arguments);
  return fault;
}

template <class Type, class Value>
int give(Type* out, Value value) {
  *out = static_cast<Type>(value);
  return 0;
}

int give_text(char* out, const std::string& text) {
  text.copy(out, text.size());
  return 0;
}

int move(void* to, const void* from, std::size_t bytes) {
  std::memmove(to, from, bytes);
  return fault;
}

bool turing() { return std::getenv("FAKE_GPU_TURING") != nullptr; }
bool troubled() { return std::getenv("FAKE_GPU_TROUBLED") != nullptr; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
// As with the real driver, a fork of a process that has started it cannot.
int cuInit(unsigned) {
  static const pid_t starter = getpid();
  return std::getenv("FAKE_GPU_ABSENT") != nullptr ? 100 : starter != getpid() ? 3 : 0;
}
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuGetErrorName(int code, const char** name) { return give(name, code == 700 ? "ILLEGAL_ADDRESS" : "OTHER"); }
int cuGetErrorString(int, const char** text) { return give(text, "an error"); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int, int) { return give_text(name, "Imitation H200"); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, 8ULL << 30); }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  const std::map<int, int> known = {{16, 132}, {38, 4096}, {75, turing() ? 7 : 9}, {76, turing() ? 5 : 0}};
  return known.contains(attribute) ? give(value, known.at(attribute)) : 1;
}
int cuDeviceGetPCIBusId(char* id, int, int) { return give_text(id, "0000:01:00.0"); }
int cuDevicePrimaryCtxRetain(Handle* context, int) { return give(context, &now_us); }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxSetCurrent(Handle) { return 0; }
int cuCtxResetPersistingL2Cache() { return 0; }
int cuStreamSynchronize(Handle) { return fault; }

int cuModuleLoadDataEx(Handle* module, const void* text, unsigned, JitOption*, void** values) {
  if (std::strncmp(static_cast<const char*>(text), "\177ELF", 4) == 0)
    return std::getenv("FAKE_GPU_OLD_DRIVER") != nullptr ? 200 : give(module, new Module{"cubin"});
  if (turing() && std::strstr(static_cast<const char*>(text), ".target sm_9") != nullptr) return 209;
  if (std::strstr(static_cast<const char*>(text), "rejected") == nullptr)
    return give(module, new Module{static_cast<const char*>(text)});
  give_text(static_cast<char*>(values[0]), "line 5; error: rejected\nfatal");
  return 218;
}
int cuModuleUnload(Handle) { return give(&unloaded, true); }
int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return give(function, new Function{static_cast<Module*>(module), name});
}
int cuModuleGetGlobal_v2(DevicePointer* start, std::size_t* bytes, Handle module, const char* name) {
  *start = reinterpret_cast<DevicePointer>(&static_cast<Module*>(module)->variables[std::strcmp(name, "table") == 0]);
  return give(bytes, 4);
}
int cuFuncGetAttribute(int* value, FunctionAttribute which, Handle function) {
  return give(value, which == registers_used ? 24 : static_cast<Function*>(function)->shared_limit);
}
int cuFuncSetAttribute(Handle handle, FunctionAttribute which, int value) {
  auto* function = static_cast<Function*>(handle);
  return value > 227 << 10 ? 1
                           : give(which == preferred_carveout ? &function->carveout : &function->shared_limit, value);
}

int cuMemAlloc_v2(DevicePointer* start, std::size_t bytes) {
  if (bytes > 1U << 30) return out_of_memory;
  return give(start, reinterpret_cast<DevicePointer>(std::memset(std::malloc(bytes), 0xAB, bytes)));
}
int cuMemFree_v2(DevicePointer start) { return std::free(host(start)), 0; }
int cuMemHostAlloc(void** start, std::size_t bytes, unsigned) { return give(start, std::malloc(bytes)); }
int cuMemFreeHost(void* start) { return std::free(start), 0; }
int cuMemHostGetDevicePointer_v2(DevicePointer* out, void* start, unsigned) {
  return give(out, reinterpret_cast<DevicePointer>(start));
}
int cuMemsetD8_v2(DevicePointer to, unsigned char value, std::size_t bytes) {
  return std::memset(host(to), value, bytes), 0;
}
int cuMemcpyHtoD_v2(DevicePointer to, const void* from, std::size_t bytes) { return move(host(to), from, bytes); }
int cuMemcpyDtoH_v2(void* to, DevicePointer from, std::size_t bytes) { return move(to, host(from), bytes); }
int cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, std::size_t bytes, Handle) {
  now_us += 3;
  return move(host(to), host(from), bytes);
}
int cuMemcpy3DAsync_v2(const CopyDescriptor* copy, Handle) {
  const auto start = [](const CopyDescriptor::Side& side) {
    return side.type == array_memory ? static_cast<Array*>(side.array)->data() : host(side.device);
  };
  now_us += 3;
  return move(start(copy->to), start(copy->from), copy->row_bytes * copy->height * copy->depth);
}
int cuArray3DCreate_v2(Handle* array, const ArrayDescriptor* shape) {
  return give(array, new Array(shape->width * (shape->height + 1) * (shape->depth + 1) * shape->channels * 4));
}
int cuArrayDestroy(Handle array) { return delete static_cast<Array*>(array), 0; }
int cuTexObjectCreate(std::uint64_t* object, const ResourceDescriptor* resource, const TextureDescriptor*,
                      const void*) {
  return give(object, resource->memory);
}
int cuTexObjectDestroy(std::uint64_t) { return 0; }
int cuSurfObjectCreate(std::uint64_t* object, const ResourceDescriptor* resource) {
  return give(object, resource->memory);
}
int cuSurfObjectDestroy(std::uint64_t) { return 0; }

int cuEventCreate(Handle* event, unsigned) { return give(event, new double); }
int cuEventDestroy_v2(Handle event) { return delete static_cast<double*>(event), 0; }
int cuEventRecord(Handle event, Handle) { return give(static_cast<double*>(event), now_us += 1); }
int cuEventElapsedTime(float* milliseconds, Handle first, Handle second) {
  return give(milliseconds, (*static_cast<double*>(second) - *static_cast<double*>(first)) / 1e3);
}
int cuLaunchKernel(Handle function, unsigned, unsigned, unsigned, unsigned x, unsigned y, unsigned z, unsigned shared,
                   Handle, void** arguments, void**) {
  return launch(function, x * y * z, shared, arguments);
}
int cuLaunchCooperativeKernel(Handle function, unsigned blocks, unsigned, unsigned, unsigned x, unsigned y, unsigned z,
                              unsigned shared, Handle, void** arguments) {
  return blocks > 132 ? cooperative_launch_too_large : launch(function, x * y * z, shared, arguments);
}

int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char*, void** device) { return give(device, &now_us); }
int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, void*) { return give(count, troubled() ? 2 : 0); }
int nvmlDeviceGetCurrentClocksThrottleReasons(void*, unsigned long long* bits) {
  return give(bits, troubled() ? 0x24 : 1);
}
int nvmlDeviceGetMigMode(void*, unsigned* current, unsigned*) { return give(current, troubled()); }

// Forbidden unless FAKE_GPU_COUNTERS is set. Every counter is then the number of cases that this process has counted.
// Like the real one it crashes once a module was unloaded; with the value `flaky`, also in each third case.
int cuptiProfilerInitialize(void*) {
  return std::getenv("FAKE_GPU_COUNTERS") != nullptr ? 0 : cupti::insufficient_privileges;
}
int cuptiDeviceGetChipName(cupti::ChipName* call) { return give(&call->name, "chip"); }
int cuptiProfilerGetCounterAvailability(void*) { return 0; }
int cuptiProfilerHostInitialize(void*) { return 0; }
int cuptiProfilerHostConfigAddMetrics(void*) { return 0; }
int cuptiProfilerHostGetConfigImageSize(void*) { return 0; }
int cuptiProfilerHostGetConfigImage(void*) { return 0; }
int cuptiRangeProfilerEnable(void*) { return 0; }
int cuptiRangeProfilerGetCounterDataSize(void*) { return 0; }
int cuptiRangeProfilerCounterDataImageInitialize(void*) { return 0; }
int cuptiRangeProfilerSetConfig(void*) { return 0; }
int cuptiRangeProfilerStart(void*) { return 0; }
int cuptiRangeProfilerPushRange(void*) { return 0; }
int cuptiRangeProfilerPopRange(void*) { return 0; }
int cuptiRangeProfilerStop(cupti::Stop* call) { return give(&call->all_passes_done, 1); }
int cuptiRangeProfilerDecodeData(void*) {
  if (++cases_counted == 3 && std::getenv("FAKE_GPU_COUNTERS") == std::string("flaky")) std::abort();
  if (unloaded) std::abort();
  return 0;
}
int cuptiProfilerHostEvaluateToGpuValues(cupti::Evaluate* call) {
  return std::fill_n(call->values, call->count, cases_counted), 0;
}
}
// NOLINTEND(readability-identifier-naming)
