// The user's own data, mapped: a NumPy array, or raw bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "traces/language/element.hpp"

namespace warpcast::launch {

struct DataFile {
  std::shared_ptr<const std::byte> data;  // keeps the mapping alive
  std::uint64_t bytes = 0;
  std::optional<Element> element;  // with `shape`, known only of a NumPy file
  std::vector<std::uint64_t> shape;
};

// A NumPy file is known by its content.
[[nodiscard]] DataFile map_data_file(const std::filesystem::path& path, const Place& named_at);

}  // namespace warpcast::launch
