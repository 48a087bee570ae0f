#include <algorithm>

#include "traces/exec/run/block.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {

class WarpRun {
 public:
  WarpRun(Block& block, Warp& warp, Context& context, bool stalled)
      : block_(block),
        warp_(warp),
        paths_(warp.paths),
        context_(context),
        trace_(*context.trace),
        blocks_(block.instance_->code.blocks.data()),
        room_(static_cast<std::int64_t>(chunk_events - trace_.segments.size() - trace_.accesses.size())),
        attention_(warp.watch ? 0xFF : 0xFF & ~CodeBlock::watched),
        overtake_(stalled) {}

  bool run() {
    const std::size_t before = trace_.segments.size();
    warp_.stalled = 0;
    while (warp_.status == Status::ready) {
      if (!paths_.tidy())
        block_.finish(warp_, context_);
      else if (room_ <= 0)
        break;
      else if ((paths_.top().lanes & blocked()) == 0)
        run_path();
      else if (!unblock())
        break;
    }
    const LaunchState& launch = *context_.launch;
    if (warp_.instructions > launch.limits.warp_instructions && !warp_.watch) [[unlikely]]
      warp_.watch = std::make_unique<LoopWatch>(*launch.outline, launch.limits);
    return trace_.segments.size() != before || warp_.status >= Status::at_barrier;
  }

 private:
  using Status = Warp::Status;

  // The start of the current turn of a spin-wait.
  struct Checkpoint {
    std::uint32_t block = none;
    LaneMask lanes = 0;
    std::size_t segments = 0, accesses = 0, words = 0, waits = 0;
    Word signals = 0;
    std::uint64_t instructions = 0;
    std::int64_t room = 0;
  };

  // After this many polls by some lanes while others wait, the others may be what they are polling for.
  static constexpr std::uint32_t most_divergent_polls = 512;

  [[nodiscard]] LaneMask blocked() const {
    return warp_.gathering | warp_.arrived | warp_.stalled | warp_.meetings.waiting();
  }

  [[gnu::noinline]] bool unblock() {
    if (warp_.meetings.settle(paths_.alive(), context_) != 0) return true;
    if (paths_.pick(blocked(), /*overtake=*/false)) return true;
    if ((warp_.stalled == 0 || overtake_) && paths_.pick(blocked(), /*overtake=*/true)) return true;
    if (warp_.stalled != 0) return false;
    // From here on, the lanes that some wait for are themselves waiting elsewhere.
    if (warp_.gathering == 0) {
      if (warp_.meetings.settle(/*expected=*/0, context_) == 0) arrive();
      return true;
    }
    paths_.pick(~warp_.gathering, /*overtake=*/false);
    warp_.gathering &= ~paths_.top().lanes;
    released_ = true;
    return true;
  }

  WARPCAST_INLINE void run_path() {
    Paths::Path& path = paths_.top();
    const std::uint32_t join = path.join;
    context_.active = path.lanes;
    context_.parked = paths_.alive() & ~path.lanes;
    context_.set_mask(path.lanes);
    const std::uint8_t attention =
        attention_ & (context_.parked == 0 ? ~(CodeBlock::needs_whole_warp | CodeBlock::awaited) : 0xFF);
    std::uint32_t at = path.block;
    do {
      const CodeBlock& block = blocks_[at];
      if ((block.flags & attention) != 0) [[unlikely]] {
        path.block = at;
        return run_with_care(block);
      }
      if (!run_block(block, at)) return;
    } while (at != join && at != none && room_ > 0);
    path.block = at;
  }

  // Returns true if all the lanes go on together, at `at`. Otherwise the paths say where they are.
  template <bool Watched = false>
  WARPCAST_INLINE bool run_block(const CodeBlock& block, std::uint32_t& at) {
    Context& context = context_;
    trace_.segments.push_back(at);
    warp_.instructions += block.instructions;
    room_ -= block.events;
    const MicroOp* const end = block.end;
    for (const MicroOp* op = block.first; op != end; ++op) {
      if (Watched && op->tests_loop) warp_.watch->observe(*op, context);
      op->run(*op, context);
    }
    at = block.next;
    if (block.ending == Ending::jump) return true;
    const LaneMask passing = context.passing(*end);
    if (block.ending >= Ending::barrier)
      return block.ending == Ending::barrier ? reach_barrier(block, passing) : reach_exchange(block);
    if (passing == 0) return true;
    if (block.ending == Ending::table) return branch_by_table(block, passing);
    if (passing == context.active) {
      at = block.taken;
      return true;
    }
    const std::uint32_t join = split(block);
    paths_.send(passing, block.taken, join);
    paths_.send(context.active & ~passing, block.next, join);
    return false;
  }

  [[nodiscard]] SegmentId split_segment() const {
    return static_cast<SegmentId>(context_.launch->outline->blocks.size());
  }

  std::uint32_t split(const CodeBlock& block) {
    if ((block.flags & CodeBlock::spins) == 0) trace_.segments.push_back(split_segment());
    return paths_.split(block.early_joins, block.reconverge);
  }

  [[gnu::noinline]] bool branch_by_table(const CodeBlock& block, LaneMask passing) {
    const Word* indices = context_.lanes<Word>(block.end->in[0]);
    Lanes<std::uint32_t> targets;
    targets.fill(block.next);
    for_lanes(passing, [&](unsigned n) {
      if (indices[n] >= block.table->size())
        context_.fault(block.end->statement, n,
                       text_of("branches to entry {} of a table of {}", indices[n], block.table->size()),
                       "check the index");
      targets[n] = (*block.table)[indices[n]];
    });
    std::optional<std::uint32_t> join;
    for (LaneMask left = context_.active; left != 0;) {
      const std::uint32_t target = targets[std::countr_zero(left)];
      LaneMask alike = 0;
      for_lanes(left, [&](unsigned n) { alike |= targets[n] == target ? lane_bits[n] : 0; });
      left &= ~alike;
      if (alike == context_.active) {
        paths_.top().block = target;
        break;
      }
      if (!join) join = split(block);
      paths_.send(alike, target, *join);
    }
    return false;
  }

  // A warp arrives once, however many groups of its lanes come to the barrier; the first group's Access stands for it.
  bool reach_barrier(const CodeBlock& block, LaneMask passing) {
    const MicroOp& op = *block.end;
    const bool first = passing != 0 && warp_.arrived == 0;
    if (first) {
      const unsigned lane = std::countr_zero(passing);
      warp_.barrier = &op;
      warp_.barrier_number = static_cast<Word>(context_.read(op.in[0], lane));
      warp_.barrier_threads = static_cast<Word>(context_.read(op.in[1], lane));
      warp_.ayes = 0;
      if (warp_.barrier_number >= 16 || warp_.barrier_threads > 1024)
        context_.fault(op.statement, lane,
                       text_of("uses barrier {} for {} threads", warp_.barrier_number, warp_.barrier_threads),
                       "a block has barriers 0 to 15, for at most 1024 threads");
    }
    if (op.traced) {
      Access& access = trace_.accesses.emplace_back();
      if (first)
        access = {.base = warp_.barrier_number,
                  .stride = static_cast<std::int32_t>(warp_.barrier_threads),
                  .active = passing};
    }
    if (passing == 0) return true;
    paths_.top().block = block.next;
    warp_.ayes |= context_.predicate(op.in[2]) & passing;
    warp_.arrived |= context_.active;
    if (warp_.arrived == paths_.alive()) arrive();
    return false;
  }

  [[gnu::noinline]] bool reach_exchange(const CodeBlock& block) {
    warp_.meetings.arrive(*block.end, context_);
    const LaneMask freed = warp_.meetings.settle(paths_.alive(), context_);
    if (freed == context_.active) return true;
    paths_.top().block = block.next;
    if ((context_.active & ~freed) == 0) paths_.merge_top(freed);
    return false;
  }

  void arrive() { block_.arrive(warp_, warp_.barrier_number, warp_.barrier_threads, context_); }

  // Whether the lanes may run a block that the whole warp should run together.
  bool gathered() {
    if (std::exchange(released_, false)) return true;
    paths_.merge_top(warp_.gathering);
    const LaneMask lanes = paths_.top().lanes;
    warp_.gathering = lanes == paths_.alive() ? 0 : warp_.gathering | lanes;
    return false;
  }

  // Whether the lanes came round again having only polled. That turn is then struck from the trace.
  bool turn_failed(std::uint32_t at) {
    const auto spins = [&](SegmentId segment) {
      return segment != split_segment() && (blocks_[segment].flags & CodeBlock::spins) != 0;
    };
    const Checkpoint& start = checkpoint_;
    if (start.block != at || start.lanes != context_.active || start.signals != warp_.signals ||
        !std::all_of(trace_.segments.begin() + static_cast<std::ptrdiff_t>(start.segments), trace_.segments.end(),
                     spins)) {
      checkpoint_ = {at,
                     context_.active,
                     trace_.segments.size(),
                     trace_.accesses.size(),
                     trace_.words.size(),
                     trace_.waits.size(),
                     warp_.signals,
                     warp_.instructions,
                     room_};
      context_.poll = {.statement = context_.launch->outline->blocks[at].first};
      return false;
    }
    trace_.segments.resize(start.segments);
    trace_.accesses.resize(start.accesses);
    trace_.words.resize(start.words);
    ++context_.era;
    trace_.waits.resize(start.waits);
    warp_.instructions = start.instructions;
    room_ = start.room;
    checkpoint_.block = none;
    return true;
  }

  [[gnu::noinline]] void run_with_care(const CodeBlock& block) {
    std::uint32_t at = paths_.top().block;
    if ((block.flags & CodeBlock::awaited) != 0 && context_.parked != 0 && !released_ && paths_.break_out()) return;
    if ((block.flags & CodeBlock::needs_whole_warp) != 0 && context_.parked != 0 && !gathered()) return;
    if ((block.flags & CodeBlock::starts_turn) != 0 && turn_failed(at)) {
      warp_.stalled |= context_.active;
      warp_.last_poll = context_.poll.statement;
      warp_.last_mbarrier = context_.poll.mbarrier;
      // The lock that they wait for may be held by lanes of their own warp.
      overtake_ |= context_.poll.own_write;
      return;
    }
    if (warp_.watch && block.heads_loop &&
        !warp_.watch->turn(context_.launch->outline->blocks[at].loop, warp_.instructions))
      report_endless_loop(at);
    const bool together = warp_.watch ? run_block<true>(block, at) : run_block(block, at);
    if (together) paths_.top().block = at;
    // Other blocks get a turn after each piece of work is taken, and after each wait ends, so that all who wait
    // for one write see that write and not a later one.
    const bool wait_ended = (block.flags & CodeBlock::spins) != 0 && together &&
                            (at == none || (blocks_[at].flags & CodeBlock::spins) == 0);
    const bool rests =
        (block.flags & CodeBlock::takes_work) != 0 || (wait_ended && context_.poll.global && !context_.poll.acquired);
    if (rests && warp_.status == Status::ready) warp_.status = Status::resting;
    if ((block.flags & CodeBlock::polls) != 0 && context_.parked != 0 &&
        ++warp_.divergent_polls % most_divergent_polls == 0)
      paths_.pick(blocked() | context_.active, /*overtake=*/true);
  }

  // Names the branch that closes the loop.
  [[noreturn]] void report_endless_loop(std::uint32_t head) const {
    const kernel::Outline& outline = *context_.launch->outline;
    std::uint32_t last = head;
    for (std::uint32_t n = head; n < outline.blocks.size(); ++n)
      if (blocks_[n].next == head || blocks_[n].taken == head) last = n;
    context_.fault(
        std::max(outline.blocks[last].end, 1U) - 1, std::countr_zero(context_.active),
        text_of("is still running after {} instructions, in what looks like an endless loop: no counter nears its end",
                context_.launch->limits.warp_instructions),
        "check the loop's condition and the arguments, or raise --max-warp-instructions");
  }

  Block& block_;
  Warp& warp_;
  Paths& paths_;
  Context& context_;
  WarpTrace& trace_;
  const CodeBlock* blocks_;
  std::int64_t room_;
  std::uint8_t attention_;  // the flags that call for care
  bool overtake_, released_ = false;
  Checkpoint checkpoint_;
};

bool run_warp(Block& block, Warp& warp, Context& context, bool stalled) {
  return WarpRun(block, warp, context, stalled).run();
}

}  // namespace warpcast::exec
