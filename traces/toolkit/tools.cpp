#include "traces/toolkit/tools.hpp"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/flags.hpp"
#include "traces/toolkit/process.hpp"

namespace warpcast::toolkit {
namespace {

using Folders = std::vector<std::filesystem::path>;

// Where how_to_get() puts the wheels, under the user's home.
constexpr std::string_view home_wheels = ".local/share/warpcast";

bool is_program(const std::filesystem::path& path) { return stamp_of(path) && ::access(path.c_str(), X_OK) == 0; }

Folders search_path() {
  const std::vector<std::string> parts = split_at(environment("PATH"), ":");
  return {parts.begin(), parts.end()};
}

Folders toolkit_folders() {
  const std::filesystem::path chosen = environment("WARPCAST_CUDA");
  if (!chosen.empty()) return {chosen / "bin", chosen};
  Folders folders = search_path();
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const std::string root = environment(variable); !root.empty()) folders.emplace_back(root + "/bin");
  folders.emplace_back("/usr/local/cuda/bin");
  return folders;
}

// What the build fetched lies beside the program.
Folders own_folders() {
  Folders folders;
  std::error_code unknown;
  if (const auto program = std::filesystem::read_symlink("/proc/self/exe", unknown); !unknown)
    folders.push_back(program.parent_path() / "warpcast-tools");
  if (const std::filesystem::path home = environment("HOME"); !home.empty())
    folders.push_back(home / home_wheels / "nvidia/cu13/bin");
  return folders;
}

// Only Python knows where its packages are. Its answer is kept, since it takes a while to start.
Folders python_packages() try {
  static std::mutex mutex;
  static std::map<std::string, Folders> known;
  const Folders folders = search_path();
  const auto home = std::ranges::find_if(folders, [](const auto& folder) { return is_program(folder / "python3"); });
  if (home == folders.end()) return {};
  const std::scoped_lock lock(mutex);
  const auto [entry, added] = known.try_emplace(home->string() + "\n" + environment("PYTHONPATH"));
  if (!added) return entry->second;
  const TemporaryFolder scratch;
  const Outcome outcome =
      run_program(*home / "python3", {"-c", "import sys; print(*sys.path, sep='\\n')"}, scratch.path());
  for (const std::string& line : split_at(outcome.output, "\n"))
    if (line.starts_with('/')) entry->second.emplace_back(line);
  return entry->second;
} catch (const MissingError&) {
  return {};
}

// The folder of packages that warpcast itself was installed into, if any: its Python need not be on PATH.
Folders neighbouring_packages() {
  Dl_info binary{};
  Folders folders;
  if (::dladdr(reinterpret_cast<const void*>(&own_folders), &binary) == 0) return folders;
  for (std::filesystem::path path = binary.dli_fname; path.has_relative_path(); path = path.parent_path())
    if (path.filename() == "site-packages" || path.filename() == "dist-packages") folders.push_back(path);
  return folders;
}

Folders wheel_folders() {
  Folders packages = neighbouring_packages(), folders;
  std::ranges::move(python_packages(), std::back_inserter(packages));
  for (const char* inside : {"nvidia/cu13/bin", "nvidia/cuda_nvcc/bin", "triton/backends/nvidia/bin"})
    for (const std::filesystem::path& folder : packages) folders.push_back(folder / inside);
  return folders;
}

// A wheel's nvcc cannot compile unless the wheel of NVVM lies with it.
bool works_from_wheel(const std::filesystem::path& program) {
  return program.filename() != "nvcc" || is_program(program.parent_path() / "../nvvm/bin/cicc");
}

// The choice of a toolkit decides the code, and nvdisasm only prints that.
bool is_confined(std::string_view tool) { return !environment("WARPCAST_CUDA").empty() && tool != "nvdisasm"; }

}  // namespace

bool toolkit_is_hidden() { return lower_case(environment("WARPCAST_CUDA")) == "none"; }

std::optional<Tool> find_tool(std::string_view name, std::size_t passed_over) {
  if (toolkit_is_hidden()) return std::nullopt;
  std::set<std::filesystem::path> seen;
  for (const auto source : {toolkit_folders, own_folders, wheel_folders}) {
    if (source != toolkit_folders && is_confined(name)) break;
    for (const std::filesystem::path& folder : source()) {
      std::filesystem::path path = folder / name;
      if (!is_program(path) || (source != toolkit_folders && !works_from_wheel(path))) continue;
      // nvcc finds its headers beside the name that it is started by, which a link would hide.
      std::error_code error;
      if (auto target = std::filesystem::canonical(path, error); !error && target.filename() == name)
        path = std::move(target);
      if (seen.insert(path).second && seen.size() > passed_over)
        return Tool{path, path.string() + " " + stamp_of(path).value_or("")};
    }
  }
  return std::nullopt;
}

std::string how_to_get(std::string_view tool) {
  return text_of("to get it, {}run `python3 -m pip install -U --no-deps -t ~/{} {}`",
                 is_confined(tool) ? "unset WARPCAST_CUDA and " : "", home_wheels, WARPCAST_WHEELS);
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
