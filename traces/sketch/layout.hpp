// A sketch's parameters, launch and arrays, worked out for one launch.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "traces/launch/launch_file.hpp"
#include "traces/launch/memory.hpp"
#include "traces/sketch/arrangement.hpp"
#include "traces/sketch/sketch.hpp"

namespace warpcast::sketch {

inline constexpr std::uint32_t most_registers = 255;

struct Array {
  const Declaration* declaration = nullptr;
  Placement placement = Placement::global;
  launch::Shape shape;
  Arrangement arrangement;

  // Of the buffer that holds it.
  [[nodiscard]] launch::Shape stored() const {
    return arrangement.is_rows() ? shape : launch::Shape{shape.element, {arrangement.items()}};
  }
  [[nodiscard]] std::uint64_t bytes() const { return stored().items() * shape.item_bytes(); }
  // A texture that filters, or has two or three dimensions, is a CUDA array, with coordinates and no addresses.
  [[nodiscard]] bool is_image() const {
    return placement == Placement::texture &&
           (declaration->filtered || shape.sizes.size() == 2 || shape.sizes.size() == 3);
  }
  bool operator==(const Array&) const = default;
};

// A table or a register array.
struct HeldArray {
  const Declaration* declaration = nullptr;
  bool is_table = false;
  launch::Shape shape;
  std::vector<std::vector<Value>> first;  // the scalars of each element

  bool operator==(const HeldArray&) const = default;
};

struct Layout {
  std::map<std::string, Value, std::less<>> values;  // parameters, the sketch's own and those given to it
  Dim3 grid, block{warp_size};
  std::optional<std::uint32_t> registers;  // if the sketch states them
  std::vector<Array> arrays;
  std::vector<HeldArray> held;

  // Refers to this layout.
  [[nodiscard]] Scope scope() const;
};

// `names` and `settings` override what the sketch says.
[[nodiscard]] Layout lay_out(const Sketch& sketch, const Definitions& names, const launch::Settings& settings);

}  // namespace warpcast::sketch
