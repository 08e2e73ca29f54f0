//===- Fusion.h - The ops that share a kernel -------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_FUSION_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_FUSION_H

#include "Schedules/OpQueries.h"
#include "Schedules/Schedule.h"

namespace mlir::tok {

/// The ops whose elements a kernel computes as it needs them, so that they are
/// not stored first. The kernel sees tensors as rows: all dimensions but the
/// last, which has the columns.
class Fusion {
public:
  /// `anchor` is the op whose kernel this is.
  Fusion(Scheduler &e, Operation *anchor);

  Scheduler &getScheduler() const { return e; }
  bool contains(Operation *op) const { return members.contains(op); }

  bool isReadOnlyByMembers(Operation *op) const;

  /// Takes in the elementwise ops behind `tensor` that nothing else reads.
  void addProducers(Value tensor);
  /// The same, for an anchor that can leave out the last columns. If `tensor`
  /// is the first columns of a wider one, that is returned in its place.
  Value addLeadingColumns(Value tensor);
  /// `addProducers` for the operands that `op` reads once.
  void addProducersOf(linalg::GenericOp op);
  /// Takes in the casts and transposes behind `tensor`, whoever else reads
  /// them.
  void addConversions(Value tensor);

  /// What a tensor has for each row of the kernel.
  enum class Extent { Columns, Scalar };
  /// Accepts a reduction over the columns.
  using ReductionFilter = function_ref<bool(linalg::GenericOp)>;
  /// Takes in the elementwise ops that read the anchor's results in the same
  /// row and column, or spread a scalar over a few columns. With `reduces`,
  /// also those that spread it over many, and further reductions.
  void addConsumers(Extent ofAnchor, ReductionFilter reduces = nullptr);
  /// The anchor, and then the consumers in their order.
  ArrayRef<Operation *> getConsumers() const { return consumers; }
  Extent getExtent(Value tensor) const { return extents.at(tensor); }
  /// The results of those that something outside the kernel reads.
  SmallVector<Value> getOutputs() const;

  /// Must precede the kernel's code. That goes where the scheduler stands, or
  /// before the last consumer if that is later.
  void startKernel();
  /// Must follow it, with a buffer for each of the outputs.
  void replaceOutputs(ArrayRef<Expr> buffers);

  // These build before the kernel, from wherever they are called.
  Expr getBuffer(Value tensor);
  /// The buffer of `tensor`, which the kernel may overwrite. It must come
  /// first.
  Expr takeBuffer(Value tensor);
  Expr getFlatBuffer(Value tensor);
  Exprs getSizes(Value tensor);
  /// In the order of `getLoopOrder`.
  Exprs getLoopSizes(linalg::GenericOp op);

  /// The size of the narrowest elements that are loaded for a row of `tensor`.
  int64_t getElementBytes(Value tensor) const;
  int64_t getElementBytes(linalg::GenericOp op) const;

private:
  int64_t getElementBytes(SetVector<Value> tensors) const;
  bool isReadOutside(Value tensor) const;
  std::optional<Extent> findExtent(Operation *reader,
                                   ReductionFilter reduces) const;

  Scheduler &e;
  Operation *anchor;
  /// What the kernel needs is built before this op.
  Operation *start = nullptr;
  DenseSet<Operation *> members;
  SmallVector<Operation *> consumers;
  DenseMap<Value, Extent> extents;
  DenseMap<Value, Expr> buffers, flatBuffers;
  DenseMap<Value, Exprs> sizes;
  size_t numBodyOps = 0;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_FUSION_H
