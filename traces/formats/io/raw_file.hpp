// Bytes that can be read at any offset, from any thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace warpcast {

class RawFile {
 public:
  // Starts in memory, and moves to an unnamed temporary file as it grows. `name` is for messages.
  explicit RawFile(std::string name, std::string bytes = {}) : name_(std::move(name)), tail_(std::move(bytes)) {}
  RawFile(const RawFile&) = delete;
  RawFile& operator=(const RawFile&) = delete;
  ~RawFile();

  // "-" is standard input. What cannot seek is copied first.
  [[nodiscard]] static std::shared_ptr<const RawFile> open(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const { return on_disk_ + tail_.size(); }
  [[nodiscard]] std::size_t memory_bytes() const { return tail_.capacity(); }

  // Not while another thread reads.
  void append(std::string_view bytes);

  // Both throw InputError for a stretch that reaches past the end. A view may point into `scratch`.
  void read(std::uint64_t offset, char* out, std::size_t count) const;
  [[nodiscard]] std::string_view view(std::uint64_t offset, std::size_t count, std::string& scratch) const;

 private:
  void check_range(std::uint64_t offset, std::size_t count) const;
  void spill();

  std::string name_, tail_;
  int descriptor_ = -1;
  std::uint64_t on_disk_ = 0;
};

}  // namespace warpcast
