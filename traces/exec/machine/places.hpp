// Where each machine instruction comes from in the user's source.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "traces/exec/machine/binary.hpp"
#include "traces/exec/machine/blocks.hpp"
#include "traces/ptx/parse/source_texts.hpp"

namespace warpcast::exec::machine {

class Places {
 public:
  Places(const Binary& binary, const Blocks& blocks);

  // The PTX that an instruction was compiled from, or null.
  [[nodiscard]] const ptx::Statement* origin_of(std::uint32_t statement) const;
  // Each takes a statement of the listing, and the call that this copy of it is for.
  kernel::SourceLine position(std::uint32_t statement, std::uint32_t call);
  std::uint32_t line(std::uint32_t statement, std::uint32_t call);  // into `lines`
  SiteId site(std::uint32_t statement, std::uint32_t call, Space space, Op op);
  // Puts the sites so far in the order of the source, which renumbers them.
  void sort_sites();

  std::vector<std::string> files;
  std::vector<ProgramLine> lines;
  std::vector<Site> sites;

 private:
  // File 0 is the PTX or the cubin itself, and the module's own follow.
  struct Point {
    std::uint32_t file = 0, line = 0, column = 0;
    auto operator<=>(const Point&) const = default;
  };
  using Chain = std::vector<Point>;  // innermost first
  using Key = std::tuple<Chain, Space, Op>;

  Chain own_chain(std::uint32_t statement);
  Chain listed_chain(std::uint32_t statement);
  const Chain& chain(std::uint32_t statement, std::uint32_t call);
  std::string text_at(const Point& point);

  const Binary& binary_;
  const Blocks& blocks_;
  ptx::SourceTexts texts_;
  std::unordered_map<std::uint32_t, const ptx::Statement*> by_ptx_line_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Chain> chains_;
  std::map<Point, std::uint32_t> line_numbers_;
  std::map<Key, SiteId> site_numbers_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> site_order_;
};

}  // namespace warpcast::exec::machine
