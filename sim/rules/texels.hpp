// From a warp's texel coordinates to the memory under them.
#pragma once

#include "models/rule_specs.hpp"
#include "sim/rules/footprint.hpp"

namespace warpcast {

// `access` has the texels form, and some active lane. `data_passes` is the texture unit's time, in quad intervals.
void fetch_texels(const Access& access, const std::uint32_t* words, const Image& image, const Instruction& instruction,
                  Space space, Op op, const TextureLayoutSpec& layout, Footprint& out);

}  // namespace warpcast
