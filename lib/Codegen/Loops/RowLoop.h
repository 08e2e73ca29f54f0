//===- RowLoop.h - A parallel loop as rows of vectors -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_LOOPS_ROWLOOP_H
#define TOKIR_LIB_CODEGEN_LOOPS_ROWLOOP_H

#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tok {

/// An `scf.parallel`, seen as rows whose *columns* are its innermost dimension.
/// It emits the body again, for one row and several columns at a time; a
/// schedule decides who runs which.
///
/// Upstream's vectoriser turns a lookup into a gather, and gives up on a
/// branch. This one finds what all columns of a row have in common, such as the
/// id and the branch that guards it, and leaves that scalar.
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
  /// How a value differs from one column to the next.
  enum class Kind { Uniform, Consecutive, Varying };
  class Widener;

  explicit RowLoop(scf::ParallelOp loop) : loop(loop) {}

  Kind getKind(Value value) const { return kinds.lookup(value); }
  bool isUniform(Value value) const { return getKind(value) == Kind::Uniform; }
  bool isUniform(Operation *op) const { return !columnOps.contains(op); }
  /// Whether `emitRowStart` emits `op`.
  bool startsRow(Operation *op) const {
    return isUniform(op) && !lateOps.contains(op);
  }
  /// Whether an access is to neighbouring elements in neighbouring columns.
  bool isStream(Value buffer, ValueRange indices) const;
  int64_t limitWidth(int64_t width) const;
  Expr countAccesses(Emitter &e, Operation *op) const;

  void classify(Block &block);
  void classify(Operation *op);
  bool markVarying(ValueRange targets, ValueRange sources);

  mutable scf::ParallelOp loop;
  DenseMap<Value, Kind> kinds;
  /// The ops that depend on the column.
  DenseSet<Operation *> columnOps;
  /// Uniform ops that must wait for one of those: a branch may yield a uniform
  /// value beside a varying one.
  DenseSet<Operation *> lateOps;
  /// The buffers of the accesses that are streams.
  SetVector<Value> streams;
  bool isDivergent = false;
};

/// Makes a `vector.store`, which is aligned to 16 bytes, go around the cache.
void bypassCache(Operation *store);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_LOOPS_ROWLOOP_H
