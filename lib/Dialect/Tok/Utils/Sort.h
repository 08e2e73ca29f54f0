//===- Sort.h - A stable sort of integers -----------------------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_SORT_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_SORT_H

#include "tokir/Support/Emitter.h"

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

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_SORT_H
