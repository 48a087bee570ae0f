// NVIDIA's libraries are found at run time, so that one binary serves machines with and without them.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "traces/support/error.hpp"

namespace warpcast::gpu {

// Never unloaded: these libraries start threads of their own.
class SharedLibrary {
 public:
  // The file that the environment variable names if it is set, else the first candidate that loads.
  [[nodiscard]] static std::optional<SharedLibrary> open(const char* variable, std::span<const std::string> candidates);

  // Null if the library lacks it.
  template <class Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

  template <class Function>
  void require(Function*& function, const char* name, const char* remedy) const {
    find(function, name);
    if (function == nullptr) throw MissingError(path_ + " has no " + name, remedy);
  }

 private:
  SharedLibrary(void* handle, std::string path) : handle_(handle), path_(std::move(path)) {}
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;
  std::string path_;
};

}  // namespace warpcast::gpu
