//===- ShardingGraph.h - Tensors and the rules between them -----*- C++ -*-===//
//
// What propagation works on. Loops, branches, calls and pins become identity
// nodes, so that the algorithms see nothing but rules.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_SHARDING_SHARDINGGRAPH_H
#define TOKIR_LIB_SHARDING_SHARDINGGRAPH_H

#include "Annotations.h"
#include "Assignment.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <deque>

namespace mlir::tok {

/// A value, or a function's result.
struct Slot : TensorState {
  /// A guess at how often the tensor is computed in one call.
  double repeats = 1;
  /// For each dimension, the axes that would make some user communicate.
  SmallVector<AxisSet> avoided;
};

struct Node {
  Assignment assign(const Grid &grid) const;

  ShardingRule rule;
  /// Null for a value that is not a ranked tensor.
  SmallVector<Slot *, 4> operands;
  SmallVector<Slot *, 2> results;
  /// Null for an identity node.
  Operation *op = nullptr;
};

/// The graph of all sharded functions on one grid.
class ShardingGraph {
public:
  ShardingGraph(const Grid &grid, ArrayRef<FunctionOpInterface> functions);

  /// Writes every layout into the IR.
  void annotate();

  const Grid &getGrid() const { return grid; }
  std::deque<Slot> &getSlots() { return slots; }
  const std::deque<Slot> &getSlots() const { return slots; }
  /// In program order.
  ArrayRef<Node> getNodes() const { return nodes; }

private:
  struct Signature {
    SmallVector<Slot *> arguments;
    SmallVector<Slot *> results;
    /// For each argument, what the calls pass.
    SmallVector<SmallVector<Slot *>> passed;
    bool isCalled = false;
  };

  Slot *addSlot(Type type, ShardingAttr annotation);
  Slot *getSlot(Value value);
  SmallVector<Slot *> getSlots(ValueRange values);
  Node *addJoin(ArrayRef<Slot *> sources, Slot *result);

  void addSignature(FunctionOpInterface function);
  void addBoundary(FunctionOpInterface function);
  void addBlock(Block &block);
  void addOp(Operation *op);
  void addLoop(scf::ForOp loop);
  void addLoop(scf::WhileOp loop);
  void addBranch(scf::IfOp branch);
  void addPin(shard::ShardOp pin);
  void addCall(Operation *call, Signature &callee);

  Grid grid;
  SmallVector<FunctionOpInterface> functions;
  DenseMap<StringAttr, Signature> signatures;
  std::deque<Slot> slots;
  DenseMap<Value, Slot *> slotOfValue;
  std::vector<Node> nodes;
  SmallVector<Operation *> ops;
};

/// Decides which tensors stay partial sums.
void placeReductions(ShardingGraph &graph);

/// Where a collapse would lose a split, and an expansion follows, rewrites the
/// linalg ops between them to work on the expanded tensors. Returns whether it
/// did, which outdates the graph.
bool undoCollapses(const ShardingGraph &graph);

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_SHARDINGGRAPH_H
