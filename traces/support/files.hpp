// Reading users' text files, and writing files whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "traces/support/limits.hpp"

namespace warpcast {

// Drops a byte-order mark and turns CRLF into LF. UTF-16 is refused by name.
[[nodiscard]] std::string plain_text(std::string bytes, const std::string& origin);

// The file as plain_text(). "-" is standard input.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& path,
                                         std::uint64_t most_bytes = Limits{}.file_bytes);

// The same with every byte as it is.
[[nodiscard]] std::string read_binary_file(const std::filesystem::path& path,
                                           std::uint64_t most_bytes = Limits{}.file_bytes);

// Output that replaces `path` only on commit(). Until then it has no name, so an interrupt or a full disk leaves any
// earlier file as it was and nothing beside it. A replaced file keeps its permissions, and a link stays one. A device
// or a pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_, temporary_;
  int descriptor_ = -1;
  bool direct_ = false, named_ = false;
};

void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace warpcast
