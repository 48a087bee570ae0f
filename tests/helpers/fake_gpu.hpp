// Makes this process, and the programs that it starts, find tests/gpu/fake/nvidia.cpp in place of a GPU.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "tests/helpers/paths.hpp"

namespace warpcast::testing {

class FakeGpu {
 public:
  FakeGpu() {
    for (const char* variable : {"WARPCAST_LIBCUDA", "WARPCAST_LIBNVML", "WARPCAST_LIBCUPTI"})
      set(variable, build_folder() / "tests" / "libfake_nvidia.so");
  }
  FakeGpu(const FakeGpu&) = delete;
  FakeGpu& operator=(const FakeGpu&) = delete;
  ~FakeGpu() {
    for (const char* variable : variables_) unsetenv(variable);
  }

  // Until the end of the test.
  void set(const char* variable, const std::string& value = "1") {
    setenv(variable, value.c_str(), 1);
    variables_.push_back(variable);
  }

 private:
  std::vector<const char*> variables_;
};

}  // namespace warpcast::testing
