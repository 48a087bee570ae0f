#include "gpu/runtime/shared_library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

namespace warpcast::gpu {

std::optional<SharedLibrary> SharedLibrary::open(const char* variable, std::span<const std::string> candidates) {
  std::vector<std::string> paths(candidates.begin(), candidates.end());
  if (const char* chosen = std::getenv(variable); chosen != nullptr && *chosen != '\0') paths = {chosen};
  for (const std::string& path : paths)
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle, path);
  return std::nullopt;
}

void* SharedLibrary::symbol(const char* name) const { return dlsym(handle_, name); }

}  // namespace warpcast::gpu
