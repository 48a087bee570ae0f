// Gives each traced memory access its place in the source.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "traces/ptx/normalise/code.hpp"
#include "traces/ptx/parse/source_texts.hpp"

namespace warpcast::ptx {

class Sites {
 public:
  // Takes code whose instructions are selected.
  Sites(const Code& code, const Module& module);

  [[nodiscard]] kernel::Tracing tracing_of(const Node& node) const;
  [[nodiscard]] const std::vector<Site>& all() const { return sites_; }

 private:
  using Key = std::tuple<std::string_view, std::uint32_t, std::uint32_t, Space, Op, std::vector<std::string>>;

  [[nodiscard]] std::vector<Key> keys_of(const Node& node) const;
  [[nodiscard]] std::vector<std::string> callers_of(const Node& node) const;
  std::string text_of_line(const Statement& statement);

  const Module& module_;
  const Code& code_;
  std::vector<Site> sites_;
  std::map<Key, SiteId> ids_;
  SourceTexts texts_;
};

[[nodiscard]] inline std::string_view base_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

[[nodiscard]] inline bool is_traced(const Instruction& instruction) {
  return instruction.unit == Unit::memory || instruction.unit == Unit::barrier;
}

}  // namespace warpcast::ptx
