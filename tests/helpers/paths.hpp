// Where tests find the checkout, and where they may write.
#pragma once

#include <filesystem>
#include <string_view>

namespace warpcast::testing {

[[nodiscard]] std::filesystem::path project_root();
[[nodiscard]] std::filesystem::path build_folder();

// A fresh folder, removed with its contents at the end of the test.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace warpcast::testing
