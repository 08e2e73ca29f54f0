//===- Bodies.h - What the scalars of a linalg body mean --------*- C++ -*-===//

#ifndef TOKIR_LIB_CONVERSION_LINALGTOTOK_BODIES_H
#define TOKIR_LIB_CONVERSION_LINALGTOTOK_BODIES_H

#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::tok {

/// A tensor, and the map from a linalg op's loops to its elements.
struct Access {
  Value tensor;
  AffineMap map;
};

/// The user of `op`, if it has one use, in its own block.
Operation *getOnlyUser(Operation *op);

/// What `op` copies to its result, if it only broadcasts or transposes. The map
/// is from the result's dimensions.
std::optional<Access> getCopied(linalg::LinalgOp op);

/// The loop of `op` whose position `scalar` is: a `linalg.index`, or an element
/// of a tensor of positions, in 32 bits or more.
std::optional<unsigned> getCountedLoop(linalg::LinalgOp op, Value scalar);

/// The part of a body that computes some of its scalars, to be run as an op of
/// its own over fewer loops.
class BodySlice {
public:
  explicit BodySlice(linalg::LinalgOp op) : op(op), loops(op.getNumLoops()) {}

  /// Adds all that `scalar` comes from. Fails if that cannot run apart.
  bool add(Value scalar);

  /// The loops along which the scalars vary.
  const llvm::SmallBitVector &getLoops() const { return loops; }
  bool readsTensors() const;

  /// A tensor with a dimension for each loop in `over`. `element` gets the new
  /// forms of the scalars, and the elements of `more`, which have that shape
  /// too.
  Value build(Emitter &e, ArrayRef<unsigned> over, Type elementType,
              ValueRange more,
              function_ref<Expr(const IRMapping &, ValueRange)> element);

private:
  linalg::LinalgOp op;
  llvm::SmallBitVector loops;
  llvm::MapVector<Value, Access> inputs;
  /// Each comes after its operands.
  SetVector<Operation *> steps;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CONVERSION_LINALGTOTOK_BODIES_H
