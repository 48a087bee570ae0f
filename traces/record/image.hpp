// A texture or surface object: its shape and sampling rules. Where its texels lie is the simulator's business.
#pragma once

#include <cstdint>

namespace warpcast {

enum class ImageMemory : std::uint8_t { linear, pitched, array };
enum class AddressMode : std::uint8_t { clamp, wrap, mirror, border };

// A trace holds integer texel coordinates before the address mode is applied. For a filtered fetch they name the
// lowest corner of the footprint.
struct Image {
  ImageMemory memory = ImageMemory::array;
  std::uint8_t dimensions = 2;  // coordinates in a trace; a layer counts as one
  std::uint8_t texel_bytes = 4;
  bool filtered = false, layered = false;
  AddressMode mode = AddressMode::clamp;
  std::uint32_t width = 1, height = 1, depth = 1;
  std::uint64_t pitch = 0;  // bytes a row, for pitched memory
  // An array has the address space that array_span() gives, whatever layout a GPU uses.
  std::uint64_t base = 0;

  bool operator==(const Image&) const = default;
};

// Room for the image padded to whole blocks of any layout.
[[nodiscard]] constexpr std::uint64_t array_span(const Image& image) {
  const auto padded = [](std::uint64_t size, std::uint64_t unit) { return (size + unit - 1) / unit * unit; };
  return padded(image.width, 256) * image.texel_bytes * padded(image.height, 256) *
         (image.depth > 1 ? padded(image.depth, 32) : 1);
}

}  // namespace warpcast
