// The stages of calibrating, in order. Each changes `gpu`, and leaves alone what it cannot tell.
#pragma once

#include <string_view>
#include <vector>

#include "validate/calibrate/calibrate.hpp"

namespace warpcast::calibration {

// Fills `probes` and sets the clock.
void read_probes(Calibration& result, const Measurement& data, const std::string& origin);
void take_queried_values(Calibration& result);
void take_steps(Calibration& result);
void take_async_steps(Calibration& result);
// These hang on fitted values, and other fits on them.
void take_async_choices(Calibration& result);
void take_fits(Calibration& result, const CalibrateOptions& options);
// Once L2's rates are known: its queues, and not the banks, may be what held up the misses.
void check_miss_passes(Calibration& result);

// Those that ran, in order. `*` matches anything.
[[nodiscard]] std::vector<const ProbeResult*> probes_named(const Calibration& result, std::string_view pattern);

// Warns instead if the value is out of range or contradicts another.
void set_found(Calibration& result, std::string_view key, const std::string& text, Provenance provenance);
void inherit_again(Calibration& result, std::string_view key);
void warn_inherited(Calibration& result, std::string_view keys, std::string_view reason);

// Four significant digits.
[[nodiscard]] std::string rounded_text(double number);

}  // namespace warpcast::calibration
