//===- ElementReader.h - Scalar code for fused ops --------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_ELEMENTREADER_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_ELEMENTREADER_H

#include "Schedules/Fusion.h"

#include "mlir/IR/IRMapping.h"

#include <map>

namespace mlir::tok {

/// A place in a tensor, or in the loops of an op.
struct Point {
  Exprs indices;
  /// The same as a row-major position, where that is known.
  std::optional<Expr> position;
};

/// The elements that a kernel has in hand, by their tensor.
using KnownElements = DenseMap<Value, Expr>;

/// Builds the scalar code that gives the elements of tensors. It computes those
/// of fused ops, each once, and loads the others, through any slice. All goes
/// into one block.
class ElementReader {
public:
  explicit ElementReader(Fusion &fusion, KnownElements known = KnownElements())
      : known(std::move(known)), fusion(fusion), e(fusion.getScheduler()) {}

  Expr read(Value tensor, const Point &at);
  /// Reads a tensor that has one element for each row.
  Expr readScalar(Value tensor, Expr row);

  /// The same, or one that has a single element for all rows.
  Expr readParameter(Value tensor, Expr row);

  /// Runs the body of `op` where its loops stand `at`, which is in the order of
  /// `getLoopOrder`. `state` stands for the outputs, if it is given.
  IRMapping runBody(linalg::GenericOp op, const Point &at,
                    ArrayRef<Expr> state = {});

  /// Whether the rows of `buffer` may differ in length from the kernel's.
  bool isIndexedFreely(Value buffer) const {
    return freelyIndexed.contains(buffer);
  }

  /// Each of these stands for its tensor at every point.
  KnownElements known;

private:
  Expr compute(Value tensor, const Point &at);
  Expr readThroughSlice(tensor::ExtractSliceOp slice, const Point &at);
  Point findInSource(Operation *view, const Point &at);
  void copy(Operation *op, IRMapping &mapping);

  Fusion &fusion;
  Emitter &e;
  std::map<SmallVector<const void *>, Expr> elements;
  DenseSet<Value> freelyIndexed;
  bool isInColumnSlice = false;
};

/// The row-major position of `indices` in `sizes`.
Expr linearize(Emitter &e, ArrayRef<Expr> indices, ArrayRef<Expr> sizes);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_ELEMENTREADER_H
