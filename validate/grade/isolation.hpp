// Work that may hang or crash, each piece in a process of its own.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace warpcast::grading {

struct Isolation {
  unsigned at_once = 1;
  double seconds = 0;              // of processor time, for a process and for each that it starts
  std::uint64_t memory_bytes = 0;  // beyond what this process has mapped
};

struct IsolatedResult {
  std::optional<std::string> text;  // none if the process did not end by itself
  bool timed_out = false;
};

// work(n, folder) runs in a child, with an empty folder that is removed afterwards. done(n, result) runs here.
void run_isolated(std::size_t count, const Isolation& isolation,
                  const std::function<std::string(std::size_t, const std::filesystem::path&)>& work,
                  const std::function<void(std::size_t, const IsolatedResult&)>& done);

}  // namespace warpcast::grading
