//===- Dispatch.cpp - Where the experts' rows lie -------------------------===//

#include "Dialect/Tok/Utils/Dispatch.h"
#include "Dialect/Tok/Utils/Embedding.h"

#include "mlir/Dialect/Affine/Utils.h"

using namespace mlir;
using namespace mlir::tok;

static Expr countRows(Emitter &e, DispatchPlanOp op) {
  AffineExpr rows = op.getNumRows(e.getAffineSymbolExpr(0));
  Expr tokens = e.dim(op.getIds(), 0);
  if (std::optional<int64_t> known = tokens.getConstant())
    rows = op.getNumRows(e.getAffineConstantExpr(*known));
  return e(affine::expandAffineExpr(e, e.getLoc(), rows, {}, Value(tokens)));
}

PlanLayout::PlanLayout(Emitter &e, DispatchPlanOp op)
    : experts(op.getNumExperts()), choices(op.getNumChoices()),
      segments(op.getSegments()), tokens(e.dim(op.getIds(), 0) / segments),
      rows(countRows(e, op) / segments), op(op) {
  Expr before = op.getSegmentOffset() ? e(op.getSegmentOffset()) : e.index(0);
  firstToken = before * tokens;
  firstRow = before * rows;
}

Expr PlanLayout::getKept(Expr expert, Expr count) const {
  std::optional<int64_t> capacity = op.getCapacity();
  if (!capacity)
    return count;
  Expr fits = check(op, count <= *capacity, expert,
                    "expert {} has more choices than its capacity of " +
                        Twine(*capacity));
  return select(fits, count, *capacity);
}

Expr PlanLayout::getRoom(Expr count) const {
  if (std::optional<int64_t> capacity = op.getCapacity())
    return Expr(*capacity).as(count.getEmitter(), count.getType());
  return ceilDiv(count, op.getAlign()) * op.getAlign();
}

Expr PlanLayout::isKept(Expr expert, Expr row) const {
  std::optional<int64_t> capacity = op.getCapacity();
  if (!capacity)
    return row.getEmitter().i1(true);
  return inRange(row - expert.toI32() * *capacity, *capacity);
}

RowFinder::Found RowFinder::find(Expr token, Expr slot) const {
  Expr row = slot.toIndex() - firstRow, local = row;
  if (segments > 1)
    local = row - token / max(tokens, 1) * rows;
  Expr isInside = inRange(local, rows);
  Expr isGood = check(op, isInside | (slot == -1), slot,
                      segments > 1 ? "slot {} is outside its segment"
                                   : "slot {} is outside the rows");
  return {row, isGood & isInside};
}

Expr tok::buildRowsGrad(Emitter &e, CombineGradOp op, SortFn sort) {
  RowFinder finder(e, op);
  int64_t choices = op.getNumChoices();
  Expr numRows = e.dim(op.getRows(), 0);
  auto findRow = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    auto [row, isLive] =
        finder.find(at[0] / choices, loadFlat(op.getSlots(), at[0]));
    return select(isLive, row, numRows).toI64();
  };
  Expr keys = e.generate(e.dim(op.getSlots(), 0) * choices, e.getI64Type(), {},
                         findRow);
  return sumWeightedByRow(e, op.getGrad(), op.getWeights(), choices,
                          sort(e, keys, numRows), numRows);
}
