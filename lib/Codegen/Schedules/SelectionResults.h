//===- SelectionResults.h - The values and indices chosen -------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SELECTIONRESULTS_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SELECTIONRESULTS_H

#include "tokir/Support/Emitter.h"

namespace mlir::tok {

/// The two results of a selection, with `k` columns for each row of `input`.
class SelectionResults {
public:
  SelectionResults(Emitter &e, Operation *op, Value input, int64_t k);

  Expr getNumRows() const { return numRows; }
  void store(Expr row, Expr rank, Expr value, Expr index) const;
  Exprs toTensors() const;

private:
  Emitter &e;
  int64_t k;
  Expr numRows;
  /// In the results' shape, and with one dimension.
  Exprs buffers, flatBuffers;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SELECTIONRESULTS_H
