//===- BlockSort.h - A sort in shared memory --------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSORT_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSORT_H

#include "GPU/Kernel.h"

namespace mlir::tok {

/// Sorts the first `count` candidates of the shared `list`, best first, with
/// all threads of a block. They must be distinct. Ends with a barrier.
void sortInBlock(Emitter &e, Kernel &block, Expr list, Expr count);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_BLOCKSORT_H
