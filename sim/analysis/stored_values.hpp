// What a kernel's PTX says of the values that it stores. A trace holds no values, and threads that write the same value
// to the same place do no harm.
#pragma once

#include <array>
#include <map>
#include <string>
#include <tuple>

#include "traces/case/case.hpp"

namespace warpcast {

// A bit for each bit of threadIdx and blockIdx.
using IndexBits = std::uint64_t;

// Those in which two threads of a block, or two blocks, differ.
[[nodiscard]] IndexBits threads_differ(const LaunchInfo& launch, std::uint64_t a, std::uint64_t b);
[[nodiscard]] IndexBits blocks_differ(const LaunchInfo& launch, std::uint64_t a, std::uint64_t b);

class StoredValues {
 public:
  struct Line {
    IndexBits value_only = ~IndexBits{0};  // the value follows them and the address does not
    bool fixed = true;                     // all threads store the same
    bool indirect = false;                 // an address comes from memory
  };

  explicit StoredValues(const Launch& launch);

  // Of the accesses of that kind on the site's line. Null if it has none in the kernel's own body.
  [[nodiscard]] const Line* of(const Site& site) const;

 private:
  std::map<std::tuple<std::string, std::uint32_t, Space, Op>, Line> lines_;
};

}  // namespace warpcast
