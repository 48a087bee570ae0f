// Graphs, made by capture or node by node.
#include <algorithm>

#include "cli/cudart/runtime.hpp"

namespace warpcast::cudart {
namespace {

// A node's handle is its number in its graph, plus one.
using NodeHandle = std::uintptr_t;

std::size_t number_of(NodeHandle node, const Graph& graph) {
  require(node - 1 < graph.size());
  return node - 1;
}

Status add_node(NodeHandle* node, const void* handle, const NodeHandle* after, std::size_t count,
                const std::function<Work(Runtime&)>& make) {
  return serve([&](Runtime& runtime) {
    Graph& graph = runtime.graphs.at(handle, Status::invalid_value);
    require(node != nullptr && (after != nullptr || count == 0));
    GraphNode made{make(runtime)};
    for (const NodeHandle other : std::span(after, count)) made.after.insert(number_of(other, graph));
    graph.push_back(std::move(made));
    *node = graph.size();
  });
}

Work graph_work(Runtime& runtime, Graph graph) {
  return {Engine::none,
          [&runtime, graph = std::move(graph)](double start) { return runtime.timeline.run(graph, start); }};
}

Work node_work(Runtime& runtime, const KernelNode& node) {
  return kernel_work(runtime, node.function, {node.grid, node.block, node.shared_bytes}, node.arguments);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

WARPCAST_CUDA(cudaStreamBeginCapture, const void* stream) {
  return serve([&](Runtime& runtime) { runtime.timeline.begin_capture(runtime.timeline.stream(stream)); });
}

WARPCAST_CUDA(cudaStreamEndCapture, const void* stream, Graph** graph) {
  return serve([&](Runtime& runtime) {
    give(graph, nullptr);
    *graph = runtime.graphs.add(runtime.timeline.end_capture(runtime.timeline.stream(stream)));
  });
}

WARPCAST_CUDA(cudaStreamGetCaptureInfo, const void* stream, int* state, std::uint64_t* id, Graph** graph,
              const void* nodes, const void* edges, const void* count) {
  return serve([&](Runtime& runtime) {
    enum : std::uint8_t { none, active, spoilt };
    const Mark& end = runtime.timeline.stream(stream).end;
    give(state, !end.captured() ? none : end.capture->spoilt ? spoilt : active);
    if (!end.captured()) return;
    if (graph != nullptr || nodes != nullptr || edges != nullptr || count != nullptr)
      stop_for_lack("a graph while it is being captured");
    if (id != nullptr) *id = end.capture->id;
  });
}

WARPCAST_CUDA(cudaStreamIsCapturing, const void* stream, int* state) {
  return cudaStreamGetCaptureInfo(stream, state, nullptr, nullptr, nullptr, nullptr, nullptr);
}

WARPCAST_CUDA(cudaThreadExchangeStreamCaptureMode, int* mode) {
  thread_local int own = 0;
  return serve([&](Runtime&) { give(mode, std::exchange(own, given(mode))); });
}

WARPCAST_CUDA(cudaGraphCreate, Graph** graph) {
  return serve([&](Runtime& runtime) { give(graph, runtime.graphs.add({})); });
}

WARPCAST_CUDA(cudaGraphClone, Graph** clone, const void* graph) {
  return serve(
      [&](Runtime& runtime) { give(clone, runtime.graphs.add(runtime.graphs.at(graph, Status::invalid_value))); });
}

WARPCAST_CUDA(cudaGraphDestroy, const void* graph) {
  return serve([&](Runtime& runtime) { runtime.graphs.remove(graph); });
}

WARPCAST_CUDA(cudaGraphGetNodes, const void* graph, NodeHandle* nodes, std::size_t* count) {
  return serve([&](Runtime& runtime) {
    const std::size_t size = runtime.graphs.at(graph, Status::invalid_value).size(),
                      room = nodes != nullptr ? given(count) : 0;
    for (std::size_t n = 0; n < room; ++n) nodes[n] = n < size ? n + 1 : 0;
    give(count, nodes != nullptr ? std::min(size, room) : size);
  });
}

WARPCAST_CUDA(cudaGraphAddKernelNode, NodeHandle* node, const void* graph, const NodeHandle* after, std::size_t count,
              const KernelNode* kernel) {
  return add_node(node, graph, after, count, [&](Runtime& runtime) { return node_work(runtime, given(kernel)); });
}

WARPCAST_CUDA(cudaGraphAddMemcpyNode, NodeHandle* node, const void* graph, const NodeHandle* after, std::size_t count,
              const CopyDescription* copy) {
  return add_node(node, graph, after, count, [&](Runtime& runtime) { return copy_work(runtime, given(copy)); });
}

WARPCAST_CUDA(cudaGraphAddMemcpyNode1D, NodeHandle* node, const void* graph, const NodeHandle* after, std::size_t count,
              void* to, const void* from, std::size_t bytes, Direction direction) {
  const CopyDescription copy = linear_copy(to, from, bytes, direction);
  return cudaGraphAddMemcpyNode(node, graph, after, count, &copy);
}

WARPCAST_CUDA(cudaGraphAddMemsetNode, NodeHandle* node, const void* graph, const NodeHandle* after, std::size_t count,
              const FillDescription* fill) {
  return add_node(node, graph, after, count, [&](Runtime& runtime) { return fill_work(runtime, given(fill)); });
}

WARPCAST_CUDA(cudaGraphAddHostNode, NodeHandle* node, const void* graph, const NodeHandle* after, std::size_t count,
              const HostNode* call) {
  return add_node(node, graph, after, count, [&](Runtime& runtime) { return host_work(runtime, given(call)); });
}

WARPCAST_CUDA(cudaGraphAddChildGraphNode, NodeHandle* node, const void* graph, const NodeHandle* after,
              std::size_t count, const void* child) {
  return add_node(node, graph, after, count, [&](Runtime& runtime) {
    return graph_work(runtime, runtime.graphs.at(child, Status::invalid_value));
  });
}

WARPCAST_CUDA(cudaGraphAddEmptyNode, NodeHandle* node, const void* graph, const NodeHandle* after, std::size_t count) {
  return add_node(node, graph, after, count, [](Runtime&) { return Work{}; });
}

WARPCAST_CUDA(cudaGraphAddDependencies, const void* handle, const NodeHandle* from, const NodeHandle* to,
              const void* /*edges*/, std::size_t count) {
  return serve([&](Runtime& runtime) {
    Graph& graph = runtime.graphs.at(handle, Status::invalid_value);
    for (std::size_t n = 0; n < count; ++n) graph[number_of(to[n], graph)].after.insert(number_of(from[n], graph));
  });
}

WARPCAST_CUDA(cudaGraphInstantiate, Graph** executable, const void* graph) {
  return serve([&](Runtime& runtime) {
    give(executable, runtime.executables.add(runtime.graphs.at(graph, Status::invalid_value)));
  });
}

WARPCAST_CUDA(cudaGraphInstantiateWithFlags, Graph** executable, const void* graph) {
  return cudaGraphInstantiate(executable, graph);
}

WARPCAST_CUDA(cudaGraphExecKernelNodeSetParams, const void* executable, NodeHandle node, const KernelNode* kernel) {
  return serve([&](Runtime& runtime) {
    Graph& graph = runtime.executables.at(executable, Status::invalid_value);
    graph[number_of(node, graph)].work = node_work(runtime, given(kernel));
  });
}

WARPCAST_CUDA(cudaGraphExecUpdate, const void* executable, const void* graph, int* outcome) {
  return serve([&](Runtime& runtime) {
    constexpr int topology_changed = 2;
    Graph& own = runtime.executables.at(executable, Status::invalid_value);
    const Graph& other = runtime.graphs.at(graph, Status::invalid_value);
    const bool alike = std::ranges::equal(own, other, {}, &GraphNode::after, &GraphNode::after);
    give(outcome, alike ? 0 : topology_changed);
    require(alike, Status::update_failure);
    own = other;
  });
}

WARPCAST_CUDA(cudaGraphUpload, const void* executable) {
  return serve([&](Runtime& runtime) { std::ignore = runtime.executables.at(executable, Status::invalid_value); });
}

WARPCAST_CUDA(cudaGraphLaunch, const void* executable, const void* stream) {
  return serve([&](Runtime& runtime) {
    runtime.submit(stream, graph_work(runtime, runtime.executables.at(executable, Status::invalid_value)));
  });
}

WARPCAST_CUDA(cudaGraphExecDestroy, const void* executable) {
  return serve([&](Runtime& runtime) { runtime.executables.remove(executable); });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
