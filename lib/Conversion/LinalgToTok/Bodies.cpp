//===- Bodies.cpp - What the scalars of a linalg body mean ----------------===//

#include "Bodies.h"

#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::LinalgOp;

Operation *tok::getOnlyUser(Operation *op) {
  Operation *user = op->hasOneUse() ? *op->user_begin() : nullptr;
  return user && user->getBlock() == op->getBlock() ? user : nullptr;
}

/// Whether `op` gives each element of its one result in an iteration of its
/// own.
static bool mapsElements(LinalgOp op) {
  return op && op.hasPureTensorSemantics() && op->getNumResults() == 1 &&
         op.getNumReductionLoops() == 0 &&
         op.getIndexingMapsArray().back().isPermutation();
}

static Value getYielded(LinalgOp op) {
  return op.getBlock()->getTerminator()->getOperand(0);
}

/// The input of which `scalar` is an element.
static std::optional<Access> getInput(LinalgOp op, Value scalar) {
  auto argument = dyn_cast<BlockArgument>(scalar);
  if (!argument || argument.getOwner() != op.getBlock() ||
      argument.getArgNumber() >= op.getNumDpsInputs())
    return std::nullopt;
  OpOperand *input = op.getDpsInputOperand(argument.getArgNumber());
  return Access{input->get(), op.getMatchingIndexingMap(input)};
}

std::optional<Access> tok::getCopied(LinalgOp op) {
  if (!mapsElements(op) || !llvm::hasSingleElement(*op.getBlock()))
    return std::nullopt;
  std::optional<Access> input = getInput(op, getYielded(op));
  if (input)
    input->map = input->map.compose(
        inversePermutation(op.getIndexingMapsArray().back()));
  return input;
}

std::optional<unsigned> tok::getCountedLoop(LinalgOp op, Value scalar) {
  Type type = scalar.getType();
  if (!type.isIndex() && !type.isSignlessInteger(32) &&
      !type.isSignlessInteger(64))
    return std::nullopt;
  if (Operation *step = scalar.getDefiningOp()) {
    if (auto index = dyn_cast<linalg::IndexOp>(step);
        index && index->getParentOp() == op)
      return index.getDim();
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
            arith::ExtUIOp, arith::TruncIOp>(step))
      return getCountedLoop(op, step->getOperand(0));
    return std::nullopt;
  }

  std::optional<Access> input = getInput(op, scalar);
  auto producer = input ? input->tensor.getDefiningOp<LinalgOp>() : nullptr;
  if (!mapsElements(producer))
    return std::nullopt;
  std::optional<unsigned> inner =
      getCountedLoop(producer, getYielded(producer));
  if (!inner)
    return std::nullopt;
  unsigned dim = inversePermutation(producer.getIndexingMapsArray().back())
                     .getDimPosition(*inner);
  if (auto loop = dyn_cast<AffineDimExpr>(input->map.getResult(dim)))
    return loop.getPosition();
  return std::nullopt;
}

bool BodySlice::add(Value scalar) {
  if (!op->getRegion(0).isAncestor(scalar.getParentRegion()))
    return true;
  if (std::optional<Access> input = getInput(op, scalar)) {
    // A tensor that was broadcast does not vary along all its dimensions.
    while (auto copied = getCopied(input->tensor.getDefiningOp<LinalgOp>()))
      input = {copied->tensor, copied->map.compose(input->map)};
    inputs.insert({scalar, *input});
    loops |= ~getUnusedDimsBitVector(input->map);
    return true;
  }

  Operation *step = scalar.getDefiningOp();
  if (steps.contains(step))
    return true;
  if (!step || step->getNumRegions() > 0 || !isMemoryEffectFree(step))
    return false;
  // What ran under a condition will run everywhere.
  if (step->getParentOp() != op &&
      (isa<tensor::ExtractOp>(step) || !isSafeOnAnyElements(step)))
    return false;
  if (auto index = dyn_cast<linalg::IndexOp>(step))
    loops.set(index.getDim());
  if (!llvm::all_of(step->getOperands(), [&](Value v) { return add(v); }))
    return false;
  steps.insert(step);
  return true;
}

bool BodySlice::readsTensors() const {
  return !inputs.empty() ||
         llvm::any_of(steps, llvm::IsaPred<tensor::ExtractOp>);
}

Value BodySlice::build(
    Emitter &e, ArrayRef<unsigned> over, Type elementType, ValueRange more,
    function_ref<Expr(const IRMapping &, ValueRange)> element) {
  SmallVector<Range, 4> ranges = op.createLoopRanges(e, e.getLoc());
  SmallVector<AffineExpr> newLoops(op.getNumLoops(),
                                   e.getAffineConstantExpr(0));
  Exprs sizes;
  for (auto [position, loop] : llvm::enumerate(over)) {
    newLoops[loop] = e.getAffineDimExpr(position);
    sizes.push_back(more.empty() ? e(ranges[loop].size)
                                 : e.dim(more[0], position));
  }
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  for (const Access &input : inputs.values()) {
    operands.push_back(input.tensor);
    maps.push_back(
        input.map.replaceDimsAndSymbols(newLoops, {}, over.size(), 0));
  }
  llvm::append_range(operands, more);
  maps.append(more.size() + 1, e.getMultiDimIdentityMap(over.size()));

  auto buildBody = [&](OpBuilder &nested, Location, ValueRange elements) {
    OpBuilder::InsertionGuard guard(e);
    e.restoreInsertionPoint(nested.saveInsertionPoint());
    IRMapping mapping;
    mapping.map(inputs.keys(), elements);
    for (Operation *step : steps)
      if (auto index = dyn_cast<linalg::IndexOp>(e.clone(*step, mapping)))
        index.setDim(llvm::find(over, index.getDim()) - over.begin());
    Value result = element(mapping, elements.slice(inputs.size(), more.size()));
    linalg::YieldOp::create(e, result);
  };
  Value init = e.empty(sizes, elementType);
  SmallVector<utils::IteratorType> iterators(over.size(),
                                             utils::IteratorType::parallel);
  return linalg::GenericOp::create(e, init.getType(), operands, init, maps,
                                   iterators, buildBody)
      .getResult(0);
}
