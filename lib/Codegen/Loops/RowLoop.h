//===- RowLoop.h - A parallel loop as rows of vectors -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_LOOPS_ROWLOOP_H
#define TOKIR_LIB_CODEGEN_LOOPS_ROWLOOP_H

#include "Loops/Vectorizer.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tok {

/// An `scf.parallel`, seen as rows whose *columns* are its innermost dimension.
/// It emits the body again, for one row and several columns at a time; a
/// schedule decides who runs which.
class RowLoop {
public:
  /// Fails unless the loop counts from zero in steps of one, with no results.
  static FailureOr<RowLoop> analyze(scf::ParallelOp loop);

  Expr getNumRows(Emitter &e) const;
  Expr getNumColumns(Emitter &e) const;

  /// The columns that `vectorBytes` hold of the widest or of the narrowest
  /// elements that the body streams. It is 1 if columns take different
  /// branches.
  int64_t getWidthByWidest(int64_t vectorBytes) const;
  int64_t getWidthByNarrowest(int64_t vectorBytes) const;

  /// Whether every row that the body streams starts at a multiple of `width`.
  Expr areRowsAligned(Emitter &e, int64_t width) const;
  /// Whether the start of a row reads memory, which is then worth sharing.
  bool startsWithLoads() const;
  /// The loads that walk along a row.
  SmallVector<memref::LoadOp> getStreamLoads() const;
  /// The conditions of the branches that all columns of a row take alike.
  SmallVector<Value> getRowGuards() const;
  /// The bytes that one column stores, or 0 unless all of them are streamed to
  /// buffers that the loop does not read.
  int64_t getStreamedResultBytes() const;
  /// Roughly, the memory accesses for one column.
  Expr estimateCost(Emitter &e) const;

  /// Emits what all columns of `row` share, and returns where to find it.
  IRMapping emitRowStart(Emitter &e, Expr row) const;

  struct Columns {
    Expr first;
    int64_t width = 1;
    /// `first` is a multiple of `width`, and `areRowsAligned` holds.
    bool isAligned = false;
    /// Stores go around the cache. Rows and `first` are aligned to 16 bytes.
    bool bypassesCache = false;
  };
  void emitColumns(Emitter &e, IRMapping row, Columns columns) const;
  /// Prefetches what `emitColumns` would stream in for `row` and `column`.
  void prefetchColumn(Emitter &e, const IRMapping &row, Expr column) const;

private:
  explicit RowLoop(scf::ParallelOp loop)
      : loop(loop), body(*loop.getBody(), loop.getInductionVars().back()) {}

  int64_t limitWidth(int64_t width) const;
  Expr countAccesses(Emitter &e, Operation *op) const;

  mutable scf::ParallelOp loop;
  Vectorizer body;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_LOOPS_ROWLOOP_H
