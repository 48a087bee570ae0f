#include "traces/toolkit/tools.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::toolkit {
namespace {

std::vector<std::filesystem::path> folders_to_search() {
  const std::filesystem::path chosen = environment("WARPCAST_CUDA");
  if (lower_case(chosen.string()) == "none") return {};
  if (!chosen.empty()) return {chosen / "bin", chosen};
  std::vector<std::filesystem::path> folders;
  const std::string path = environment("PATH") + ":";
  for (std::size_t start = 0, end; (end = path.find(':', start)) != std::string::npos; start = end + 1)
    if (end > start) folders.emplace_back(path.substr(start, end - start));
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const std::string root = environment(variable); !root.empty()) folders.emplace_back(root + "/bin");
  folders.emplace_back("/usr/local/cuda/bin");
  return folders;
}

}  // namespace

std::optional<Tool> find_tool(std::string_view name) {
  for (const std::filesystem::path& folder : folders_to_search()) {
    std::filesystem::path path = folder / name;
    const auto stamp = stamp_of(path);
    if (!stamp || ::access(path.c_str(), X_OK) != 0) continue;
    // nvcc finds its headers beside the name that it is started by, which a link would hide.
    std::error_code error;
    if (auto target = std::filesystem::canonical(path, error); !error && target.filename() == name)
      path = std::move(target);
    return Tool{path, path.string() + " " + *stamp};
  }
  return std::nullopt;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::string> stamp_of(const std::filesystem::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return text_of("{}@{}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace warpcast::toolkit
