// What the toolkit's programs made earlier, on disk. Every failure of the cache is only a miss.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast::toolkit {

// A file that a result was made from, or whose absence it rests on.
struct Dependency {
  enum class Check : char { content = 'c', size_and_time = 'i', presence = 'p' };

  std::filesystem::path path;
  Check check = Check::content;
};

// WARPCAST_CACHE_DIR, else warpcast in XDG_CACHE_HOME or ~/.cache. Empty if there is none, or it is set to `none`.
[[nodiscard]] std::filesystem::path cache_folder();

// `key` is everything but the dependencies that decides the result.
[[nodiscard]] std::optional<std::string> read_cached(std::string_view key);
// An entry appears whole or not at all, so runs may share the cache.
void write_cached(std::string_view key, const std::vector<Dependency>& dependencies, std::string_view result);

}  // namespace warpcast::toolkit
