#include "gpu/runtime/cupti.hpp"

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "gpu/runtime/driver.hpp"
#include "traces/support/format.hpp"

namespace warpcast::gpu::cupti {
namespace {

std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char* folder = std::getenv(variable)) folders.emplace_back(folder);
  const char* path = std::getenv("PATH");
  std::istringstream entries(path != nullptr ? path : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    std::error_code missing;
    const std::filesystem::path nvcc = std::filesystem::canonical(entry + "/nvcc", missing);
    if (!missing) folders.push_back(nvcc.parent_path().parent_path());
  }
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

SharedLibrary open_library() {
  std::vector<std::string> candidates;
  const auto look_in = [&](const std::filesystem::path& folder) {
    for (const char* name : {"libcupti.so", "libcupti.so.13", "libcupti.so.12"}) candidates.push_back(folder / name);
  };
  for (const std::filesystem::path& toolkit : toolkit_folders())
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) look_in(toolkit / folder);
  look_in("");
  if (auto library = SharedLibrary::open("WARPCAST_LIBCUPTI", candidates)) return *library;
  throw MissingError("CUPTI was not found", "install the CUDA toolkit, or name libcupti.so in WARPCAST_LIBCUPTI");
}

}  // namespace

Library::Library() : library_(open_library()) {
  static_cast<void>(driver());
  call("cuptiProfilerInitialize", Initialize{});
}

std::string Library::chip(unsigned ordinal) const { return call("cuptiDeviceGetChipName", ChipName{{}, ordinal}).name; }

void Library::fail(const char* function, int code) const {
  if (code == insufficient_privileges || code == virtual_insufficient_privileges)
    throw MissingError("this machine forbids reading them",
                       "run as root, or load the driver with NVreg_RestrictProfilingToAdminUsers=0");
  int (*result_name)(int, const char**) = nullptr;
  library_.find(result_name, "cuptiGetResultString");
  const char* name = "an error";
  if (result_name != nullptr) result_name(code, &name);
  throw MissingError(text_of("{} gave {} ({})", function, name, code), "");
}

}  // namespace warpcast::gpu::cupti
