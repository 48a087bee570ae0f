#include "sim/sweep/merge.hpp"

#include <optional>
#include <set>
#include <utility>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sweeps {
namespace {

void require_all(const std::set<std::uint64_t>& found, std::uint64_t count) {
  constexpr std::size_t most_named = 10;
  std::vector<std::string> missing;
  for (std::uint64_t index = 1; index <= count && missing.size() < most_named; ++index)
    if (!found.contains(index)) missing.push_back(text_of("{}/{}", index, count));
  if (missing.empty()) return;
  throw InputError(
      {}, text_of("the shards lack {}{}", joined(missing), count - found.size() > most_named ? " and more" : ""),
      "run what is missing, and name every part");
}

}  // namespace

Sweep merge_shards(std::vector<SweepPart> parts) {
  std::optional<Sweep> whole;
  std::set<std::uint64_t> shards, points;
  for (SweepPart& shard : parts) {
    const std::string& file = shard.origin;
    Sweep part = std::move(shard.sweep);
    std::vector<SweepRow> rows = std::exchange(part.rows, {});
    if (!whole) whole = part;
    if (part.id != whole->id || part.axes != whole->axes || part.shard.count != whole->shard.count)
      throw InputError({file}, "this shard is of another sweep than the first",
                       "run every shard with the same input, options, number of shards and version of warpcast");
    if (!shards.insert(part.shard.index).second)
      throw InputError({file}, text_of("shard {}/{} is given twice", part.shard.index, part.shard.count),
                       "name it once");
    for (SweepRow& row : rows) {
      points.insert(row.point);
      whole->rows.push_back(std::move(row));
    }
  }
  if (!whole)
    throw InputError({}, "there is nothing to merge", "name the JSON file of each shard, or - for standard input");
  require_all(shards, whole->shard.count);
  if (points.size() != whole->points)
    throw InputError({}, text_of("the shards have rows for {} points of {}", points.size(), whole->points),
                     "merge them as they were written");
  whole->shard = {};
  whole->rank();
  return std::move(*whole);
}

}  // namespace warpcast::sweeps
