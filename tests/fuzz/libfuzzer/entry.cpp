// Each fuzzer is this file under its own name: fuzz_sketch runs the target "sketch".
#include <cstddef>
#include <cstdint>
#include <string>

#include "tests/fuzz/targets.hpp"

namespace {

std::string target;

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name
extern "C" int LLVMFuzzerInitialize(int*, char*** words) {
  const std::string program = (*words)[0], prefix = "fuzz_";
  target = program.substr(program.rfind(prefix) + prefix.size());
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  warpcast::testing::run_fuzz_target(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
