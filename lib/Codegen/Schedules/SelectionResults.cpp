//===- SelectionResults.cpp - The values and indices chosen ---------------===//

#include "Schedules/SelectionResults.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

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
