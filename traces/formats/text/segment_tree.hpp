// Finds the runs of instructions that warps repeat, and makes each a Segment once.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "traces/formats/text/operation.hpp"

namespace warpcast {

// A node is a run so far: the path to it from the root.
class SegmentTree {
 public:
  using Node = std::uint32_t;
  static constexpr Node root = 0;

  SegmentTree(const std::vector<Operation>& operations, Program& program)
      : operations_(operations), program_(program) {}

  // What followed this run last time.
  [[nodiscard]] OperationId expected(Node run) const { return runs_[run].next_operation; }

  // The run with one more operation; or, if that is a first(), the start of another.
  [[nodiscard]] Node after(Node run, OperationId operation) {
    return runs_[run].next_operation == operation ? runs_[run].next : find_next(run, operation);
  }
  [[nodiscard]] bool first(Node run) const { return runs_[run].length == 1; }

  void append_segments(Node run, std::vector<SegmentId>& segments);

 private:
  static constexpr SegmentId no_segment = UINT32_MAX;

  struct Run {
    OperationId next_operation = no_operation;
    Node next = root;
    std::uint32_t length = 0;
    OperationId operation = no_operation;
    Node parent = root;
    SegmentId segment = no_segment;
  };

  [[nodiscard]] Node find_next(Node run, OperationId operation);
  [[nodiscard]] Node child(Node parent, OperationId operation);
  [[nodiscard]] bool crowded() const;

  const std::vector<Operation>& operations_;
  Program& program_;
  std::vector<Run> runs_{1};
  std::unordered_map<std::uint64_t, Node> children_;
  std::size_t instructions_ = 0;
};

}  // namespace warpcast
