//===- Reduction.h - Reductions that a kernel can run -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_REDUCTION_REDUCTION_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_REDUCTION_REDUCTION_H

#include "Analysis/MergeableReduction.h"
#include "Schedules/ElementReader.h"

namespace mlir::tok {

/// A mergeable `linalg.generic` that a kernel can run.
class Reduction : public MergeableReduction {
public:
  static std::optional<Reduction> matchForKernel(linalg::GenericOp op);

  linalg::GenericOp getOp() const { return cast<linalg::GenericOp>(*op); }

  /// The state of the one element `at`.
  Exprs getState(ElementReader &reader, const Point &at,
                 ArrayRef<Expr> empty) const;

  /// A selection beside a `maximumf` stops at the first NaN, which its parts
  /// cannot know. If there was one, this reduces the `length` elements of the
  /// result `at` again, in order. Otherwise it returns `results`.
  Exprs redoIfOrderMatters(Fusion &fusion, const KnownElements &known,
                           ArrayRef<Expr> at, Expr length,
                           ArrayRef<Expr> results,
                           ArrayRef<Expr> initial) const;

private:
  explicit Reduction(MergeableReduction body)
      : MergeableReduction(std::move(body)) {}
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
