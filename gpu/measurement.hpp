// What cases did on a real GPU, and the file that keeps it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/device.hpp"

namespace warpcast {

struct CaseMeasurement {
  std::string name;
  std::string error;  // why the case failed; empty if it ran

  // With caches flushed: the median, as Nsight Compute's gpu__time_duration defines it.
  std::optional<double> time_us;
  double spread = 0;  // largest minus smallest sample, over the median
  unsigned samples = 0;
  std::optional<double> cycles;
  std::optional<double> warm_time_us;      // L2 as the same case left it
  std::optional<double> event_time_us;     // cold, between two CUDA events, their own cost included
  std::map<std::string, double> counters;  // cold, under Nsight Compute's names

  // The buffers that MeasureOptions::read_back names, after the last run. Not kept in files.
  std::map<std::string, std::vector<std::byte>> buffers;

  [[nodiscard]] bool ok() const { return error.empty(); }
};

struct Measurement {
  Device device;  // a file may give no more than its name
  std::vector<CaseMeasurement> cases;
  std::vector<std::string> notes;  // a busy GPU, counters that were forbidden or missing

  [[nodiscard]] const CaseMeasurement* find(std::string_view name) const {
    for (const CaseMeasurement& one : cases)
      if (one.name == name) return &one;
    return nullptr;
  }
};

// JSON, one case a line.
[[nodiscard]] std::string measurement_json(const Measurement& measurement);

// Cases come in the order of their names. Throws InputError for a damaged file or a newer schema.
[[nodiscard]] Measurement parse_measurement(std::string_view json_text, const std::string& origin);

}  // namespace warpcast
