// Textures and surfaces. The inputs of each are the object's handle, then x, y and the depth or layer.
#pragma once

#include "traces/exec/ops/vector_ops.hpp"

namespace warpcast::exec {

// A texture or surface object is its index plus this, which a program's other arguments are unlikely to be.
inline constexpr Wide first_image_handle = 0x5EC7'1000;

// MicroOp::immediate of these operations.
struct ImageUse {
  enum class Outside : std::uint8_t { by_address_mode, trap, clamp, zero };
  std::uint8_t coordinates = 1;  // the layer included
  bool real = false;             // whether the coordinates, but for the layer, are floats
  bool layered = false;
  bool gathers = false;
  std::uint8_t component = 0;                  // that tld4 gathers
  Outside outside = Outside::by_address_mode;  // anything else is a surface, whose x counts bytes
  std::array<std::uint8_t, 2> unused{};
};

[[nodiscard]] VectorCode locate_texels_code(Isa isa);
void fetch_texels(const MicroOp& op, Context& context);
void load_surface(const MicroOp& op, Context& context);
void store_surface(const MicroOp& op, Context& context);  // the values follow the coordinates
void query_image(const MicroOp& op,
                 Context& context);  // Mode::variant: width, height, depth, layers, levels, normalized, filtered

}  // namespace warpcast::exec
