#include "traces/formats/text/segment_tree.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t most_segment_length = 128;
constexpr std::size_t most_program_instructions = 300'000;

}  // namespace

// Warps that diverge at random make ever new runs. Past a bound those are cut into single instructions.
bool SegmentTree::crowded() const { return runs_.size() + instructions_ > 2 * most_program_instructions; }

SegmentTree::Node SegmentTree::child(Node parent, OperationId operation) {
  const auto [entry, added] =
      children_.try_emplace(std::uint64_t{parent} << 32 | operation, static_cast<Node>(runs_.size()));
  if (added) runs_.push_back({.length = runs_[parent].length + 1, .operation = operation, .parent = parent});
  return entry->second;
}

SegmentTree::Node SegmentTree::find_next(Node run, OperationId operation) {
  const bool goes_on = run != root && runs_[run].length < most_segment_length &&
                       !operations_[runs_[run].operation].ends_segment &&
                       (!crowded() || children_.contains(std::uint64_t{run} << 32 | operation));
  const Node next = child(goes_on ? run : root, operation);
  runs_[run].next_operation = operation;
  runs_[run].next = next;
  return next;
}

void SegmentTree::append_segments(Node run, std::vector<SegmentId>& segments) {
  if (run == root) return;
  if (runs_[run].segment == no_segment) {
    if (crowded() && !first(run)) {
      append_segments(runs_[run].parent, segments);
      append_segments(child(root, runs_[run].operation), segments);
      return;
    }
    runs_[run].segment = static_cast<SegmentId>(program_.segments.size());
    Segment& segment = program_.segments.emplace_back();
    segment.input_instructions = runs_[run].length;
    segment.instructions.resize(runs_[run].length);
    for (Node at = run; at != root; at = runs_[at].parent)
      segment.instructions[runs_[at].length - 1] = operations_[runs_[at].operation].instruction;
    instructions_ += runs_[run].length;
  }
  segments.push_back(runs_[run].segment);
}

}  // namespace warpcast
