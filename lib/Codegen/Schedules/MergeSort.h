//===- MergeSort.h - A stable sort on a GPU ---------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_MERGESORT_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_MERGESORT_H

#include "Dialect/Tok/Utils/Sort.h"

namespace mlir::tok {

/// A `SortFn` that merges 16 runs with each launch. A thread finds the place of
/// one key by counting, in each of the runs, the keys that come before it.
Sorted sortByMerging(Emitter &e, Value unsorted, Expr greatest);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_MERGESORT_H
