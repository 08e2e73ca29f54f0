//===- Slabs.h - Rows that are never stored whole ---------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SLABS_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SLABS_H

#include "Schedules/RowSource.h"

namespace mlir::tok {

/// Some neighbouring columns of every row of a tensor.
struct Slab {
  const RowSource &rows;
  Expr index;
  /// The tensor's columns from `first` on stand in `rows` from `offset` on.
  Expr first, offset, count;
  Expr isFirst, isLast;
  /// Stores into the columns before the next slab's `offset`.
  function_ref<void(Expr value, Expr row, Expr column)> carry;
};

/// Shows `body` the first `count` columns of `tensor`, which the anchor of
/// `fusion` reads, in order and in at least one slab.
///
/// That is all of them, unless the tensor comes from a contraction with many
/// rows. Then each slab is computed just before it is used, into one buffer.
/// All but the first start after `margin` columns that `body` has carried over.
/// `mayCut` can forbid that, as the program runs.
void forEachSlab(Fusion &fusion, Value tensor, Expr count, int64_t margin,
                 function_ref<void(const Slab &)> body,
                 function_ref<Expr()> mayCut = nullptr);

/// The same in just one slab, for a body that needs whole rows.
void showWhole(Fusion &fusion, Value tensor, Expr count,
               function_ref<void(const Slab &)> body);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SLABS_H
