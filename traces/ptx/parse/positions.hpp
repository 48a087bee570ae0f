// Follows .file and .loc, which may come in either order, to the line that a user would look at.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "traces/ptx/parse/lexer.hpp"
#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

// The lowest wins: a kernel that is all library code is best shown at the library's own lines.
enum class Owner : std::uint8_t { user, library, intrinsics, unknown };

[[nodiscard]] Owner owner_of(std::string path);

class Positions {
 public:
  // Each starts after its directive.
  void read_file(Lexer& lexer);
  void read_loc(Lexer& lexer);

  void start_function() { current_ = 0; }
  // Stands in for the latest position until resolve().
  [[nodiscard]] SourcePosition placeholder() const { return {.file = current_}; }
  void resolve(Module& module) const;

 private:
  using Key = std::array<std::uint32_t, 3>;  // file number, line, column
  struct Node {
    Key key{};
    std::uint32_t caller = 0;  // an earlier node
  };

  std::uint32_t add(const Key& key, std::uint32_t caller);

  std::map<std::uint32_t, std::string> files_;
  std::vector<Node> nodes_{1};  // the first means no position
  std::map<Key, std::uint32_t> latest_;
  std::uint32_t current_ = 0;
};

}  // namespace warpcast::ptx
