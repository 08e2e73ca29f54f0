//===- Linalg.cpp - Rules for linalg's structured ops ---------------------===//
//
// Each loop is a factor. A parallel one passes through, and a reduction can be
// split if its parts can be merged.
//
//===----------------------------------------------------------------------===//

#include "ShardMerge.h"
#include "Sharding/Rules/Rules.h"
#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::LinalgOp;
using shard::ReductionKind;

/// The all-reduce that finishes a result, if one op folds every term into it
/// and nothing else reads it.
static std::optional<ReductionKind> getKindOfResult(LinalgOp op,
                                                    unsigned result) {
  Operation *last =
      op.getBlock()->getTerminator()->getOperand(result).getDefiningOp();
  BlockArgument total = op.getRegionOutputArgs()[result];
  if (!last || !last->hasOneUse() || !total.hasOneUse() ||
      *total.user_begin() != last)
    return std::nullopt;
  return getAllReduceKind(last);
}

namespace {
/// How the op's reduction loops are split, if they can be.
struct SplitReduction {
  explicit SplitReduction(LinalgOp op) {
    if (op.getNumReductionLoops() == 0)
      return;
    if (op->getNumResults() > 1 || !getKindOfResult(op, 0))
      merge = ShardMerge::match(op);
    if (merge) {
      kind = FactorKind::Merge;
      return;
    }
    // Each result then has a collective of its own.
    SmallVector<bool> isSum;
    for (unsigned result : llvm::seq(op->getNumResults())) {
      std::optional<ReductionKind> own = getKindOfResult(op, result);
      if (!own)
        return;
      isSum.push_back(own == ReductionKind::Sum);
    }
    if (llvm::all_equal(isSum))
      kind = isSum.front() ? FactorKind::Reduction : FactorKind::Merge;
  }

  std::optional<FactorKind> kind;
  std::optional<ShardMerge> merge;
};
} // namespace

/// The dimensions that `loop` walks. There are none if an operand is indexed by
/// it twice, or by an expression of it, as in a convolution.
static SmallVector<Dimension> getDimsOfLoop(LinalgOp op, unsigned loop) {
  SmallVector<Dimension> dims;
  for (auto [operand, map] : llvm::enumerate(op.getIndexingMapsArray())) {
    for (auto [dim, expr] : llvm::enumerate(map.getResults())) {
      if (!expr.isFunctionOfDim(loop))
        continue;
      if (!isa<AffineDimExpr>(expr) ||
          (!dims.empty() && dims.back().tensor == operand) ||
          !isa<RankedTensorType>(op->getOperand(operand).getType()))
        return {};
      dims.push_back(operandDim(operand, dim));
    }
  }
  return dims;
}

/// Follows linear ops back from the one yielded value. The op is linear if that
/// ends in nothing but elements of tensors.
static SmallVector<unsigned, 2> getAddends(LinalgOp op) {
  if (op->getNumResults() != 1)
    return {};
  SmallVector<unsigned, 2> addends;
  SetVector<Value> reached;
  reached.insert(op.getBlock()->getTerminator()->getOperand(0));
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (isZero(getUniformConstant(value)))
      continue;
    if (value.getParentBlock() != op.getBlock())
      return {};
    if (auto element = dyn_cast<BlockArgument>(value)) {
      unsigned operand = element.getArgNumber();
      // A constant may be a factor elsewhere, which all ranks need in full.
      if (!isa<RankedTensorType>(op->getOperand(operand).getType()) ||
          (getUniformConstant(element) && !element.hasOneUse()))
        return {};
      addends.push_back(operand);
      continue;
    }
    // A condition might read an addend.
    Operation *step = value.getDefiningOp();
    SmallVector<unsigned, 2> linear = getLinearOperands(step);
    if (linear.empty() || isa<arith::SelectOp>(step))
      return {};
    for (unsigned operand : linear)
      reached.insert(step->getOperand(operand));
  }
  // Elements that no iteration writes keep their initial value.
  OpOperand *init = op.getDpsInitOperand(0);
  if (!op.getMatchingIndexingMap(init).isPermutation() &&
      !llvm::is_contained(addends, init->getOperandNumber()))
    return {};
  return isSafeOnAnyElements(op) ? addends : SmallVector<unsigned, 2>();
}

static ShardingRule getLinalgRule(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() == 0 ||
      op.getBlock()->getNumArguments() != op->getNumOperands())
    return {};
  ShardingRule rule;
  rule.addends = getAddends(op);
  unsigned numInputs = op.getNumDpsInputs();
  SplitReduction reduction(op);
  if (reduction.kind == FactorKind::Reduction)
    llvm::append_range(rule.accumulators,
                       llvm::seq(numInputs, op->getNumOperands()));

  for (auto [loop, iterator] : llvm::enumerate(op.getIteratorTypesArray())) {
    SmallVector<Dimension> dims = getDimsOfLoop(op, loop), results;
    for (auto [isResult, operand, dim] : dims)
      if (operand >= numInputs)
        results.push_back(resultDim(operand - numInputs, dim));
    if (dims.empty())
      continue;
    if (iterator == utils::IteratorType::parallel) {
      if (results.size() == op->getNumResults())
        rule.add(FactorKind::PassThrough, dims).dims.append(results);
    } else if (reduction.kind && results.empty()) {
      rule.add(*reduction.kind, dims).mergesInTransit =
          !reduction.merge || reduction.merge->getKind();
    }
  }
  return rule;
}

/// Only the body of a `linalg.generic` may be changed.
static linalg::GenericOp generalize(OpShard &shard, LinalgOp op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(*op))
    return generic;
  auto generic = linalg::GenericOp::create(
      shard, op->getResultTypes(), op.getDpsInputs(), op.getDpsInits(),
      op.getIndexingMapsArray(), op.getIteratorTypesArray());
  generic.getRegion().takeBody(op->getRegion(0));
  op->erase();
  return generic;
}

/// Makes each `linalg.index` global. A loop that is whole has no offset.
static void offsetIndices(OpShard &shard, LinalgOp op, ArrayRef<Expr> offsets) {
  OpBuilder::InsertionGuard guard(shard);
  op->walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<LinalgOp>() != op ||
        offsets[index.getDim()].isLiteral())
      return;
    shard.setInsertionPointAfter(index);
    auto global = arith::AddIOp::create(shard, index, offsets[index.getDim()]);
    index.getResult().replaceAllUsesExcept(global, global);
  });
}

/// Ends `loop` at `end`. Unlike a mask, this suits a reduction of any kind.
static void shortenLoop(OpShard &shard, LinalgOp op, unsigned loop, Expr end) {
  OpBuilder::InsertionGuard guard(shard);
  shard.setInsertionPoint(op);
  for (auto [isResult, operand, dim] : getDimsOfLoop(op, loop)) {
    Value input = op->getOperand(operand);
    Exprs sizes = shard.dims(input);
    sizes[dim] = clamp(end, 0, sizes[dim]);
    op->setOperand(operand,
                   shard.extractSlice(input, Exprs(sizes.size(), 0), sizes));
  }
}

/// Runs `body` only where `isReal` holds. Elsewhere the results keep their
/// value, or are zero if the body ignores that: it may never have been written.
static void guardBody(OpShard &shard, LinalgOp op, Expr isReal,
                      ArrayRef<Operation *> body) {
  Operation *yield = op.getBlock()->getTerminator();
  auto moveBody = [&] {
    Block *then = shard.getInsertionBlock();
    for (Operation *nested : body)
      nested->moveBefore(then, then->end());
    shard.setInsertionPointToEnd(then);
    return shard.wrap(yield->getOperands());
  };
  shard.setInsertionPoint(yield);
  Exprs kept = shard.wrap(ValueRange(op.getRegionOutputArgs()));
  for (Expr &old : kept)
    if (Value(old).use_empty() && old.getType().isSignlessIntOrIndexOrFloat())
      old = shard.zero(old.getType());
  yield->setOperands(shard.unwrap(shard.whenElse(isReal, moveBody, kept)));
}

/// `starts` pairs loops with the first iteration of each that is padding.
static void skipPadding(OpShard &shard, LinalgOp op, bool isSafe,
                        ArrayRef<std::pair<unsigned, Expr>> starts) {
  // A linalg.index must stay directly in the op's body.
  SmallVector<Operation *> body;
  for (Operation &nested : op.getBlock()->without_terminator())
    if (!isa<linalg::IndexOp>(nested))
      body.push_back(&nested);
  OpBuilder::InsertionGuard guard(shard);
  shard.setInsertionPointToStart(op.getBlock());
  Expr isReal = shard.i1(true);
  for (auto [loop, start] : starts)
    isReal = isReal &
             (shard(linalg::IndexOp::create(shard, loop).getResult()) < start);
  if (isSafe)
    MergeableReduction::match(op)->skipTermsUnless(shard, isReal);
  else
    guardBody(shard, op, isReal, body);
}

static SmallVector<Value> buildLinalg(LinalgOp whole, OpShard &shard) {
  bool isSafe = isSafeOnAnyElements(whole);
  SplitReduction reduction(whole);
  Exprs offsets(whole.getNumLoops());
  SmallVector<std::pair<unsigned, Expr>> skipped, shortened;
  Axes reduced;
  for (auto [loop, iterator] : llvm::enumerate(whole.getIteratorTypesArray())) {
    SmallVector<Dimension> dims = getDimsOfLoop(whole, loop);
    if (dims.empty() || !shard.isSplit(dims[0].tensor, dims[0].dim))
      continue;
    auto [isResult, operand, dim] = dims[0];
    bool reduces = iterator == utils::IteratorType::reduction;
    if (reduces)
      llvm::append_range(reduced, shard.getAxes(operand, dim));
    offsets[loop] = shard.getOffset(operand, dim);
    if (shard.mayHavePadding(operand, dim) && (reduces || !isSafe))
      (reduces && reduction.merge ? shortened : skipped)
          .emplace_back(loop, shard.getPaddingStart(operand, dim));
  }
  ShardMerge *merge =
      reduction.merge && !reduced.empty() ? &*reduction.merge : nullptr;

  auto local = cast<LinalgOp>(shard.cloneOp());
  if (merge || whole.hasIndexSemantics() || !skipped.empty()) {
    linalg::GenericOp generic = generalize(shard, local);
    local = merge ? merge->reducePart(shard, generic) : generic;
    offsetIndices(shard, local, offsets);
    for (auto [loop, end] : shortened)
      shortenLoop(shard, local, loop, end);
    if (!skipped.empty())
      skipPadding(shard, local, isSafe, skipped);
  }

  StringRef name = whole->getName().getStringRef();
  if (merge)
    return merge->merge(shard, local->getResults(), reduced,
                        "merges the shards' results in " + name);
  SmallVector<Value> results = local->getResults();
  if (!reduced.empty() && reduction.kind == FactorKind::Merge)
    for (auto [index, result] : llvm::enumerate(results))
      result = shard.allReduce(result, reduced, *getKindOfResult(whole, index),
                               "merges the shards' extremes in " + name);
  return results;
}

void tok::registerLinalgRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, linalg::LinalgDialect *dialect) {
    attachToAll<RuleModel<LinalgOp, getLinalgRule, buildLinalg>>(
        dialect,
        [](OperationName name) { return name.hasInterface<LinalgOp>(); });
  });
}
