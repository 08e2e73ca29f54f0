//===- ListEdits.cpp - What the penalties and the bias do -----------------===//

#include "Dialect/Tok/Utils/ListEdits.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

ListEdit::ListEdit(Emitter &e, Operation *op, const VocabWindow &window,
                   RowReader read, EntryReader loadEntry)
    : e(e), op(op), window(window), loadEntry(std::move(loadEntry)),
      numUncounted(e.index(0)) {
  auto penalize = dyn_cast<PenalizeOp>(op);
  if (!penalize)
    return;
  auto readOr = [&](Value tensor, float otherwise) {
    return tensor ? read(tensor) : e.f32(otherwise);
  };
  numUncounted = e.dim(penalize.getPrompt(), -1);
  repetition = readOr(penalize.getRepetition(), 1);
  frequency = readOr(penalize.getFrequency(), 0);
  presence = readOr(penalize.getPresence(), 0);
}

Expr ListEdit::countEntries(Emitter &e, Operation *op) {
  Expr first = e.dim(op->getOperand(1), -1);
  return isa<PenalizeOp>(op) ? first + e.dim(op->getOperand(2), -1) : first;
}

ListedId ListEdit::getId(Expr entry) const {
  auto penalize = dyn_cast<PenalizeOp>(op);
  if (!penalize)
    return {op, window, loadEntry(cast<LogitBiasOp>(op).getIds(), entry)};
  auto loadIf = [&](Expr condition, Value list, Expr position, Expr otherwise) {
    if (hasNoElements(list.getType()))
      return otherwise;
    return e.whenElse(
        condition, [&] { return loadEntry(list, position).toI64(); },
        otherwise);
  };
  Expr id = loadIf(~counts(entry), penalize.getPrompt(), entry, e.i64(-1));
  return {
      op, window,
      loadIf(counts(entry), penalize.getOutput(), entry - numUncounted, id)};
}

/// Every shard reports a repeated bias.
Expr ListEdit::matters(const ListedId &id) const {
  return isa<PenalizeOp>(op) ? id.isOwned : id.isLive;
}

Expr ListEdit::applies(const ListedId &id, Expr count) const {
  if (isa<PenalizeOp>(op))
    return id.isOwned;
  return id.isOwned & check(op, count == 1, id.column + window.offset,
                            "id {} is repeated in its row");
}

Expr ListEdit::apply(Expr logit, Expr entry, Expr count) const {
  Expr wide = logit.toF32();
  if (auto bias = dyn_cast<LogitBiasOp>(op))
    return (wide + loadEntry(bias.getValues(), entry).toF32())
        .to(logit.getType());
  wide = select(wide > 0, wide / repetition, wide * repetition);
  return select(count > 0, wide - (frequency * countToF32(count) + presence),
                wide)
      .to(logit.getType());
}
