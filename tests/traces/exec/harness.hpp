// Builds cases from inline PTX, and collects what they store and trace.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traces/exec/executor.hpp"

namespace warpcast::testing {

using Words = std::vector<std::uint32_t>;

// Each launch gets the buffers `out`, `in` and `extra` in %out, %in and %extra. It also finds threadIdx.x in %t,
// blockIdx.x in %b, and in %mine and %input the addresses of its own words of `out` and `in`.
struct Scenario {
  static constexpr std::uint64_t buffer_bytes = 1 << 20;

  Scenario();
  Scenario(const std::string& body, std::uint32_t threads = 32, std::uint32_t blocks = 1);

  Launch& add(const std::string& body, std::uint32_t threads = 32, std::uint32_t blocks = 1,
              const std::string& declarations = "");
  Scenario& fill(std::uint32_t buffer, Words words);
  // Makes `in` an image, whose handle replaces the pointer in %in.
  void bind_image(Texture texture);

  // The same, but it runs the machine code for a GPU of this compute capability.
  [[nodiscard]] Scenario compiled(const std::string& gpu = "9.0") const;

  // The first words of `out` after a full run.
  Words outputs(std::size_t count, OutputCaveats* caveats = nullptr) const;
  [[nodiscard]] std::unique_ptr<Workload> workload() const;
  // The message of the InputError that tracing it throws.
  [[nodiscard]] std::string error() const;

  Case work;
  ExecutorOptions options;
};

struct Traced {
  std::vector<std::vector<WarpTrace>> blocks;  // each warp's chunks, joined
  std::shared_ptr<const Program> program;
  bool concurrent = false;
  std::string notes;

  [[nodiscard]] std::vector<Access> accesses(std::size_t block, std::size_t warp, Space space, Op op) const;
  // Every field, for comparing two traces.
  [[nodiscard]] std::vector<std::uint64_t> flattened() const;
};

// Opens every `step`th block, then pulls them in turn, the last first if `backwards`.
Traced trace_next(Workload& workload, std::uint64_t step = 1, bool backwards = false);

// The 32 or 64 bits that the statements leave in %r1 or %rd1.
std::uint32_t word_of(const std::string& statements);
std::uint64_t wide_of(const std::string& statements);

template <class Function>
Words for_each_thread(std::uint32_t threads, Function function) {
  Words words;
  for (std::uint32_t n = 0; n < threads; ++n) words.push_back(static_cast<std::uint32_t>(function(n)));
  return words;
}

}  // namespace warpcast::testing
