//===- Contraction.h - Matrix products --------------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_CONTRACTION_CONTRACTION_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_CONTRACTION_CONTRACTION_H

#include "Schedules/Epilogue.h"

namespace mlir::tok {

/// A product of floats in any form, as `result[b, m, n] += left[b, m, k] *
/// weights[b, n, k]`. Here `n` is the result's last dimension, the *weights*
/// are the operand that has it, and each other letter stands for any number of
/// loops. Sums are kept in f32.
class Contraction {
public:
  static bool match(linalg::GenericOp op);

  /// Takes the casts and transposes of the operands into `fusion`, whose anchor
  /// is `op`, and starts its kernel.
  Contraction(Fusion &fusion, linalg::GenericOp op);

  // These give the elements in their narrowest type.
  /// Columns are `k`.
  ColumnCode readLeft(Expr batch, Expr m) const;
  /// Columns are `k`.
  ColumnCode readWeightsAlongK(Expr batch, Expr n) const;
  /// Columns are `n`.
  ColumnCode readWeightsAlongN(Expr batch, Expr k) const;
  /// Loads from what one of those gave. A width of 1 gives a scalar.
  /// `isAligned` promises that the column and the pitch are multiples of it.
  Expr load(const ColumnCode &code, Expr column, int64_t width = 1,
            bool isAligned = false) const;
  void prefetch(const ColumnCode &code, Expr column) const;

  /// Stores the sums for one row of the result, which are f32.
  Epilogue::Writer startRow(const Epilogue &epilogue, Expr batch, Expr m) const;

  Scheduler &e;
  Expr numBatches, numRows, numColumns, depth;
  /// Whether the weights' neighbours in memory are neighbours in `k`.
  bool hasWeightsAlongK = false;
  /// Whether that holds for the left operand, and reading it is just a load.
  bool hasPlainLeft = false;
  /// The types of the operands, before any cast that only widens them.
  Type leftType, weightType;

private:
  /// Positions in `getLoopOrder`.
  using Loops = SmallVector<unsigned, 2>;

  Expr getSize(const Loops &loops) const;
  void place(Exprs &point, const Loops &loops, Expr index) const;
  Expr read(ElementReader &reader, OpOperand *operand, Expr batch, Expr m,
            Expr n, Expr k) const;

  Fusion &fusion;
  mutable linalg::GenericOp op;
  OpOperand *left, *weights;
  Loops batchLoops, rowLoops, columnLoops, depthLoops;
  Exprs sizes;
};

/// Computes the columns from `begin` to `end` of every row, for `epilogue`.
void multiply(const Contraction &product, const Epilogue &epilogue, Expr begin,
              Expr end);
void multiplyOnCPU(const Contraction &product, const Epilogue &epilogue,
                   Expr begin, Expr end);
void multiplyOnGPU(const Contraction &product, const Epilogue &epilogue,
                   Expr begin, Expr end);

/// `begin` must be a multiple of this, so that tiles start aligned.
constexpr int64_t kColumnGranule = 96;

void scheduleContraction(Scheduler &e, linalg::GenericOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_CONTRACTION_CONTRACTION_H
