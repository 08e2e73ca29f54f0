//===- PlaceReductions.cpp - Where a partial sum is finished --------------===//
//
// A partial sum arises in a split reduction, may flow through linear ops, and
// must be finished before it reaches any other. Finishing it at a tensor costs
// that tensor's bytes. So the cheapest set of places is a minimum cut between
// where sums arise and where they are needed, and each grid axis has its own.
//
//===----------------------------------------------------------------------===//

#include "ReshardPlan.h"
#include "ShardingGraph.h"

#include <limits>

using namespace mlir;
using namespace mlir::tok;

constexpr double kUncuttable = std::numeric_limits<double>::infinity();

namespace {
class FlowNetwork {
public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;

  int addVertex() {
    edgesFrom.emplace_back();
    return edgesFrom.size() - 1;
  }

  void addEdge(int from, int to, double capacity = kUncuttable) {
    edgesFrom[from].push_back(edges.size());
    edges.push_back({to, capacity});
    edgesFrom[to].push_back(edges.size());
    edges.push_back({from, 0});
  }

  /// Finds, of the minimum cuts, the one nearest the source (Edmonds-Karp).
  void cut() {
    while (findPath()) {
      SmallVector<int> path;
      double flow = kUncuttable;
      for (int at = kSink; at != kSource; at = edges[path.back() ^ 1].to) {
        path.push_back(reachedBy[at]);
        flow = std::min(flow, edges[path.back()].capacity);
      }
      for (int edge : path) {
        edges[edge].capacity -= flow;
        edges[edge ^ 1].capacity += flow;
      }
    }
  }

  bool isBeforeCut(int vertex) const { return reachedBy[vertex] != kNoEdge; }

private:
  static constexpr int kNoEdge = -1;

  bool findPath() {
    reachedBy.assign(edgesFrom.size(), kNoEdge);
    SmallVector<int> queue = {kSource};
    for (size_t next = 0; next < queue.size(); ++next) {
      for (int edge : edgesFrom[queue[next]]) {
        auto [to, capacity] = edges[edge];
        if (capacity <= 0 || to == kSource || reachedBy[to] != kNoEdge)
          continue;
        reachedBy[to] = edge;
        if (to == kSink)
          return true;
        queue.push_back(to);
      }
    }
    return false;
  }

  struct Edge {
    int to;
    double capacity;
  };
  /// Edge i ^ 1 is the reverse of edge i.
  std::vector<Edge> edges;
  std::vector<SmallVector<int, 4>> edgesFrom{2};
  std::vector<int> reachedBy;
};
} // namespace

/// Whether `node` can take its operand `index` as a sum owed over `axis`.
static bool acceptsPartial(const Node &node, const Assignment &assignment,
                           unsigned index, int16_t axis) {
  if (contains(assignment.reduced, axis))
    return llvm::is_contained(node.rule.accumulators, index);
  auto isSplit = [&](Slot *slot) {
    return slot && contains(slot->layout.getSplitAxes(), axis);
  };
  return llvm::is_contained(node.rule.addends, index) &&
         llvm::none_of(node.operands, isSplit) &&
         areSummable(llvm::to_vector_of<TensorState *>(node.results));
}

static void placeOverAxis(ShardingGraph &graph,
                          ArrayRef<Assignment> assignments, int16_t axis) {
  // A tensor is an edge, from where it is made to where it is used.
  struct Ends {
    int made;
    int used;
  };
  FlowNetwork network;
  DenseMap<Slot *, Ends> ends;
  for (Slot &slot : graph.getSlots()) {
    auto [made, used] =
        ends[&slot] = {network.addVertex(), network.addVertex()};
    if (contains(slot.layout.partial, axis))
      network.addEdge(FlowNetwork::kSource, made);
    else if (slot.isFixed || contains(slot.layout.getSplitAxes(), axis))
      network.addEdge(used, FlowNetwork::kSink);
    double bytes = estimateBytes(graph.getGrid(), slot.type, slot.layout);
    // A reduce-scatter takes in all the shards that it hands out.
    if (contains(slot.layout.getSplitAxes(), axis))
      bytes *= graph.getGrid().shape[axis];
    // Every path has to have a finite capacity, however large the tensor.
    network.addEdge(made, used,
                    std::min((bytes + kLatencyBytes) * slot.repeats, 1e30));
  }

  for (auto [node, assignment] : llvm::zip(graph.getNodes(), assignments)) {
    if (contains(assignment.reduced, axis))
      for (Slot *result : node.results)
        network.addEdge(FlowNetwork::kSource, ends[result].made);
    for (auto [index, operand] : llvm::enumerate(node.operands)) {
      if (!operand)
        continue;
      if (!acceptsPartial(node, assignment, index, axis)) {
        network.addEdge(ends[operand].used, FlowNetwork::kSink);
        continue;
      }
      for (Slot *result : node.results)
        network.addEdge(ends[operand].used, ends[result].made);
    }
  }

  network.cut();
  for (Slot &slot : graph.getSlots())
    if (network.isBeforeCut(ends[&slot].used))
      slot.layout.partial |= toSet(axis);
}

void tok::placeReductions(ShardingGraph &graph) {
  const Grid &grid = graph.getGrid();
  SmallVector<Assignment, 0> assignments;
  for (const Node &node : graph.getNodes())
    assignments.push_back(node.assign(grid));
  for (auto [axis, size] : llvm::enumerate(grid.shape))
    if (size > 1)
      placeOverAxis(graph, assignments, axis);
}
