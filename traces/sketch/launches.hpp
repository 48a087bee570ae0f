// A sketch as the source of a case's launches.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "traces/launch/steps.hpp"
#include "traces/sketch/layout.hpp"

namespace warpcast::sketch {

// Within one case, arrays of the same name, type and shape are the same buffer, whichever sketch declares them.
class Launcher {
 public:
  explicit Launcher(launch::StepContext& context) : context_(context) {}

  // One for each of the step's turns.
  [[nodiscard]] std::vector<Launch> launches(const launch::PlannedStep& step, const launch::SourceFile& source);
  // The sketches' own, and then `others`, which may use `names` and the first sketch's parameters.
  [[nodiscard]] std::vector<Expectation> expectations(std::vector<Expectation> others = {}, Definitions names = {}) &&;

 private:
  [[nodiscard]] std::vector<launch::Given> bind_arrays(const launch::PlannedStep& step, const Layout& layout,
                                                       const launch::SourceFile& source);

  launch::StepContext& context_;
  std::map<std::string, std::uint32_t> buffers_;
  std::set<std::string> sources_seen_;
  std::vector<Expectation> expectations_;
  Definitions parameters_;
};

// What follows the heading in the launch file that `warpcast init` prints for a sketch.
[[nodiscard]] std::string starter_case(const launch::SourceFile& source, const InputOptions& options);

}  // namespace warpcast::sketch
