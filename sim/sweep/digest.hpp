// Short names for long things, to tell whether they have changed.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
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

// Reads each file once, however many points use it. Any thread may call it.
class CaseDigests {
 public:
  // Of the compiled code, the launches, and the whole of each file behind the buffers; for a trace, of the file's size
  // and time. Empty where nothing can be known, as of a pipe.
  [[nodiscard]] std::string of(const LoadedCase& loaded, const Input& input);

 private:
  [[nodiscard]] std::string of_file(const std::string& path);

  std::mutex mutex_;
  std::map<std::string, std::string> files_;  // by path, size and time
};

}  // namespace warpcast::sweeps
