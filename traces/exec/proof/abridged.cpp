#include "traces/exec/proof/abridged.hpp"

namespace warpcast::exec {

void leap(const Stretch& stretch, std::uint64_t periods, Context& context) {
  for (const auto& [slot, size] : stretch.steps) {
    Value& value = context.at(slot);
    const Wide distance = size * periods;
    value.line.base = (value.line.base + distance) & low_bits(slot.wide() ? 64 : 32);
    for (unsigned lane = 0; value.form != Value::line_only && lane < warp_size; ++lane) {
      if (slot.wide())
        value.lanes<Wide>()[lane] += distance;
      else
        value.lanes<Word>()[lane] += static_cast<Word>(distance);
    }
  }
}

std::unique_ptr<Code> refilled(const Code& code,
                               const std::function<void(std::uint32_t block, std::vector<MicroOp>& ops)>& fill) {
  auto copy = std::make_unique<Code>(code);
  copy->ops.clear();
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  for (std::uint32_t n = 0; n < code.blocks.size(); ++n) {
    const std::size_t first = copy->ops.size();
    fill(n, copy->ops);
    spans.emplace_back(first, copy->ops.size());
    if (code.blocks[n].ending != Ending::jump) copy->ops.push_back(*code.blocks[n].end);
  }
  for (std::size_t n = 0; n < spans.size(); ++n) {
    copy->blocks[n].first = copy->ops.data() + spans[n].first;
    copy->blocks[n].end = copy->ops.data() + spans[n].second;
  }
  return copy;
}

AbridgedLaunch::AbridgedLaunch(const Instance& whole, const Counting& counting, std::vector<Stretch> stretches, Isa isa)
    : stretches_(std::move(stretches)),
      period_(counting.period),
      code_(counted(whole.code, counting)),
      instance_(*code_, whole.state, whole.pool, isa),
      schedule_(on_demand(instance_)) {}

// Each warp counts its turns in a register of its own, which starts as zero.
std::unique_ptr<Code> AbridgedLaunch::counted(const Code& code, const Counting& counting) const {
  MicroOp count = op_for(*this, count_turn);
  count.out = Slot(warp_bank, Width::predicate, code.bank_bytes[warp_bank]);
  std::unique_ptr<Code> copy = refilled(code, [&](std::uint32_t block, std::vector<MicroOp>& ops) {
    if (counting.heads[block]) ops.push_back(count);
    ops.insert(ops.end(), code.blocks[block].first, code.blocks[block].end);
  });
  copy->bank_bytes[warp_bank] += bytes_for(Width::predicate);
  copy->read_before_written.push_back(count.out);
  return copy;
}

void AbridgedLaunch::count_turn(const MicroOp& op, Context& context) {
  const auto& launch = owner_of<const AbridgedLaunch>(op);
  Wide& turn = context.at(op.out).line.base;
  for (const Stretch& stretch : launch.stretches_) {
    if (stretch.first_turn != turn) continue;
    leap(stretch, stretch.periods, context);
    turn += stretch.periods * launch.period_;
  }
  ++turn;
}

}  // namespace warpcast::exec
