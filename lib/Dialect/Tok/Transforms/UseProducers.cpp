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

/// The plan with segments that gives the ids of `lookup` as result `number`.
/// Its table must then have a row for each entry of the plan's other list,
/// which is asserted where the sizes are dynamic.
template <typename OpT>
static DispatchPlanOp findSegmentedPlan(Emitter &e, OpT lookup,
                                        unsigned number) {
  Value ids = lookup.getIds();
  while (isa_and_present<shard::ShardOp, tensor::CastOp>(ids.getDefiningOp()))
    ids = ids.getDefiningOp()->getOperand(0);
  auto plan = ids.getDefiningOp<DispatchPlanOp>();
  if (!plan || ids != plan->getResult(number) || plan.getSegments() == 1 ||
      plan.getSegmentOffset())
    return nullptr;
  if (lookup.getPadId() != -1 || lookup.getVocabSize() ||
      !lookup.getShardOperands().empty() || isAnnotated(lookup))
    return nullptr;
  Expr fits =
      e.dim(lookup.getTable(), 0) == e.dim(plan->getResult(1 - number), 0);
  if (fits.getConstant() == 0)
    return nullptr;
  e.require(fits, "'" + lookup.getOperationName() +
                      "' op expects as many rows as its plan was made for");
  return plan;
}

static void replace(Emitter &e, Operation *lookup, Value result) {
  lookup->replaceAllUsesWith(e.castTo({e(result)}, lookup->getResultTypes()));
  lookup->erase();
}

void tok::useSegments(EmbeddingOp lookup) {
  Emitter e(lookup);
  DispatchPlanOp plan = findSegmentedPlan(e, lookup, 0);
  if (!plan)
    return;
  // Each token is a sequence of its own.
  RankedTensorType type = lookup.getTable().getType();
  Value batch = tensor::ExpandShapeOp::create(
      e, type.clone({type.getDimSize(0), 1, type.getDimSize(1)}),
      lookup.getTable(), ArrayRef<ReassociationIndices>{{0, 1}, {2}});
  auto rows = UnpadOp::create(e, batch, lookup.getIds());
  rows.setSegments(plan.getSegments());
  replace(e, lookup, rows);
}

void tok::useSegments(CodebookSumOp sum) {
  if (sum.getCodebookOffsets() || !sum.getCodebookSizes().empty())
    return;
  Emitter e(sum);
  DispatchPlanOp plan = findSegmentedPlan(e, sum, 1);
  if (!plan)
    return;
  Value ones = e.filled(e.dims(sum.getIds()), e.f32(1));
  replace(e, sum,
          CombineOp::create(e, sum.getTable(), sum.getIds(), ones,
                            plan.getSegments()));
}
