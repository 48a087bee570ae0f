#include "traces/toolkit/cache.hpp"

#include <algorithm>
#include <functional>

#include "traces/support/error.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::toolkit {
namespace {

namespace fs = std::filesystem;

// An entry is this line, the result's digest, a line for each dependency, an empty line, and the result.
constexpr std::string_view heading = "warpcast compile cache 2\n";
constexpr std::string_view ending = ".entry";

std::string digest(std::string_view bytes) {
  return text_of("{:016x}{:x}", std::hash<std::string_view>{}(bytes), bytes.size());
}

fs::path entry_path(std::string_view key) {
  const fs::path folder = cache_folder();
  return folder.empty() ? folder : folder / (digest(key) + std::string(ending));
}

std::string state_of(const Dependency& dependency) {
  using Check = Dependency::Check;
  const std::string kind(1, static_cast<char>(dependency.check));
  std::error_code unreadable;
  if (dependency.check == Check::presence) return kind + (fs::exists(dependency.path, unreadable) ? "there" : "gone");
  const auto stamp = stamp_of(dependency.path);
  if (!stamp) return kind + "gone";
  return kind + (dependency.check == Check::content ? digest(read_text_file(dependency.path)) : *stamp);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// Sweeps leave thousands of entries, so the oldest go once there are too many.
void trim(const fs::path& folder) {
  constexpr std::uintmax_t most_bytes = std::uintmax_t{1} << 30;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    if (entry.path().extension() == ending) entries.emplace_back(entry.last_write_time(), entry.path());
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t kept = 0;
  for (const auto& entry : entries)
    if ((kept += fs::file_size(entry.second)) > most_bytes) fs::remove(entry.second);
}

}  // namespace

fs::path cache_folder() {
  if (const std::string chosen = environment("WARPCAST_CACHE_DIR"); !chosen.empty())
    return chosen == "none" ? "" : chosen;
  if (const fs::path standard = environment("XDG_CACHE_HOME"); standard.is_absolute()) return standard / "warpcast";
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache" / "warpcast";
}

std::optional<std::string> read_cached(std::string_view key) try {
  const fs::path path = entry_path(key);
  if (!stamp_of(path)) return std::nullopt;
  const std::string entry = read_binary_file(path);
  if (!entry.starts_with(heading)) return std::nullopt;
  std::string_view rest = std::string_view(entry).substr(heading.size());
  const std::string_view result_digest = take_line(rest);
  for (std::string_view line = take_line(rest); !line.empty(); line = take_line(rest)) {
    const std::size_t space = line.find(' ');
    if (state_of({line.substr(space + 1), static_cast<Dependency::Check>(line[0])}) != line.substr(0, space))
      return std::nullopt;
  }
  return digest(rest) == result_digest ? std::optional<std::string>(rest) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

void write_cached(std::string_view key, const std::vector<Dependency>& dependencies, std::string_view result) try {
  const fs::path path = entry_path(key);
  if (path.empty()) return;
  std::string entry = std::string(heading) + digest(result) + "\n";
  for (const Dependency& dependency : dependencies)
    entry += state_of(dependency) + " " + dependency.path.string() + "\n";
  entry += "\n";
  entry += result;
  fs::create_directories(path.parent_path());
  replace_file(path, entry);
  // One write in 256 pays for the look at the whole folder.
  if (path.filename().string().starts_with("00")) trim(path.parent_path());
} catch (const std::runtime_error&) {
  // The result is still good; the next run compiles again.
}

}  // namespace warpcast::toolkit
