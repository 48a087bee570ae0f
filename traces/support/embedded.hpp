// Files built into the program by warpcast_embed() in CMakeLists.txt.
#pragma once

#include <string_view>

namespace warpcast {

struct EmbeddedFile {
  std::string_view name, text;
};

}  // namespace warpcast
