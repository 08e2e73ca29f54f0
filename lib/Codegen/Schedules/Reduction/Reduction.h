//===- Reduction.h - Reductions whose parts can merge -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_REDUCTION_REDUCTION_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_REDUCTION_REDUCTION_H

#include "Schedules/ElementReader.h"

namespace mlir::tok {

/// A `linalg.generic` whose reduction can be cut into parts that are merged in
/// any order. Each result is of one of two kinds.
///
/// A *combination* is `op(result, term)` for an associative and commutative op,
/// perhaps skipped under a condition. Its parts start from the op's identity.
///
/// A *selection*, such as an argmax, keeps what came with the element that won
/// a comparison. Its parts start from the initial values, and remember the
/// column that they took, so that ties fall as they would in order.
class Reduction {
public:
  static std::optional<Reduction> match(linalg::GenericOp op);

  linalg::GenericOp getOp() const { return op; }
  bool selects() const { return bool(takes); }
  /// The op that combines result `i`, or null for a selection.
  Operation *getCombiner(unsigned i) const { return combiners[i]; }
  /// What the only result combines with, if it never skips an element.
  Value getOnlyTerm() const;

  // A *state* has a value for each result, and then a selection's column.

  SmallVector<Type> getStateTypes() const;
  /// The state of no elements. `initial` has the elements of the op's outputs.
  Exprs getEmptyState(Emitter &e, ArrayRef<Expr> initial) const;
  /// The state of the one element `at`.
  Exprs getState(ElementReader &reader, const Point &at,
                 ArrayRef<Expr> empty) const;
  Exprs merge(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) const;
  /// The results, from the state of all elements.
  Exprs finish(ArrayRef<Expr> state, ArrayRef<Expr> initial) const;

  /// A selection beside a `maximumf` stops at the first NaN, which its parts
  /// cannot know. If there was one, this reduces the `length` elements of the
  /// result `at` again, in order. Otherwise it returns `results`.
  Exprs redoIfOrderMatters(Fusion &fusion, const KnownElements &known,
                           ArrayRef<Expr> at, Expr length,
                           ArrayRef<Expr> results,
                           ArrayRef<Expr> initial) const;

private:
  explicit Reduction(linalg::GenericOp op) : op(op) {}

  bool matchResult(unsigned i);
  bool matchComparison();
  bool dependsOnResults(Value value) const;
  /// Whether the body would take `challenger` in place of `best`.
  Expr wins(Expr challenger, Expr best) const;

  mutable linalg::GenericOp op;
  SmallVector<Operation *> combiners;
  /// For each result, what it is combined with or replaced by.
  SmallVector<Value> terms;
  /// The selections' condition, and its value when they take the new element.
  Value takes;
  bool takesIf = true;
  /// The result that the condition compares.
  unsigned key = 0;
};

/// Schedules a reduction along the elements that lie next to each other.
void reduceAlongRows(Scheduler &e, const Reduction &reduction);
/// Whether teams suit `op`: it reduces one loop, along which it reads memory.
bool runsAlongRows(linalg::GenericOp op);

/// Whether `op` may combine enough elements for its schedule to matter.
bool isLong(linalg::GenericOp op);
bool canReduceInSteps(const Reduction &reduction);
/// Replaces it with one op that reduces parts, and one that merges them.
void reduceInSteps(Scheduler &e, const Reduction &reduction);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_REDUCTION_REDUCTION_H
