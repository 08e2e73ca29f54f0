//===- Vectorizer.h - Scalar code for several columns -----------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_LOOPS_VECTORIZER_H
#define TOKIR_LIB_CODEGEN_LOOPS_VECTORIZER_H

#include "tokir/Support/Emitter.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tok {

/// Emits a block of scalar code, which is written for one column of a row, for
/// several neighbouring columns at once.
///
/// Upstream's vectoriser turns a lookup into a gather, and gives up on a
/// branch. This one finds what all columns of a row have in common, such as the
/// id and the branch that guards it, and leaves that scalar.
class Vectorizer {
public:
  /// The arguments in `counters` are not negative, and grow by one with each
  /// column. Those in `varying` may have any value in each.
  Vectorizer(Block &body, ValueRange counters, ValueRange varying = {});

  /// Whether columns take different branches, so that only one can be emitted
  /// at a time.
  bool isDivergent() const { return hasDiverged; }
  bool isUniform(Operation *op) const { return !columnOps.contains(op); }
  /// Whether an access is to neighbouring elements in neighbouring columns.
  bool isStream(Value buffer, ValueRange indices) const;
  /// The buffers of the accesses that are streams.
  ArrayRef<Value> getStreams() const { return streams.getArrayRef(); }
  bool isDefinedOutside(Value value) const;

  /// Emits what all columns of a row share.
  void emitRowStart(Emitter &e, IRMapping &mapping) const;

  struct Columns {
    int64_t width = 1;
    /// Whether a stream starts at a multiple of the width, by its last index.
    function_ref<bool(Value buffer, Value index)> isAligned;
    bool bypassesCache = false;
  };
  /// Emits the rest, and returns what the block yields. `mapping` has the first
  /// column's counters, and vectors for the varying arguments.
  Exprs emitColumns(Emitter &e, IRMapping &mapping, Columns columns) const;

private:
  /// How a value differs from one column to the next.
  enum class Kind { Uniform, Consecutive, Varying };
  class Widener;

  Kind getKind(Value value) const { return kinds.lookup(value); }
  bool isUniform(Value value) const { return getKind(value) == Kind::Uniform; }
  /// Whether `emitRowStart` emits `op`.
  bool startsRow(Operation *op) const {
    return isUniform(op) && !lateOps.contains(op);
  }

  void classify(Block &block);
  void classify(Operation *op);
  bool markVarying(ValueRange targets, ValueRange sources);

  Block *body;
  SmallVector<Value, 2> counters;
  DenseMap<Value, Kind> kinds;
  /// The ops that depend on the column.
  DenseSet<Operation *> columnOps;
  /// Uniform ops that must wait for one of those: a branch may yield a uniform
  /// value beside a varying one.
  DenseSet<Operation *> lateOps;
  SetVector<Value> streams;
  bool hasDiverged = false;
};

// Like the emitter's vector accesses, but for elements of any type. `isAligned`
// promises indices that are a multiple of the width.
Expr loadColumns(Emitter &e, Value buffer, ArrayRef<Expr> indices,
                 int64_t width, bool isAligned);
Operation *storeColumns(Expr values, Value buffer, ArrayRef<Expr> indices,
                        bool isAligned);

/// Makes a `vector.store`, which is aligned to 16 bytes, go around the cache.
void bypassCache(Operation *store);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_LOOPS_VECTORIZER_H
