#include "cli/cudart/timeline.hpp"

#include <algorithm>

namespace warpcast::cudart {

Stream& Timeline::stream(const void* handle) {
  constexpr std::uintptr_t legacy = 1, per_thread = 2;
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number <= legacy) return legacy_;
  if (number != per_thread) return streams.at(handle);
  thread_local Stream own;
  return own;
}

double Timeline::run(const Work& work, double earliest) {
  double& free_at = free_at_[static_cast<int>(work.engine)];
  const double start = work.engine == Engine::none ? earliest : std::max(earliest, free_at);
  const double end = start + work.run(start);
  free_at = end;
  end_ = std::max(end_, end);
  return end;
}

// The default stream and the blocking ones wait for each other.
void Timeline::submit(Stream& stream, Work work) {
  Mark& end = stream.end;
  if (end.captured()) {
    require(!end.capture->spoilt, Status::capture_invalidated);
    Graph& graph = end.capture->graph;
    graph.push_back({std::move(work), std::exchange(end.nodes, {graph.size()})});
    return;
  }
  const bool blocks = (stream.flags & Stream::non_blocking) == 0;
  const double others = &stream == &legacy_ ? blocking_end_ : blocks ? legacy_.end.time : 0;
  end.time = run(work, std::max({host_, end.time, others}));
  if (blocks) blocking_end_ = std::max(blocking_end_, end.time);
}

double Timeline::run(const Graph& graph, double start) {
  std::vector<std::optional<double>> ends(graph.size());
  double last = start;
  for (bool moved = true; std::exchange(moved, false);) {
    for (std::size_t n = 0; n < graph.size(); ++n) {
      if (ends[n] || !std::ranges::all_of(graph[n].after, [&](std::size_t other) { return ends[other].has_value(); }))
        continue;
      double earliest = start;
      for (const std::size_t other : graph[n].after) earliest = std::max(earliest, ends[other].value_or(start));
      last = std::max(last, ends[n].emplace(run(graph[n].work, earliest)));
      moved = true;
    }
  }
  require(std::ranges::all_of(ends, [](const auto& end) { return end.has_value(); }));  // else it has a ring
  return last - start;
}

void Timeline::follow(Stream& stream, const Mark& mark) {
  Mark& end = stream.end;
  if (!mark.captured()) {
    end.time = std::max(end.time, mark.time);
    return;
  }
  require(!end.captured() || end.capture == mark.capture, Status::capture_merge);
  if (!end.captured()) end = {end.time, mark.capture};
  end.nodes.insert(mark.nodes.begin(), mark.nodes.end());
}

void Timeline::wait_for(const Mark& mark) {
  if (mark.captured()) mark.capture->spoilt = true;
  require(!mark.captured(), Status::capture_unsupported);
  host_ = std::max(host_, &mark == &legacy_.end ? blocking_end_ : mark.time);
}

void Timeline::wait_for_all() {
  for (const auto& [handle, stream] : streams) wait_for(stream->end);
  host_ = std::max(host_, end_);
}

void Timeline::begin_capture(Stream& stream) {
  require(!stream.end.captured(), Status::illegal_state);
  stream.end = {stream.end.time, std::make_shared<Capture>(Capture{{}, &stream, ++captures_})};
}

Graph Timeline::end_capture(Stream& stream) {
  require(stream.end.captured(), Status::illegal_state);
  Capture& capture = *stream.end.capture;
  require(capture.origin == &stream, Status::capture_unmatched);
  capture.open = false;
  require(!capture.spoilt, Status::capture_invalidated);
  std::set<std::size_t> joined = stream.end.nodes;
  for (const GraphNode& node : capture.graph) joined.insert(node.after.begin(), node.after.end());
  require(joined.size() == capture.graph.size(), Status::capture_unjoined);
  return std::move(capture.graph);
}

}  // namespace warpcast::cudart
