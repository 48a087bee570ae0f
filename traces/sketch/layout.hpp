// A sketch's parameters, launch and arrays, worked out for one launch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "traces/launch/launch_file.hpp"
#include "traces/launch/memory.hpp"
#include "traces/sketch/sketch.hpp"

namespace warpcast::sketch {

struct Array {
  const Declaration* declaration = nullptr;
  Placement placement = Placement::global;
  launch::Shape shape;

  [[nodiscard]] std::uint64_t bytes() const { return shape.items() * shape.item_bytes(); }
  // A texture of two or three dimensions is a CUDA array, with coordinates and no addresses.
  [[nodiscard]] bool is_image() const {
    return placement == Placement::texture && (shape.sizes.size() == 2 || shape.sizes.size() == 3);
  }
  bool operator==(const Array&) const = default;
};

struct Layout {
  std::map<std::string, Value, std::less<>> values;  // parameters, the sketch's own and those given to it
  Dim3 grid, block{warp_size};
  std::vector<Array> arrays;

  // Refers to this layout.
  [[nodiscard]] Scope scope() const;
};

// `names` and `settings` override what the sketch says.
[[nodiscard]] Layout lay_out(const Sketch& sketch, const Definitions& names, const launch::Settings& settings);

}  // namespace warpcast::sketch
