// A case's buffers, CUDA arrays, textures and surfaces on the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "gpu/runtime/context.hpp"

namespace warpcast::gpu {

// A case sees one buffer where the GPU has linear memory and, for some textures, a CUDA array beside it. Each side is
// brought up to date only when it is about to be used. All copies are queued behind earlier work.
class CaseMemory {
 public:
  explicit CaseMemory(const Case& work);

  [[nodiscard]] DeviceSpan span(std::uint32_t buffer) const;
  // Puts this GPU's pointers and handles into an argument.
  void resolve(std::span<const Reference> references, std::span<std::byte> bytes) const;
  // Writes the first contents of a buffer, as far as they fit.
  void fill(std::uint32_t buffer, DeviceSpan target) const;

  // Call before a launch that may read or write through this reference.
  void will_use(const Reference& reference);
  void will_read(std::uint32_t buffer);
  void was_overwritten(std::uint32_t buffer);

  // The first brings the source up to date; the second is the copy that the case asked for.
  void prepare(const Copy& copy);
  void run(const Copy& copy);

  void download(std::uint32_t buffer, std::uint64_t offset, std::span<std::byte> out);

 private:
  enum class Newest : std::uint8_t { both, linear, array };
  struct Stored {
    DeviceMemory linear;
    Owned<Handle, &Driver::array_destroy> array;
    const Texture* shape = nullptr;  // of the array, if there is one
    Newest newest = Newest::both;
  };

  void create_array(const Texture& texture);
  void create_object(const Texture& texture);
  [[nodiscard]] std::uint64_t value_of(const Reference& reference) const;
  [[nodiscard]] bool fills_array(const Copy& copy) const;
  void update_array(Stored& stored);

  const Case& work_;
  std::vector<Stored> buffers_;
  std::vector<Owned<std::uint64_t, &Driver::texture_destroy>> textures_;
  std::vector<Owned<std::uint64_t, &Driver::surface_destroy>> surfaces_;
  std::vector<std::uint64_t> objects_;  // beside Case::textures
};

}  // namespace warpcast::gpu
