#include "traces/exec/run/instance.hpp"

#include "traces/exec/run/block.hpp"

namespace warpcast::exec {
namespace {

void find_line(Context& context, Slot slot) {
  Value& value = context.at(slot);
  Lanes<std::int64_t> values;
  for (unsigned n = 0; n < warp_size; ++n)
    values[n] = slot.wide() ? static_cast<std::int64_t>(value.lanes<Wide>()[n])
                            : static_cast<std::int32_t>(value.lanes<Word>()[n]);
  const std::optional<Line> line = context.patterns->line_through(values);
  if (!line) return;
  const Wide mask = low_bits(slot.wide() ? 64 : 32);
  value.line = {line->base & mask, line->stride & mask, line->pattern, line->span};
  value.form = Value::both;
}

// Leaves each result in both forms where it has them, so that no thread ever writes to it again.
void compute_fixed(const std::vector<MicroOp>& ops, Context& context) {
  for (const MicroOp& op : ops) {
    op.run(op, context);
    if (op.out.width() == Width::predicate) continue;
    static_cast<void>(context.lanes(op.out));
    if (context.at(op.out).form == Value::lanes_only) find_line(context, op.out);
  }
}

std::size_t thread_number() {
  static std::atomic<std::size_t> threads = 0;
  thread_local const std::size_t own = threads++;
  return own;
}

}  // namespace

BlockPool::BlockPool() = default;
BlockPool::~BlockPool() = default;

std::unique_ptr<Block> BlockPool::take() {
  for (std::size_t i = 0; i < shelves_.size(); ++i) {
    Shelf& shelf = shelves_[(thread_number() + i) % shelves_.size()];
    const std::lock_guard lock(shelf.mutex);
    if (shelf.blocks.empty()) continue;
    std::unique_ptr<Block> block = std::move(shelf.blocks.back());
    shelf.blocks.pop_back();
    return block;
  }
  return std::make_unique<Block>();
}

void BlockPool::give_back(std::unique_ptr<Block> block) {
  block->stop();
  Shelf& shelf = shelves_[thread_number() % shelves_.size()];
  const std::lock_guard lock(shelf.mutex);
  shelf.blocks.push_back(std::move(block));
}

Instance::Instance(const Code& own_code, LaunchState& own_state, BlockPool& own_pool, Isa isa)
    : code(own_code),
      state(own_state),
      pool(own_pool),
      warps(state.info->warps_per_block()),
      loops_(lane_loops(isa)),
      launch_bytes_(code.bank_bytes[launch_bank]) {
  storage_.reserve(launch_bytes_ + std::size_t{warps} * code.bank_bytes[thread_bank]);
  fixed_ = storage_.data();
  Context context;
  prepare(context);
  WarpState warp;
  context.warp = &warp;
  compute_fixed(code.hoisted[launch_bank], context);
  for (; warp.number < warps; ++warp.number) {
    context.banks[thread_bank] = thread_bank_of(warp.number);
    compute_fixed(code.hoisted[thread_bank], context);
  }
}

void Instance::prepare(Context& context) const {
  // A warp is only ever suspended between basic blocks, so one scratch bank serves all that a host thread runs.
  thread_local BankStorage scratch;
  scratch.reserve(code.bank_bytes[scratch_bank]);
  context.banks[scratch_bank] = scratch.data();
  context.banks[launch_bank] = fixed_;
  context.launch = &state;
  context.patterns = &pool.patterns;
  context.loops = loops_;
}

}  // namespace warpcast::exec
