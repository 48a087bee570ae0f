// The one file that includes Boost.Graph, which is slow to compile.
#define BOOST_ALLOW_DEPRECATED_HEADERS
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dominator_tree.hpp>

#include "traces/kernel/control_flow.hpp"

namespace warpcast::kernel {

std::vector<BlockId> immediate_dominators(const Successors& successors, BlockId root) {
  using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS>;
  // Boost's algorithm misreads edges from vertices that the root does not reach, so only the others are given.
  std::vector<std::uint32_t> reached{root}, vertex(successors.size(), no_index);
  vertex[root] = 0;
  Graph graph(1);
  for (std::size_t n = 0; n < reached.size(); ++n) {
    for (const std::uint32_t target : successors[reached[n]]) {
      if (vertex[target] == no_index) {
        vertex[target] = static_cast<std::uint32_t>(reached.size());
        reached.push_back(target);
      }
      boost::add_edge(n, vertex[target], graph);
    }
  }
  std::vector<Graph::vertex_descriptor> tree(reached.size(), Graph::null_vertex());
  boost::lengauer_tarjan_dominator_tree(
      graph, 0, boost::make_iterator_property_map(tree.begin(), boost::get(boost::vertex_index, graph)));
  std::vector<std::uint32_t> parents(successors.size(), no_index);
  for (std::size_t n = 1; n < reached.size(); ++n) parents[reached[n]] = reached[tree[n]];
  return parents;
}

}  // namespace warpcast::kernel
