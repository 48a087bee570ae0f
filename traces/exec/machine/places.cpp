#include "traces/exec/machine/places.hpp"

#include <algorithm>
#include <numeric>

#include "traces/ptx/imitate/sites.hpp"
#include "traces/ptx/parse/positions.hpp"
#include "traces/support/format.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::exec::machine {

Places::Places(const Binary& binary, const Blocks& blocks) : binary_(binary), blocks_(blocks), texts_(binary.module) {
  files = {binary.module.origin};
  for (const std::string& path : binary.module.files) files.emplace_back(ptx::base_name(path));
  const auto has_address = [](const ptx::Statement& statement) {
    return std::ranges::count(statement.operands, ptx::Operand::Form::address, &ptx::Operand::form) != 0;
  };
  for (const ptx::Function& function : binary.module.functions) {
    for (const ptx::Statement& statement : function.body) {
      const ptx::Statement*& known = by_ptx_line_[statement.line];
      if (known == nullptr || !has_address(*known)) known = &statement;
    }
  }
}

const ptx::Statement* Places::origin_of(std::uint32_t statement) const {
  const auto found = by_ptx_line_.find(binary_.listing.statements[statement].ptx_line);
  return found == by_ptx_line_.end() ? nullptr : found->second;
}

// Without the PTX there are no columns.
Places::Chain Places::listed_chain(std::uint32_t statement) {
  const sass::Listing& listing = binary_.listing;
  const std::vector<std::string>& known = binary_.module.files;
  const std::vector<sass::SourcePosition>& positions = listing.sources[listing.statements[statement].source];
  Chain result;
  ptx::Owner best = ptx::Owner::unknown;
  for (auto at = positions.rbegin(); at != positions.rend(); ++at) {
    const std::string& path = listing.files[at->file];
    if (at->line == 0 || ptx::owner_of(path) > best) continue;
    best = ptx::owner_of(path);
    auto file = static_cast<std::size_t>(1 + (std::ranges::find(known, path) - known.begin()));
    if (file > known.size()) {
      const auto others = files.begin() + static_cast<std::ptrdiff_t>(file);
      file = static_cast<std::size_t>(std::find(others, files.end(), ptx::base_name(path)) - files.begin());
      if (file == files.size()) files.emplace_back(ptx::base_name(path));
    }
    result.insert(result.begin(), {static_cast<std::uint32_t>(file), at->line});
  }
  return result;
}

Places::Chain Places::own_chain(std::uint32_t statement) {
  const ptx::Statement* origin = origin_of(statement);
  if (origin == nullptr) return listed_chain(statement);
  if (origin->position.line == 0) return {{0, origin->line, origin->column}};
  Chain result{{origin->position.file + 1, origin->position.line, origin->position.column}};
  for (ptx::SourcePosition at = origin->position; at.caller != 0 && result.size() <= max_nesting;) {
    at = binary_.module.inlined_at[at.caller - 1];
    result.push_back({at.file + 1, at.line});
  }
  return result;
}

// The compiler's own subroutines have no lines, so they take those of their calls. All depths of a recursion share the
// callers of the outermost.
const Places::Chain& Places::chain(std::uint32_t statement, std::uint32_t call) {
  const sass::Statement& own = binary_.listing.statements[statement];
  const auto [found, added] = chains_.try_emplace({own.ptx_line, own.source, call});
  Chain& result = found->second;
  if (!added) return result;
  result = own_chain(statement);
  while (call != no_index && result.size() <= max_nesting) {
    for (std::uint32_t n = call; n != no_index; n = blocks_.calls[n].outer)
      if (blocks_.calls[n].callee == blocks_.calls[call].callee) call = n;
    for (const Point& point : own_chain(blocks_.calls[call].statement))
      result.push_back({point.file, point.line, result.empty() ? point.column : 0});
    call = blocks_.calls[call].outer;
  }
  if (result.empty()) result.emplace_back();
  return result;
}

std::string Places::text_at(const Point& point) {
  return point.file == 0 ? texts_.of_ptx(point.line) : texts_.of_file(point.file - 1, point.line);
}

kernel::SourceLine Places::position(std::uint32_t statement, std::uint32_t call) {
  const Point& point = chain(statement, call)[0];
  return {point.file, point.line};
}

std::uint32_t Places::line(std::uint32_t statement, std::uint32_t call) {
  const Point& point = chain(statement, call)[0];
  if (point.line == 0) return no_line;
  const auto [found, added] = line_numbers_.try_emplace({point.file, point.line}, lines.size());
  if (added) lines.push_back({std::string(ptx::base_name(files[point.file])), point.line, text_at(point)});
  return found->second;
}

SiteId Places::site(std::uint32_t statement, std::uint32_t call, Space space, Op op) {
  Chain points = chain(statement, call);
  // With no line to tell accesses apart, their addresses do.
  if (points[0].line == 0) points[0].column = statement + 1;
  const auto [found, added] = site_numbers_.try_emplace({points, space, op}, sites.size());
  if (!added) return found->second;
  const Point& at = points[0];
  const sass::Statement& own = binary_.listing.statements[statement];
  Site& site =
      sites.emplace_back(Site{std::string(ptx::base_name(files[at.file])), at.line, at.column, space, op, text_at(at)});
  if (at.line == 0) site = {text_of("{}+{:#x}", site.file, own.encoding.address), 0, 0, space, op, own.text};
  for (const Point& caller : std::span(points).subspan(1))
    site.callers.push_back(text_of("{}:{}", ptx::base_name(files[caller.file]), caller.line));
  for (; call != no_index; call = blocks_.calls[call].outer) statement = blocks_.calls[call].statement;
  site_order_.emplace_back(binary_.listing.statements[statement].ptx_line, own.ptx_line);
  return found->second;
}

void Places::sort_sites() {
  std::vector<SiteId> order(sites.size()), rank(sites.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](SiteId id) { return site_order_[id]; });
  std::vector<Site> sorted;
  for (const SiteId id : order) {
    rank[id] = static_cast<SiteId>(sorted.size());
    sorted.push_back(std::move(sites[id]));
  }
  sites = std::move(sorted);
  std::ranges::sort(site_order_);
  for (auto& [key, id] : site_numbers_) id = rank[id];
}

}  // namespace warpcast::exec::machine
