#include "sim/sweep.hpp"

#include "sim/sweep/merge.hpp"
#include "sim/sweep/runner.hpp"
#include "sim/sweep/values.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

sweeps::SweepSpace space_of(const Input& input, const Request& request, const SweepOptions& options) {
  Activity activity(request.monitor, "listing points");
  const std::vector<std::string> gpus = request.gpus.each_name();
  sweeps::SweepSpace space(input, {request.input, gpus.front(), request.gpus.overrides, request.cache_for(input)});
  if (options.points)
    for (const std::string& note : space.add_listed_points(*options.points)) activity.announce(note);
  for (const SweepAxis& axis : options.axes) space.add_axis(axis.name, axis.values);
  if (gpus.size() > 1) space.add_axis("gpu", gpus);
  space.restrict_to(options.where, activity);
  return space;
}

}  // namespace

SweepAxis parse_axis(std::string_view name_and_values) {
  const std::size_t equals = name_and_values.find('=');
  if (equals == std::string_view::npos || equals == 0)
    throw InputError({}, text_of("'{}' is no value for --axis", name_and_values), "write NAME=1,2,4 or NAME=1..9:2");
  const std::string name(trimmed(name_and_values.substr(0, equals)));
  return {name, sweeps::axis_values(name, name_and_values.substr(equals + 1))};
}

Sweep run_sweep(const Input& input, const Request& request, const SweepOptions& options) {
  if (options.shard.index == 0 || options.shard.index > options.shard.count)
    throw InputError({}, text_of("there is no shard {}/{}", options.shard.index, options.shard.count), "count from 1");
  return sweeps::SweepRunner(input, space_of(input, request, options), request, options).run();
}

std::uint64_t count_points(const Input& input, const Request& request, const SweepOptions& options) {
  return space_of(input, request, options).size();
}

Sweep merge_sweeps(std::vector<SweepPart> shards) { return sweeps::merge_shards(std::move(shards)); }

}  // namespace warpcast
