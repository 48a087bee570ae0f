// The cases that a measurement or a validation is about.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gpu/measure.hpp"
#include "traces/input.hpp"

namespace warpcast {

struct Subject {
  std::string name, source;
  std::string error;  // why it could not be loaded
  LoadedCase loaded;
};

// Loads side by side. With several inputs, a pattern of options.cases need match in only one of them.
// Throws InputError if two cases share a name, and MissingError without a toolkit that one needs.
[[nodiscard]] std::vector<Subject> load_subjects(
    const std::vector<Input>& inputs, const InputOptions& options = {},
    const std::string& compute_capability = default_compute_capability, unsigned threads = 0,
    const std::function<void(std::size_t done, std::size_t total)>& progress = {});

// The cases that loaded, in order. Throws InputError for a trace, which no GPU can run.
[[nodiscard]] std::vector<std::shared_ptr<const Case>> runnable_cases(const std::vector<Subject>& subjects);

// One row for each subject, those that did not load included.
[[nodiscard]] Measurement measure_subjects(const std::vector<Subject>& subjects, const MeasureOptions& options = {});

}  // namespace warpcast
