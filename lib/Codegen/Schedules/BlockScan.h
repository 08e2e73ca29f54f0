//===- BlockScan.h - Running totals in a GPU's block ------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_BLOCKSCAN_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_BLOCKSCAN_H

#include "GPU/Kernel.h"

namespace mlir::tok {

// The whole block must reach these together. Integers are i32.

/// Gives lane i the `value` of the last lane of warp i, or zero.
Expr exchangeAmongWarps(Emitter &e, Kernel &block, Expr value);

/// Leaves in `sums` the running totals of `count` terms, from 0, and ends with
/// a barrier. Returns the greatest of this thread's terms.
Expr accumulate(Emitter &e, Kernel &block, Expr count, Expr sums,
                function_ref<Expr(Expr)> getTerm);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_BLOCKSCAN_H
