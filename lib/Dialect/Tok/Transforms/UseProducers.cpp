//===- UseProducers.cpp - What an operand's producer tells ----------------===//

#include "UseProducers.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

/// Whether `op` gives some of its first operand's elements, as they are.
static bool onlyMoves(Operation *op) {
  return isa_and_present<linalg::TransposeOp, shard::ShardOp, tensor::CastOp,
                         tensor::CollapseShapeOp, tensor::ExpandShapeOp,
                         tensor::ExtractSliceOp, tensor::ReshapeOp>(op);
}

static bool onlyWidens(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  if (!generic)
    return isa_and_present<arith::ExtSIOp>(op);
  auto widened = generic.getBody()->getTerminator()->getOperands();
  auto extension = widened.size() == 1
                       ? widened[0].getDefiningOp<arith::ExtSIOp>()
                       : nullptr;
  return extension && extension.getIn() == generic.getBody()->getArgument(0);
}

/// Whether `op` has the shardings that propagation writes, one for each value.
static bool isAnnotated(Operation *op) {
  return llvm::any_of(op->getDiscardableAttrs(), [](NamedAttribute attr) {
    return isa_and_present<TokDialect>(attr.getNameDialect());
  });
}

void tok::passRemainder(CrossEntropyGradOp gradient) {
  SmallVector<Operation *> moves;
  Value logsumexp = gradient.getLogsumexp();
  while (onlyMoves(logsumexp.getDefiningOp())) {
    moves.push_back(logsumexp.getDefiningOp());
    logsumexp = moves.back()->getOperand(0);
  }
  auto loss = logsumexp.getDefiningOp<CrossEntropyOp>();
  if (!loss || logsumexp != loss.getLogsumexp() || gradient.getRemainder())
    return;
  if (isAnnotated(loss) || isAnnotated(gradient))
    return;
  Emitter e(loss);
  if (!loss.getRemainder()) {
    Type type = logsumexp.getType();
    auto whole = CrossEntropyOp::create(
        e, TypeRange{loss.getLoss().getType(), type, type}, loss.getOperands(),
        loss->getAttrs());
    loss->replaceAllUsesWith(whole.getResults().drop_back());
    loss.erase();
    loss = whole;
  }
  e.setInsertionPoint(gradient);
  Value remainder =
      e.castTo(loss.getRemainder(), loss.getLogsumexp().getType());
  for (Operation *move : llvm::reverse(moves)) {
    Operation *same = e.clone(*move);
    same->setOperand(0, remainder);
    remainder = same->getResult(0);
  }
  gradient->insertOperands(
      gradient.getLogsumexpMutable().getOperandNumber() + 1, remainder);
}

static Exprs getBatchShape(Emitter &e, Value batch) {
  return {e.dim(batch, 0), e.dim(batch, 1)};
}

static Exprs getBatchShape(Emitter &e, UnpadOp op) {
  return getBatchShape(e, op.getInput());
}

static Exprs getBatchShape(Emitter &e, PadOp op) {
  return e.wrap(op.getBatchShape());
}

template <typename OpT>
static Exprs getBatchShape(Emitter &e, OpT op) {
  return getBatchShape(e, Value(op.getMask()));
}

template <typename OpT>
static LogicalResult checkBatchOf(OpT op) {
  Value indices = op.getIndices();
  while (onlyMoves(indices.getDefiningOp()) ||
         onlyWidens(indices.getDefiningOp()))
    indices = indices.getDefiningOp()->getOperand(0);
  auto plan = indices.getDefiningOp<UnpadPlanOp>();
  if (!plan || indices != plan.getIndices() || plan.getShardOffset() ||
      op.getShardOffset())
    return success();

  Emitter e(op);
  Exprs planned = getBatchShape(e, plan), used = getBatchShape(e, op);
  // More rows, fewer rows or a reshape leave each token at its position.
  Expr fits = (planned[1] == used[1]) | (e.product(planned) == e.product(used));

  StringRef rule = "expects rows as long as those of its plan's mask";
  if (!matchPattern(fits, m_Zero())) {
    e.require(fits, "'" + op.getOperationName() + "' op " + rule);
    return success();
  }
  InFlightDiagnostic error = op.emitOpError(rule);
  error.attachNote(plan.getLoc())
      << "the plan is for a " << plan.getMask().getType();
  return error;
}

LogicalResult tok::checkPlannedBatch(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<UnpadOp, PadOp, KeyBiasOp, PairBiasOp>(
          [](auto op) { return checkBatchOf(op); })
      .Default(success());
}
