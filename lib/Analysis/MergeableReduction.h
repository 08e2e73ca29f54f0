//===- MergeableReduction.h - Reductions whose parts can merge --*- C++ -*-===//

#ifndef TOKIR_LIB_ANALYSIS_MERGEABLEREDUCTION_H
#define TOKIR_LIB_ANALYSIS_MERGEABLEREDUCTION_H

#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::tok {

/// A linalg op whose reduction can be cut into parts, for threads or for ranks.
/// Each result is of one of two kinds.
///
/// A *combination* is `op(result, term)` for an associative and commutative op,
/// perhaps skipped under a condition. Its parts start from the op's identity.
///
/// A *selection*, such as an argmax, keeps what came with the element that won
/// a comparison. Its parts start from the initial values.
class MergeableReduction {
public:
  static std::optional<MergeableReduction> match(linalg::LinalgOp op);

  bool selects() const { return bool(takes); }
  /// The result that the selections compare.
  unsigned getKey() const { return key; }
  /// The op that combines result `i`, or null for a selection.
  Operation *getCombiner(unsigned i) const { return combiners[i]; }
  /// What the only result combines with, if it never skips an element.
  Value getOnlyTerm() const;

  /// Makes the op combine an identity where `isReal` is false. It must not
  /// select.
  void skipTermsUnless(Emitter &e, Expr isReal);

  // For parts that merge in any order, a *state* has a value for each result.
  // Then comes the column that a selection took, so that ties fall as they
  // would in order.

  SmallVector<Type> getStateTypes() const;
  /// The state of no elements. `initial` has the elements of the op's outputs.
  Exprs getEmptyState(Emitter &e, ArrayRef<Expr> initial) const;
  Exprs merge(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) const;
  /// The results, from the state of all elements.
  Exprs finish(ArrayRef<Expr> state, ArrayRef<Expr> initial) const;

  // For parts that follow each other, a selection's *part* has two values after
  // its results: whether it took an element, and the key of the last one.

  bool canAppendParts() const;
  /// In the op's body, computes those two values from their old ones.
  SmallVector<Value> trackWinner(Emitter &e, Value hasTaken,
                                 Value winner) const;
  /// The results so far, and then the elements of `part`.
  Exprs appendPart(ArrayRef<Expr> results, ArrayRef<Expr> part) const;

protected:
  /// Whether the key is a float that is combined. Beside a `maximumf`, a
  /// selection stops at the first NaN.
  bool mayStopAtNaN() const;

  mutable linalg::LinalgOp op;
  /// For each result, what it is combined with or replaced by.
  SmallVector<Value> terms;
  /// The selections' condition, and its value when they take the new element.
  Value takes;
  bool takesIf = true;
  unsigned key = 0;

private:
  explicit MergeableReduction(linalg::LinalgOp op) : op(op) {}

  bool matchResult(unsigned i);
  bool matchComparison();
  bool dependsOnResults(Value value) const;
  /// Whether the body would take `challenger` in place of `best`.
  Expr wins(Expr challenger, Expr best) const;

  SmallVector<Operation *> combiners;
  /// Whether a number wins over a key that is NaN.
  bool replacesNaN = false;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_ANALYSIS_MERGEABLEREDUCTION_H
