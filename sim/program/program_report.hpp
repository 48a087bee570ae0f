// What a whole program's kernels and copies cost, and its text and JSON.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/report/report.hpp"

namespace warpcast::program {

enum class CopyKind : std::uint8_t { to_device, to_host, within_device, fill };

struct CopyTotal {
  std::uint64_t count = 0, bytes = 0;
  double time_us = 0;
};

struct KernelCounts {
  std::uint64_t launches = 0, warm = 0;
  std::uint64_t simulated = 0;  // the others repeated one of these
};

struct ProgramReport {
  Report kernels;                    // a case for each, as the sequence of its launches; the longest first
  std::vector<KernelCounts> counts;  // beside the cases
  std::array<CopyTotal, 4> copies;   // by CopyKind

  [[nodiscard]] double kernel_time_us() const;
};

// With the marks of report::styled().
[[nodiscard]] std::string summary_text(const ProgramReport& report);
// That of `predict`, with the totals beside it.
[[nodiscard]] std::string program_json(const ProgramReport& report);

// Without its namespaces and template arguments.
[[nodiscard]] std::string bare_name(const std::string& kernel);

}  // namespace warpcast::program
