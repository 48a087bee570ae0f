// A file's content from start to end, with any xz, gzip or zstd compression undone.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "traces/formats/io/raw_file.hpp"

namespace warpcast {

class Decoder;

class Content {
 public:
  explicit Content(std::shared_ptr<const RawFile> file);
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;
  ~Content();

  // Fills `out` unless the content ends first. Throws InputError where compressed data is damaged or cut off.
  std::size_t read(char* out, std::size_t count);
  [[nodiscard]] std::string read(std::size_t count);

  [[nodiscard]] bool compressed() const { return decoder_ != nullptr; }

 private:
  [[noreturn]] void fail(std::string_view state) const;

  std::shared_ptr<const RawFile> file_;
  std::unique_ptr<Decoder> decoder_;
  std::uint64_t offset_ = 0;
  std::string scratch_;
  std::string_view input_;
};

// The file itself, or a copy without the compression, for formats that seek.
[[nodiscard]] std::shared_ptr<const RawFile> uncompressed(std::shared_ptr<const RawFile> file);

}  // namespace warpcast
