#include "traces/exec/ops/audit.hpp"

#include <algorithm>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory.hpp"

namespace warpcast::exec {
namespace {

std::string place_of(const MicroOp& op, const Context& context) {
  return context.launch->outline->place_of(op.statement).text();
}

}  // namespace

void Audit::begin_launch(bool has_barriers) {
  owners_.clear();
  recent_page_ = 0;
  recent_ = nullptr;
  by_block_ = has_barriers;
}

void Audit::observe_global(const MicroOp& op, const Context& context, unsigned lane, Address address) {
  const Address page = address / sizeof(Owners);
  if (page != recent_page_ || (op.writes && recent_ == nullptr)) {
    const auto found = op.writes ? owners_.try_emplace(page).first : owners_.find(page);
    recent_page_ = page;
    recent_ = found == owners_.end() ? nullptr : &found->second;
  }
  if (recent_ == nullptr) return;
  const Wide who = (context.block->number - (by_block_ ? context.block->rank : 0)) * 1024 +
                   (by_block_ ? 0 : context.warp->number * warp_size + lane);
  const auto self = static_cast<std::uint8_t>(who % 251 + 1);
  std::uint8_t& owner = (*recent_)[address % sizeof(Owners)];
  if (owner != 0 && owner != self && caveats.order_dependent.empty()) {
    caveats.order_dependent = place_of(op, context) + (op.writes ? " overwrites" : " reads") + " a part of '" +
                              context.launch->memory->find(address)->name + "' that another thread wrote";
  }
  if (op.writes) owner = self;
}

void Audit::observe(const MicroOp& op, const Context& context) {
  unsigned unused = 0;
  for (unsigned n = 0; !op.writes && n + 1 < op.outputs && op.output(n).is_sink(); ++n) unused += op.bytes / op.outputs;
  for_lanes(context.located.active, [&](unsigned lane) {
    const Address address = context.located.generic(lane);
    const Area area = area_of(address);
    // Atomics do not race; the immediate is set for them.
    if (area == Area::global && op.immediate == 0 && caveats.order_dependent.empty())
      observe_global(op, context, lane, address);
    if ((area != Area::shared && area != Area::local) || !caveats.undefined.empty()) return;
    std::vector<bool>& written =
        area == Area::shared ? context.holder_of(address).shared_written : context.block->local_written;
    const Wide frame = area == Area::shared ? 0 : context.warp->number * warp_size + lane;
    const Wide at = frame * context.launch->area_bytes[static_cast<int>(area)] +
                    (address & (area == Area::shared ? rank_offset_mask : ~Word{0}));
    if ((!op.writes || op.immediate != 0) && !written[std::min<Wide>(at + unused, written.size() - 1)])
      caveats.undefined = place_of(op, context) + " reads " + (area == Area::shared ? "shared" : "local") +
                          " memory that nothing wrote";
    for (unsigned n = 0; op.writes && n < op.bytes; ++n) written[at + n] = true;
  });
}

void audit_access(const MicroOp& op, Context& context) { context.launch->audit->observe(op, context); }

}  // namespace warpcast::exec
