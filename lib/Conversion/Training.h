//===- Training.h - The parts of the training ops' plain forms --*- C++ -*-===//
//
// Tuned schedules reuse these, and bring their own way to sort or to reduce.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_CONVERSION_TRAINING_H
#define TOKIR_LIB_CONVERSION_TRAINING_H

#include "Dialect/Tok/Utils/TrainingFormulas.h"

namespace mlir::tok {

/// The bits that an index needs, which is not negative.
Expr getBitWidth(Expr value);

/// The outcome of a stable sort. Its tensors of i64 may be longer than `count`.
struct Sorted {
  Expr getKey(Expr position) const;
  /// Where the key at `position` stood before.
  Expr getOrigin(Expr position) const;
  /// Whether `position` holds the first of its key, and that is below `limit`.
  Expr isFirstBelow(Expr position, Expr limit) const;
  Expr countBelow(Expr key) const;

  Expr keys, origins, count;
};

/// Sorts a vector of i64 `keys`, which lie from 0 to `greatest`.
using SortFn = Sorted (*)(Emitter &e, Value keys, Expr greatest);

/// A radix sort in sequential loops.
Sorted sortByDigits(Emitter &e, Value keys, Expr greatest);

Exprs buildTableGrad(Emitter &e, EmbeddingGradOp op, SortFn sort);
Exprs buildTableGrad(Emitter &e, CodebookSumGradOp op, SortFn sort);
Exprs buildTableGrad(Emitter &e, EmbeddingSparseGradOp op, SortFn sort);

/// The local rows that the ids name, with the number of rows for the other ids.
Sorted sortNamedRows(Emitter &e, EmbeddingRenormOp op, SortFn sort);

/// `softmax` has a tensor of each token's terms, if the router needs them.
Expr buildRouterGrad(Emitter &e, GroupedTopKGradOp op, SoftmaxTerms softmax);

} // namespace mlir::tok

#endif // TOKIR_LIB_CONVERSION_TRAINING_H
