#include "traces/ptx/parse/positions.hpp"

#include <algorithm>
#include <string_view>

#include "traces/ptx/parse/constants.hpp"

namespace warpcast::ptx {

Owner owner_of(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  const auto holds = [&](std::string_view part) { return path.find(part) != std::string::npos; };
  for (const char* library : {"/cccl/", "/include/cub/", "/include/thrust/"})
    if (holds(library)) return holds("/cuda/std/") || holds("/cuda/__") ? Owner::intrinsics : Owner::library;
  for (const char* folder : {"-linux/include/", "/bin/../include/", "/bin/..//include/", "/usr/include/",
                             "/include/crt/", "/include/cuda/", "/include/c++/", "/triton/language/", "/numba/cuda/"})
    if (holds(folder)) return Owner::intrinsics;
  const std::size_t include = path.rfind("/include/");
  if (include == std::string::npos) return Owner::user;
  for (const char* start : {"sm_", "cuda_", "device_", "texture_", "surface_", "vector_", "cooperative_groups", "mma."})
    if (std::string_view(path).substr(include + 9).starts_with(start) && (holds("cu") || holds("CUDA")))
      return Owner::intrinsics;
  return Owner::user;
}

namespace {

// Compilers write the bytes of a path that are not ASCII as octal escapes.
std::string unescaped(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at + 1, 3);
    if (text[at] == '\\' && rest.size() == 3 && rest.find_first_not_of("01234567") == std::string_view::npos) {
      result += static_cast<char>((rest[0] - '0') * 64 + (rest[1] - '0') * 8 + (rest[2] - '0'));
      at += 3;
    } else {
      result += text[at];
      if (text[at] == '\\' && rest.starts_with('\\')) ++at;
    }
  }
  return result;
}

}  // namespace

void Positions::read_file(Lexer& lexer) {
  const std::uint32_t number = read_count(lexer);
  std::string path = unescaped(lexer.expect(Token::Form::string, "a file name in quotes").text);
  if (lexer.at(Token::Form::string)) path += "/" + unescaped(lexer.take().text);
  files_[number] = path;
  while (lexer.accept(",")) read_integer(lexer);  // its time and size
}

std::uint32_t Positions::add(const Key& key, std::uint32_t caller) {
  nodes_.push_back({key, caller});
  return latest_[key] = static_cast<std::uint32_t>(nodes_.size() - 1);
}

void Positions::read_loc(Lexer& lexer) {
  const auto read_key = [&] { return Key{read_count(lexer), read_count(lexer), read_count(lexer)}; };
  const Key key = read_key();
  std::uint32_t caller = 0;
  while (lexer.accept(",")) {
    if (lexer.accept("inlined_at")) {
      const Key call = read_key();
      const auto known = latest_.find(call);
      caller = known != latest_.end() ? known->second : add(call, 0);
    } else {
      lexer.expect(Token::Form::name, "function_name or inlined_at");
      if (!starts_constant(lexer.peek())) lexer.take();
      if (starts_constant(lexer.peek())) read_integer(lexer);
    }
  }
  const std::uint32_t node = add(key, caller);
  // Line 0 marks code that the compiler merged from several lines; the line before it is the best guess.
  if (key[1] != 0) current_ = node;
}

void Positions::resolve(Module& module) const {
  struct Choice {
    SourcePosition position;
    Owner owner = Owner::unknown;
  };
  std::map<std::uint32_t, Choice> files;
  for (const auto& [number, path] : files_) {
    files[number] = {{.file = static_cast<std::uint32_t>(module.files.size())}, owner_of(path)};
    module.files.push_back(path);
  }
  std::vector<Choice> best(nodes_.size());
  for (std::size_t n = 1; n < nodes_.size(); ++n) {
    const Node& node = nodes_[n];
    best[n] = best[node.caller];
    const auto file = files.find(node.key[0]);
    if (file == files.end() || node.key[1] == 0 || file->second.owner > best[n].owner) continue;
    const bool inlined = best[n].position.line != 0;
    if (inlined) module.inlined_at.push_back(best[n].position);
    const auto caller = static_cast<std::uint32_t>(inlined ? module.inlined_at.size() : 0);
    best[n] = {{file->second.position.file, node.key[1], node.key[2], caller}, file->second.owner};
  }
  for (Function& function : module.functions)
    for (Statement& statement : function.body) statement.position = best[statement.position.file].position;
}

}  // namespace warpcast::ptx
