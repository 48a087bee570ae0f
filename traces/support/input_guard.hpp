// Keeps a program's outputs from replacing its inputs, which are known only as they are read.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

namespace warpcast {

// While one lives, it is told of each file that the process reads, and knows it under any link. One at a time.
class InputGuard {
 public:
  // An `updated` file is meant to be read. Throws InputError if two outputs are one file, or if a `replaced` one is
  // existing source code or data.
  InputGuard(const std::vector<std::filesystem::path>& replaced, const std::vector<std::filesystem::path>& updated);
  InputGuard(const InputGuard&) = delete;
  InputGuard& operator=(const InputGuard&) = delete;
  ~InputGuard();

  // Any thread may call these. Without a guard they do nothing.
  static void note_read(const std::filesystem::path& path);  // "-" is standard input
  static void check();  // throws InputError if one of the outputs has been read; OutputFile::commit() calls it

 private:
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::filesystem::path> replaced_;  // by device and inode
  std::atomic<const std::filesystem::path*> read_ = nullptr;                           // one of those
};

}  // namespace warpcast
