#include "sim/rules/route.hpp"

namespace warpcast {
namespace {

using Cache = Route::Cache;

Cache l1_if(bool wanted, const GpuModel& gpu) { return wanted && gpu.l1.size != 0 ? Cache::l1 : Cache::none; }
Cache texture_cache(const GpuModel& gpu) { return gpu.texture.size != 0 ? Cache::texture : l1_if(true, gpu); }

Route::Keep keep_of(CacheHint hint) {
  if (hint == CacheHint::streaming) return Route::Keep::evict_first;
  return hint == CacheHint::no_allocate ? Route::Keep::never : Route::Keep::normal;
}

bool l1_holds_global(CacheHint hint, const GpuModel& gpu) {
  const L1Use use = gpu.coalescer.rule == Coalescing::segments && gpu.paths.global_in_l1 == L1Use::always
                        ? L1Use::on_request
                        : gpu.paths.global_in_l1;
  return use == L1Use::always ||
         (use == L1Use::on_request && (hint == CacheHint::all_levels || hint == CacheHint::keep));
}

}  // namespace

Route route_of(Space space, Op op, const Instruction& instruction, const GpuModel& gpu) {
  const PathSpec& paths = gpu.paths;
  const CacheHint hint = instruction.hint;
  const bool has_l2 = gpu.l2.size != 0;
  const bool read_only =
      space == Space::global && op == Op::load && (instruction.non_coherent || hint == CacheHint::read_only);
  const bool as_texture = space == Space::texture || (space == Space::surface && paths.surfaces_as_texture) ||
                          (read_only && paths.read_only_as_texture);

  Route route{Cache::none, keep_of(hint), as_texture || paths.loads_in_texture_unit,
              has_l2 && (as_texture || paths.global_in_l2)};
  if (op == Op::atomic || hint == CacheHint::l2_only) return route;
  if (as_texture) {
    // A texture cache of its own is never written.
    route.cache = op == Op::store && gpu.texture.size != 0 ? Cache::none : texture_cache(gpu);
  } else {
    route.cache = l1_if(space == Space::local ? paths.local_in_l1 : l1_holds_global(hint, gpu), gpu);
  }
  return route;
}

}  // namespace warpcast
