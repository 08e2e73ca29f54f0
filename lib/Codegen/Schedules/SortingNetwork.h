//===- SortingNetwork.h - Sorting with no branch ----------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_SORTINGNETWORK_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_SORTINGNETWORK_H

#include "tokir/Support/Emitter.h"

namespace mlir::tok {

// Batcher's odd-even networks, on integers or lane by lane on vectors of them.
// The greatest key comes first.

Exprs sortKeys(ArrayRef<Expr> keys);
Exprs mergeKeys(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_SORTINGNETWORK_H
