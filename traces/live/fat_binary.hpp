// The container in which nvcc puts a program's PTX and cubins.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/toolkit/architecture.hpp"

namespace warpcast::live {

// It points into the fat binary.
struct CodeImage {
  enum class Packing : std::uint8_t { none, zstd, lz4 };

  bool is_ptx = false;
  toolkit::Architecture target;
  std::string_view source;  // the file that it was compiled from, if the compiler said
  Packing packing = Packing::none;
  std::string_view stored;
  std::uint64_t bytes = 0;  // once unpacked

  // Throws InputError, naming `origin`.
  [[nodiscard]] std::string unpacked(const std::string& origin) const;
};

// The whole of the fat binary that starts here, by the size in its header.
[[nodiscard]] std::string_view fat_binary_at(const void* start);

// Throws InputError, naming `origin`, if it is damaged.
[[nodiscard]] std::vector<CodeImage> images_in(std::string_view fat_binary, const std::string& origin);

}  // namespace warpcast::live
