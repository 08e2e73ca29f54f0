//===- Shortlist.h - A draw from the best columns alone ---------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_SHORTLIST_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_SHORTLIST_H

#include "Dialect/Tok/Utils/Sampling.h"
#include "Schedules/Logits/Logits.h"

namespace mlir::tok {

/// A row with a bounded top-k needs only its best columns, which can be carried
/// from slab to slab.
class Shortlist {
public:
  Shortlist(Scheduler &e, SampleOp op, Expr numRows,
            function_ref<SampleRow(Expr)> readRow);

  /// The columns to keep of a row, or 0 if no list will do for the op.
  int64_t getLength() const { return length; }
  /// Whether a list will do for the rows of this call.
  Expr servesAllRows();
  /// Calls `finish` with each row's result, after the last slab.
  void add(const Slab &slab, function_ref<void(Expr row, Expr token)> finish);

private:
  Scheduler &e;
  SampleOp op;
  Expr numRows;
  function_ref<SampleRow(Expr)> readRow;
  int64_t length;
  std::optional<TopKOfSlabs> best;
  Expr lists;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SAMPLING_SHORTLIST_H
