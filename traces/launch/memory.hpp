// Collects a case's buffers and textures, then lays them out as cudaMalloc would.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "traces/case/case.hpp"
#include "traces/language/element.hpp"
#include "traces/language/fill.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::launch {

struct Shape {
  Element element;
  std::vector<std::uint64_t> sizes;  // outermost first
  unsigned struct_bytes = 0;         // if it holds structs, `element` says nothing

  [[nodiscard]] std::uint64_t item_bytes() const { return struct_bytes != 0 ? struct_bytes : element.bytes(); }
  // Never overflows: a count too large for any buffer is cut short.
  [[nodiscard]] std::uint64_t items() const;
  [[nodiscard]] std::string text() const;
  bool operator==(const Shape&) const = default;
};

// Each must be at least 1.
[[nodiscard]] std::vector<std::uint64_t> sizes_of(const std::vector<Node>& expressions, const Scope& scope);

struct TextureRequest {
  unsigned dimensions = 1;  // the layer aside
  bool surface = false, filtered = false, normalized = false, read_float = false, layered = false;
  std::optional<ImageMemory> memory;  // if the user chose
  AddressMode mode = AddressMode::clamp;

  bool operator==(const TextureRequest&) const = default;
};

class Memory {
 public:
  Memory(Case& work, const Limits& limits) : case_(work), limits_(limits) {}

  // A `named` buffer's rows are never padded, because others may use it.
  std::uint32_t add_buffer(std::string name, const Shape& shape, const Place& place, bool named = false);
  void fill(std::uint32_t buffer, const FillSyntax& fill, RandomStream stream, const std::filesystem::path& folder,
            const Scope& scope);
  [[nodiscard]] Buffer& buffer(std::uint32_t index) { return case_.buffers[index]; }
  [[nodiscard]] const Shape& shape(std::uint32_t buffer) const { return uses_[buffer].shape; }

  // A kernel is given this address, so the buffer cannot be a CUDA array.
  [[nodiscard]] Reference pointer_to(std::uint32_t buffer, std::uint64_t offset);
  [[nodiscard]] Reference texture_over(std::uint32_t buffer, const TextureRequest& request, const Place& place);
  [[nodiscard]] std::uint32_t buffer_under(const Reference& reference) const;

  void note(std::string text);
  void note_file(const FillSyntax& fill, const std::filesystem::path& folder);  // if the fill reads one
  // Call once, after the last step is added: decides what is a CUDA array, pads rows, and gives addresses.
  void finish();

 private:
  struct Use {
    Shape shape;
    Place place;
    bool named = false, addressed = false;
    std::vector<std::uint32_t> textures;
    std::uint64_t row_bytes = 0, pitch = 0;  // if its rows are padded
  };
  struct View {
    TextureRequest request;
    Place place;
  };

  void choose_memory(std::uint32_t texture);
  void pad_rows(std::uint32_t texture);
  void split_padded_copies();
  void give_addresses();

  Case& case_;
  Limits limits_;
  std::vector<Use> uses_;    // beside case_.buffers
  std::vector<View> views_;  // beside case_.textures
};

}  // namespace warpcast::launch
