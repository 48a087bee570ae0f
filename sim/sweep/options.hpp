// What a sweep is asked to do. docs/sweeps.md describes each part.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/sweep/result.hpp"

namespace warpcast {

struct Case;

struct SweepAxis {
  std::string name;
  std::vector<std::string> values;
};

struct ListedPoints {
  std::string csv;
  std::string origin;  // for messages
};

struct MeasuredTimes {
  std::string error;
  std::optional<double> cold_us, warm_us;
};

struct Measurer {
  std::string compute_capability;  // of its GPU, which the cases are compiled for
  // Times the cases, warm too if asked, and calls `report` after each, in order. Returns its warnings.
  std::function<std::vector<std::string>(const std::vector<std::shared_ptr<const Case>>& cases, bool warm,
                                         const std::function<void(const MeasuredTimes&)>& report)>
      time;
};

struct SweepOptions {
  std::vector<SweepAxis> axes;  // several GPUs in the request are one more
  std::optional<ListedPoints> points;
  std::vector<std::string> where;
  std::vector<std::string> counters;  // patterns, beyond the usual few
  Shard shard;
  std::optional<Measurer> measure;  // if there is one, each point is timed too

  // Keeps finished rows for good, and gives those already there. Without it they are in the cache until the end.
  std::optional<std::string> state_file;
  // Called before the rows in the cache are dropped, so that a sweep whose result could not be stored can resume.
  std::function<void(const Sweep&)> store;
};

}  // namespace warpcast
