#include "gpu/runtime/query.hpp"

#include <chrono>
#include <thread>

#include "gpu/runtime/driver.hpp"
#include "gpu/runtime/shared_library.hpp"
#include "traces/support/format.hpp"

namespace warpcast::gpu {
namespace {

constexpr int major_attribute = 75, minor_attribute = 76;

constexpr DeviceAttribute attributes[] = {{"clock_rate", 13},
                                          {"memory_clock_rate", 36},
                                          {"global_memory_bus_width", 37},
                                          {"multiprocessor_count", 16},
                                          {"l2_cache_size", 38},
                                          {"warp_size", 10},
                                          {"max_threads_per_block", 1},
                                          {"max_threads_per_multiprocessor", 39},
                                          {"max_blocks_per_multiprocessor", 106},
                                          {"max_registers_per_block", 12},
                                          {"max_registers_per_multiprocessor", 82},
                                          {"max_shared_memory_per_block", 8},
                                          {"max_shared_memory_per_block_optin", 97},
                                          {"max_shared_memory_per_multiprocessor", 81},
                                          {"reserved_shared_memory_per_block", 111},
                                          {"total_constant_memory", 9},
                                          {"max_block_dim_x", 2},
                                          {"max_block_dim_y", 3},
                                          {"max_block_dim_z", 4},
                                          {"max_grid_dim_x", 5},
                                          {"max_grid_dim_y", 6},
                                          {"max_grid_dim_z", 7},
                                          {"texture_alignment", 14},
                                          {"texture_pitch_alignment", 51},
                                          {"maximum_texture1d_linear_width", 69},
                                          {"maximum_texture2d_width", 22},
                                          {"maximum_texture2d_height", 23},
                                          {"single_to_double_precision_perf_ratio", 87},
                                          {"max_persisting_l2_cache_size", 108},
                                          {"global_l1_cache_supported", 79},
                                          {"cooperative_launch", 95},
                                          {"ecc_enabled", 32},
                                          {"compute_mode", 20},
                                          {"kernel_exec_timeout", 17},
                                          {"integrated", 18},
                                          {"compute_capability_major", major_attribute},
                                          {"compute_capability_minor", minor_attribute}};

// One GPU as NVML sees it. Whatever NVML cannot say stays unknown.
class Management {
 public:
  explicit Management(int device) {
    const std::string names[] = {"libnvidia-ml.so.1"};
    library_ = SharedLibrary::open("WARPCAST_LIBNVML", names);
    char bus[32] = {};
    if (driver().device_bus_id(bus, sizeof bus, device) != 0 || !call("nvmlInit_v2") ||
        !call("nvmlDeviceGetHandleByPciBusId_v2", static_cast<const char*>(bus), &device_))
      library_.reset();
  }

  [[nodiscard]] DeviceState state() const {
    constexpr int sm_clock = 1, memory_clock = 2;
    DeviceState state;
    state.sm_clock_mhz = clock("nvmlDeviceGetClockInfo", sm_clock);
    state.max_sm_clock_mhz = clock("nvmlDeviceGetMaxClockInfo", sm_clock);
    state.memory_clock_mhz = clock("nvmlDeviceGetClockInfo", memory_clock);
    state.utilization_percent = utilization();
    // With no room for the list, the call fails but gives its length.
    call("nvmlDeviceGetComputeRunningProcesses_v3", device_, &state.other_processes, static_cast<void*>(nullptr));
    state.throttle_reasons = throttling();
    unsigned current = 0, pending = 0;
    state.partitioned = call("nvmlDeviceGetMigMode", device_, &current, &pending) && current != 0;
    return state;
  }

  [[nodiscard]] std::vector<std::string> throttling() const {
    constexpr std::pair<unsigned long long, const char*> known[] = {
        {0x04, "power cap"}, {0x08, "hardware slowdown"}, {0x60, "temperature"}, {0x80, "power brake"}};
    unsigned long long bits = 0;
    call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &bits);
    std::vector<std::string> reasons;
    for (const auto& [mask, reason] : known)
      if ((bits & mask) != 0) reasons.emplace_back(reason);
    return reasons;
  }

  [[nodiscard]] std::string driver_version() const {
    char text[96] = {};
    call("nvmlSystemGetDriverVersion", static_cast<char*>(text), unsigned{sizeof text});
    return text;
  }

 private:
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    int (*function)(Arguments...) = nullptr;
    if (library_) library_->find(function, name);
    return function != nullptr && function(arguments...) == 0;
  }

  [[nodiscard]] std::optional<unsigned> clock(const char* function, int domain) const {
    unsigned megahertz = 0;
    return call(function, device_, domain, &megahertz) ? std::optional(megahertz) : std::nullopt;
  }

  // NVML averages over up to a second, which may still hold a run of ours that has just ended.
  [[nodiscard]] unsigned utilization() const {
    unsigned gpu_and_memory[2] = {};
    for (int tries = 0; tries < 6; ++tries) {
      if (tries > 0) std::this_thread::sleep_for(std::chrono::milliseconds(200));
      call("nvmlDeviceGetUtilizationRates", device_, static_cast<unsigned*>(gpu_and_memory));
      if (gpu_and_memory[0] < busy_percent) break;
    }
    return gpu_and_memory[0];
  }

  std::optional<SharedLibrary> library_;
  void* device_ = nullptr;
};

}  // namespace

std::span<const DeviceAttribute> device_attributes() { return attributes; }

int find_device(unsigned ordinal) {
  int count = 0, device = 0;
  check(driver().device_count(&count), "counting GPUs");
  if (ordinal >= static_cast<unsigned>(count))
    throw MissingError(text_of("there is no GPU number {}: this machine has {}", ordinal, count),
                       "--device counts from 0");
  check(driver().device_get(&device, static_cast<int>(ordinal)), "opening the GPU");
  return device;
}

toolkit::Architecture architecture_of(int handle) {
  int major = 0, minor = 0;
  check(driver().device_attribute(&major, major_attribute, handle), "asking for the compute capability");
  check(driver().device_attribute(&minor, minor_attribute, handle), "asking for the compute capability");
  return toolkit::Architecture::of_gpu(text_of("{}.{}", major, minor)).value_or(toolkit::default_architecture);
}

Device query_device(unsigned ordinal) {
  const int handle = find_device(ordinal);
  Device device;
  char name[256] = {};
  std::size_t memory = 0;
  int version = 0;
  check(driver().device_name(name, sizeof name, handle), "asking for the GPU's name");
  check(driver().device_memory(&memory, handle), "asking for the GPU's memory");
  check(driver().version(&version), "asking for its version");
  for (const DeviceAttribute& attribute : attributes)
    if (int value = 0; driver().device_attribute(&value, attribute.number, handle) == 0)
      device.attributes[attribute.name] = value;

  device.name = name;
  device.memory_bytes = memory;
  device.sms = static_cast<unsigned>(device.attribute("multiprocessor_count"));
  device.l2_bytes = static_cast<std::uint64_t>(device.attribute("l2_cache_size"));
  device.major = static_cast<unsigned>(device.attribute("compute_capability_major"));
  device.minor = static_cast<unsigned>(device.attribute("compute_capability_minor"));

  const Management management(handle);
  device.state = management.state();
  device.driver = text_of("CUDA {}.{}", version / 1000, version % 1000 / 10);
  if (const std::string release = management.driver_version(); !release.empty())
    device.driver = text_of("{} ({})", release, device.driver);
  return device;
}

std::vector<std::string> throttle_reasons(unsigned ordinal) { return Management(find_device(ordinal)).throttling(); }

}  // namespace warpcast::gpu
