// The points that a CSV file lists, as people and spreadsheets write it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sim/sweep/options.hpp"
#include "traces/support/error.hpp"

namespace warpcast::sweeps {

// What the axis that a title names takes. Beside CUDA source, any name may be that of a macro.
enum class Holds : std::uint8_t { unknown, numbers, macros, shapes, words };

struct PointsTable {
  Place header;
  std::vector<std::string> titles;             // an unknown one is there only if its column seems meant as an axis
  std::vector<std::vector<std::string>> rows;  // each once, spelled as after --axis
  std::vector<std::string> notes;              // on the columns that were left out
};

// Throws InputError.
[[nodiscard]] PointsTable read_points(const ListedPoints& listed,
                                      const std::function<Holds(const std::string&)>& holds);

}  // namespace warpcast::sweeps
