//===- Schedule.cpp - What the tuned schedules share ----------------------===//

#include "Schedule.h"

#include "PassDetail.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

void tok::replaceWithSchedule(Emitter &e, Operation *op,
                              ArrayRef<Expr> results) {
  if (results.empty())
    return;
  op->replaceAllUsesWith(e.castTo(results, op->getResultTypes()));
  op->erase();
}

SelectionResults::SelectionResults(Emitter &e, Operation *op, Value input,
                                   int64_t k)
    : e(e), k(k) {
  Exprs rows = e.dims(input);
  rows.pop_back();
  numRows = e.product(rows);
  for (Type type : op->getResultTypes()) {
    buffers.push_back(e.allocate(append(rows, k), getElementTypeOrSelf(type)));
    flatBuffers.push_back(e.flatten(buffers.back()));
  }
}

void SelectionResults::store(Expr row, Expr rank, Expr value,
                             Expr index) const {
  Expr position = row * k + rank.toIndex();
  e.store(value, flatBuffers[0], position);
  e.store(index, flatBuffers[1], position);
}

Exprs SelectionResults::toTensors() const {
  return {e.toTensor(buffers[0]), e.toTensor(buffers[1])};
}

TopKRows::TopKRows(Emitter &e, TopKOp op)
    : e(e), pitch(e.dim(op.getInput(), -1)), window(e, op, pitch) {
  Value input = op.getInput();
  while (getOnlyReader(input)) {
    if (auto mask = input.getDefiningOp<VocabMaskOp>()) {
      masks.push_back({ColumnMask(e, mask), {}, {}});
      input = mask.getLogits();
    } else if (auto mask = input.getDefiningOp<TokenMaskOp>()) {
      masks.push_back({ColumnMask(e, mask),
                       e.flatten(e.toBuffer(mask.getBits())),
                       e.dim(mask.getBits(), -1)});
      input = mask.getLogits();
    } else {
      break;
    }
  }
  logits = e.flatten(e.toBuffer(input));
}

Expr TopKRows::toKeys(Expr values, Expr row, Expr columns) const {
  for (const FusedMask &fused : llvm::reverse(masks)) {
    auto loadWord = [&](Expr word) {
      return e.load(fused.words, row * fused.wordsPerRow + word.toIndex());
    };
    // The bits of up to 32 neighbours lie in two words.
    values = fused.mask.apply(values, columns, [&](Expr words) {
      auto type = dyn_cast<VectorType>(words.getType());
      if (!type)
        return loadWord(words);
      Expr first = e.extract(words, 0);
      Expr last = e.extract(words, type.getNumElements() - 1);
      return select(words == first, loadWord(first), loadWord(last));
    });
  }
  return toKey(values);
}

Expr TopKRows::loadKeys(Expr row, Expr first, int64_t width,
                        bool isAligned) const {
  Expr values =
      e.loadVector(logits, row * pitch + first.toIndex(), width, isAligned);
  return toKeys(values, row, e.lanes(width, e.getI32Type()) + first);
}

Expr TopKRows::loadKey(Expr row, Expr column) const {
  return toKeys(e.load(logits, row * pitch + column.toIndex()), row, column);
}

void TopKRows::prefetch(Expr row, Expr column) const {
  e.prefetch(logits, row * pitch + column);
}
