// Short names for long things, to tell whether they have changed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "traces/input.hpp"

namespace warpcast::sweeps {

class Digest {
 public:
  Digest& add(std::string_view bytes);
  [[nodiscard]] std::string text() const;

 private:
  std::uint64_t value_ = 0;
};

// Of the compiled code, the launches, and samples of each buffer; for a trace, of the file's size and time.
[[nodiscard]] std::string digest_of(const LoadedCase& loaded, const Input& input);

}  // namespace warpcast::sweeps
