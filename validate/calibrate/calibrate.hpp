// A model of a card, from the times of probes. docs/calibrating.md describes the method.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/measure.hpp"
#include "models/gpu_model.hpp"
#include "traces/support/monitor.hpp"
#include "validate/calibrate/probe.hpp"

namespace warpcast {

// Costs are in cycles for each of the probe's units.
struct ProbeResult {
  calibration::Probe probe;
  std::optional<double> measured, simulated;
  double noise = 0;     // of the measured cost, relative
  std::string failure;  // why nothing was measured

  [[nodiscard]] std::optional<double> error_percent() const {
    return measured && simulated ? std::optional(100 * (*simulated / *measured - 1)) : std::nullopt;
  }
};

struct Calibration {
  Device device;
  GpuModel base, gpu;
  std::vector<ProbeResult> probes;
  std::vector<std::string> contradictions;  // where the card breaks a rule of the base
  std::vector<std::string> warnings;

  // The keys that calibrating found or changed, in the model's order.
  [[nodiscard]] std::vector<std::string> found_keys() const;
};

struct CalibrateOptions {
  std::string name = "calibrated";
  unsigned threads = 0;       // 0: all cores. The result never depends on it
  bool simulate_all = false;  // run every probe on the finished model, for ProbeResult::simulated
  Monitor monitor;
  std::vector<std::string> only;  // fit only the values that these patterns name; empty for all
};

// Runs every probe on a GPU in this machine. Throws MissingError if there is none.
[[nodiscard]] Measurement run_probes(MeasureOptions options = {}, const Monitor& monitor = {});

// Needs no GPU. Throws InputError, naming `origin`, if the data holds no probe that ran.
[[nodiscard]] Calibration calibrate(const Measurement& data, const std::string& origin, const GpuModel& base,
                                    const CalibrateOptions& options = {});

// The same, from the built-in model that is nearest to the card.
[[nodiscard]] Calibration calibrate(const Measurement& data, const std::string& origin,
                                    const CalibrateOptions& options = {});

// The text of the base's own file with the found values in it. Its other lines stay as they are.
[[nodiscard]] std::string updated_model_text(std::string_view text, const std::string& file,
                                             const Calibration& calibration);

}  // namespace warpcast
