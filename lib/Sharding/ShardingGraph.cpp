//===- ShardingGraph.cpp - Tensors and the rules between them -------------===//

#include "ShardingGraph.h"

#include "Support/Elements.h"

using namespace mlir;
using namespace mlir::tok;

/// What a loop's trip count is taken to be, whatever its bounds.
constexpr double kAssumedTripCount = 16;

Assignment Node::assign(const Grid &grid) const {
  return chooseAssignment(grid, rule,
                          llvm::to_vector_of<TensorState *>(operands),
                          llvm::to_vector_of<TensorState *>(results));
}

ShardingGraph::ShardingGraph(const Grid &grid,
                             ArrayRef<FunctionOpInterface> functions)
    : grid(grid), functions(functions) {
  for (FunctionOpInterface function : functions)
    addSignature(function);
  for (FunctionOpInterface function : functions)
    if (!function.isExternal())
      addBlock(function.front());
  for (FunctionOpInterface function : functions)
    addBoundary(function);
}

Slot *ShardingGraph::addSlot(Type type, ShardingAttr annotation) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return nullptr;
  Slot &slot = slots.emplace_back();
  slot.type = tensor;
  slot.layout = getLayout(annotation, tensor);
  slot.isFixed = annotation != nullptr;
  return &slot;
}

Slot *ShardingGraph::getSlot(Value value) {
  if (!isa<RankedTensorType>(value.getType()))
    return nullptr;
  Slot *&slot = slotOfValue[value];
  if (slot)
    return slot;
  slot = addSlot(value.getType(), getAnnotation(value));
  for (Operation *op = value.getParentBlock()->getParentOp(); op;
       op = op->getParentOp())
    if (isa<scf::ForOp, scf::WhileOp>(op))
      slot->repeats *= kAssumedTripCount;
  return slot;
}

SmallVector<Slot *> ShardingGraph::getSlots(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value v) { return getSlot(v); });
}

Node *ShardingGraph::addJoin(ArrayRef<Slot *> sources, Slot *result) {
  if (!result || sources.empty())
    return nullptr;
  return &nodes.emplace_back(
      Node{getIdentityRule(result->type.getRank(), sources.size()),
           SmallVector<Slot *, 4>(sources),
           {result}});
}

void ShardingGraph::addSignature(FunctionOpInterface function) {
  Signature &signature = signatures[function.getNameAttr()];
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    Slot *slot = addSlot(type, getArgumentSharding(function, index));
    signature.arguments.push_back(slot);
    if (!function.isExternal())
      slotOfValue[function.getArgument(index)] = slot;
  }
  for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
    signature.results.push_back(
        addSlot(type, getResultSharding(function, index)));
  signature.passed.resize(signature.arguments.size());

  // Nothing may be inferred of a function whose body is elsewhere.
  if (function.isExternal())
    for (Slot *slot :
         llvm::concat<Slot *>(signature.arguments, signature.results))
      if (slot)
        slot->isFixed = true;
}

void ShardingGraph::addBoundary(FunctionOpInterface function) {
  Signature &signature = signatures[function.getNameAttr()];
  auto connect = [&](ArrayRef<Slot *> sources, Slot *slot) {
    Node *join = addJoin(sources, slot);
    // Only our own callers can finish a sum.
    if (join && !slot->isFixed && !(function.isPrivate() && signature.isCalled))
      join->rule.addends.clear();
  };
  for (auto [passed, slot] : llvm::zip(signature.passed, signature.arguments))
    connect(passed, slot);
  if (function.isExternal())
    return;
  for (auto [value, slot] : llvm::zip(
           function.front().getTerminator()->getOperands(), signature.results))
    connect(getSlot(value), slot);
}

void ShardingGraph::addBlock(Block &block) {
  for (Operation &op : block.without_terminator()) {
    ops.push_back(&op);
    auto callee = signatures.find(getCalleeName(&op));
    if (callee != signatures.end())
      addCall(&op, callee->second);
    else if (auto loop = dyn_cast<scf::WhileOp>(op))
      addLoop(loop);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      addLoop(loop);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      addBranch(branch);
    else if (auto pin = dyn_cast<shard::ShardOp>(op))
      addPin(pin);
    else if (!isa<tensor::DimOp>(op))
      addOp(&op);
  }
}

void ShardingGraph::addOp(Operation *op) {
  Node node{getShardingRule(op), {}, {}, op};
  node.operands.append(getSlots(op->getOperands()));
  node.results.append(getSlots(op->getResults()));
  // What a region captures belongs to no factor, so it must be whole.
  node.operands.append(getSlots(getCapturedValues(op).getArrayRef()));

  bool isSplat = op->getNumResults() == 1 && getSplatElement(op->getResult(0));
  if (!isSplat &&
      llvm::any_of(node.operands, [](Slot *slot) { return slot; })) {
    nodes.push_back(std::move(node));
    return;
  }
  // Every rank makes such a tensor for itself, and each user slices it for
  // free. So it need not tie its users' layouts together.
  for (Slot *result : node.results)
    if (result)
      result->isFixed = true;
}

void ShardingGraph::addLoop(scf::ForOp loop) {
  for (auto [init, next, carried] :
       llvm::zip_equal(loop.getInitArgs(), loop.getYieldedValues(),
                       loop.getRegionIterArgs()))
    addJoin({getSlot(init), getSlot(next)}, getSlot(carried));
  addBlock(*loop.getBody());
  for (auto [carried, result] :
       llvm::zip_equal(loop.getRegionIterArgs(), loop.getResults()))
    addJoin(getSlot(carried), getSlot(result));
}

void ShardingGraph::addLoop(scf::WhileOp loop) {
  for (auto [init, next, carried] :
       llvm::zip_equal(loop.getInits(), loop.getYieldOp().getResults(),
                       loop.getBeforeArguments()))
    addJoin({getSlot(init), getSlot(next)}, getSlot(carried));
  addBlock(*loop.getBeforeBody());
  for (auto [passed, carried] : llvm::zip_equal(loop.getConditionOp().getArgs(),
                                                loop.getAfterArguments()))
    addJoin(getSlot(passed), getSlot(carried));
  addBlock(*loop.getAfterBody());
  for (auto [carried, result] :
       llvm::zip_equal(loop.getAfterArguments(), loop.getResults()))
    addJoin(getSlot(carried), getSlot(result));
}

void ShardingGraph::addBranch(scf::IfOp branch) {
  for (Region *region : branch.getRegions())
    if (!region->empty())
      addBlock(region->front());
  for (auto [index, result] : llvm::enumerate(branch.getResults()))
    addJoin({getSlot(branch.thenYield().getOperand(index)),
             getSlot(branch.elseYield().getOperand(index))},
            getSlot(result));
}

void ShardingGraph::addPin(shard::ShardOp pin) {
  Slot *source = getSlot(pin.getSrc());
  Slot *result = getSlot(pin.getResult());
  if (!pin.getAnnotateForUsers() && !source->isFixed) {
    source->layout = result->layout;
    source->isFixed = true;
  }
  addJoin(source, result);
}

void ShardingGraph::addCall(Operation *call, Signature &callee) {
  callee.isCalled = true;
  for (auto [operand, passed] : llvm::zip(call->getOperands(), callee.passed))
    passed.push_back(getSlot(operand));
  for (auto [source, result] : llvm::zip(callee.results, call->getResults()))
    addJoin(source, getSlot(result));
}

void ShardingGraph::annotate() {
  for (FunctionOpInterface function : functions) {
    const Signature &signature = signatures[function.getNameAttr()];
    for (auto [index, slot] : llvm::enumerate(signature.arguments))
      if (slot && !getArgumentSharding(function, index))
        function.setArgAttr(index, TokDialect::kShardingAttrName,
                            getAttr(grid, slot->layout));
    for (auto [index, slot] : llvm::enumerate(signature.results))
      if (slot && !getResultSharding(function, index))
        function.setResultAttr(index, TokDialect::kShardingAttrName,
                               getAttr(grid, slot->layout));
  }

  auto write = [&](Operation *op, StringRef name, ValueRange values) {
    SmallVector<Attribute> shardings;
    for (Slot *slot : getSlots(values))
      if (slot)
        shardings.push_back(getAttr(grid, slot->layout));
    if (!shardings.empty())
      op->setAttr(name, ArrayAttr::get(op->getContext(), shardings));
  };
  for (Operation *op : ops) {
    write(op, kResultShardingsAttr, op->getResults());
    write(op, kIterShardingsAttr, getCarriedValues(op));
  }
}
