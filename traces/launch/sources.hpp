// The source files that one input names. Each is read, compiled and parsed once. Safe to use from many threads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "traces/language/tokens.hpp"
#include "traces/launch/machine_code.hpp"
#include "traces/support/limits.hpp"
#include "traces/toolkit/nvcc.hpp"
#include "traces/toolkit/ptxas.hpp"

namespace warpcast::launch {

enum class Language : std::uint8_t { toml, cuda, ptx, sketch, cubin };

[[nodiscard]] std::optional<Language> language_by_ending(const std::filesystem::path& path);
[[nodiscard]] std::optional<Language> language_by_content(std::string_view text);
// By its ending, else by its content, else a sketch.
[[nodiscard]] Language language_of(const std::filesystem::path& path, std::string_view text);

struct SourceFile {
  std::filesystem::path path;
  Language language = Language::sketch;
  std::string text;  // a cubin's bytes
};

// Knows a cubin by its content, and makes anything else plain text.
[[nodiscard]] SourceFile source_file(std::filesystem::path path, std::string bytes);

struct Built {
  toolkit::Compiled compiled;
  toolkit::Assembly assembly;
  Disassembly machine;
  std::vector<std::string> notes;
};

class Sources {
 public:
  // The input itself is never read again: it may have been standard input.
  Sources(SourceFile input, const Limits& limits);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;
  ~Sources();

  [[nodiscard]] const SourceFile& input() const { return *input_; }
  [[nodiscard]] std::filesystem::path folder() const { return input_->path.parent_path(); }
  // The input itself, or a file relative to it.
  [[nodiscard]] std::shared_ptr<const SourceFile> file(const std::optional<Text>& name) const;
  // Macros and headers count only for CUDA source. Without a GPU nothing is assembled.
  [[nodiscard]] std::shared_ptr<const Built> build(const SourceFile& source, toolkit::CompileRequest request) const;

 private:
  struct Memos;

  std::shared_ptr<const SourceFile> input_;
  Limits limits_;
  std::unique_ptr<Memos> memos_;
};

}  // namespace warpcast::launch
