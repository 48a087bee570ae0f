// The text of a module's lines, as reports quote it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

// A line comes trimmed and cut to a length that fits a report. It is empty where there is no such line.
class SourceTexts {
 public:
  explicit SourceTexts(const Module& module) : module_(module) {}

  std::string of_ptx(std::size_t line) { return line_of(module_.text, line); }
  std::string of_file(std::size_t file, std::size_t line) {
    return file < module_.file_texts.size() ? line_of(module_.file_texts[file], line) : "";
  }

 private:
  std::string line_of(const std::string& text, std::size_t line);

  const Module& module_;
  std::map<const std::string*, std::vector<std::size_t>> line_starts_;
};

}  // namespace warpcast::ptx
