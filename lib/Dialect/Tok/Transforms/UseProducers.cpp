//===- UseProducers.cpp - What an operand's producer tells ----------------===//

#include "UseProducers.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

/// Follows `value` back through any number of `Ops`, by their first operand.
template <typename... Ops>
static Value lookThrough(Value value) {
  while (isa_and_present<Ops...>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

void tok::passRemainder(CrossEntropyGradOp gradient) {
  Value logsumexp =
      lookThrough<shard::ShardOp, tensor::CastOp>(gradient.getLogsumexp());
  auto loss = logsumexp.getDefiningOp<CrossEntropyOp>();
  if (!loss || logsumexp != loss.getLogsumexp() || gradient.getRemainder())
    return;
  // Shardings that are already propagated list each operand and result.
  auto isOurs = [](NamedAttribute attr) {
    return isa_and_present<TokDialect>(attr.getNameDialect());
  };
  if (llvm::any_of(loss->getDiscardableAttrs(), isOurs) ||
      llvm::any_of(gradient->getDiscardableAttrs(), isOurs))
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
  gradient->insertOperands(
      gradient.getLogsumexpMutable().getOperandNumber() + 1,
      Value(e.castTo(loss.getRemainder(), gradient.getLogsumexp().getType())));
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
  Value indices = lookThrough<arith::ExtSIOp, shard::ShardOp, tensor::CastOp,
                              tensor::ExtractSliceOp>(op.getIndices());
  auto plan = indices.getDefiningOp<UnpadPlanOp>();
  if (!plan || indices != plan.getIndices() || plan.getShardOffset() ||
      op.getShardOffset())
    return success();

  Emitter e(op);
  Exprs planned = getBatchShape(e, plan), used = getBatchShape(e, op);
  Expr fits = (planned[0] == used[0]) & (planned[1] == used[1]);
  // Flattening a batch keeps each token's position.
  Expr isFlat =
      (planned[0] == 1) | (planned[1] == 1) | (used[0] == 1) | (used[1] == 1);
  fits = fits | (isFlat & (e.product(planned) == e.product(used)));

  StringRef rule = "expects a batch of the shape of its plan's mask";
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
