#include "tests/helpers/paths.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "traces/support/files.hpp"

namespace warpcast::testing {

std::filesystem::path project_root() { return WARPCAST_ROOT; }
std::filesystem::path build_folder() { return WARPCAST_BUILD; }

ScratchFolder::ScratchFolder() {
  std::string pattern = (std::filesystem::temp_directory_path() / "warpcast-test-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(const std::filesystem::path& name, std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  replace_file(file, bytes);
  return file;
}

}  // namespace warpcast::testing
