// A snapshot as a launch file with its code and data, for `predict`, `sweep` and `measure`.
#pragma once

#include <filesystem>
#include <string>

#include "traces/live/snapshot.hpp"

namespace warpcast::live {

struct SavedLaunch {
  std::filesystem::path folder;
  std::string stem;  // of its files: letters, digits and _
  std::string name;  // of its case
  bool warm = false;
};

// Writes STEM.toml, and the folder STEM with the rest. Throws InputError if they cannot be written, and for what a
// launch file cannot say.
void save_launch(const Snapshot& snapshot, const ModuleSource& source, const SavedLaunch& saved);

}  // namespace warpcast::live
