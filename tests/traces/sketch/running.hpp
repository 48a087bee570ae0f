// Compiling and running a sketch in one call.
#pragma once

#include "tests/traces/launch/fixture.hpp"
#include "traces/exec/executor.hpp"

namespace warpcast::testing {

inline std::shared_ptr<const Case> load(const std::string& sketch, const InputOptions& options = {}) {
  return Input::from_text(sketch).load(options).work;
}
inline std::string ptx_of(const std::string& sketch, const InputOptions& options = {}) {
  return launch_of(*load(sketch, options)).module->text;
}

// What the case leaves in its array `out`.
template <class T>
std::vector<T> output(const Case& work) {
  std::vector<T> values;
  compute_outputs(work, [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    if (work.buffers[buffer].name != "out") return;
    values.resize(work.buffers[buffer].bytes / sizeof(T));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin() + static_cast<std::ptrdiff_t>(offset));
  });
  return values;
}

}  // namespace warpcast::testing
