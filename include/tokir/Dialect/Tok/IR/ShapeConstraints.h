//===- ShapeConstraints.h - What an op's sizes must satisfy -----*- C++ -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_SHAPECONSTRAINTS_H
#define TOKIR_DIALECT_TOK_IR_SHAPECONSTRAINTS_H

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

#include <optional>
#include <string>

namespace mlir::tok {

/// Relations between the sizes of one op. A size is an affine expression, in
/// which each dynamic dimension or index operand is a symbol. Each `what`
/// completes the sentence "the op expects ...".
class ShapeConstraints {
public:
  explicit ShapeConstraints(Operation *op) : op(op) {}

  /// A dimension of an operand or result. A negative one counts from the end.
  AffineExpr dim(Value shaped, int64_t dim);
  AffineExpr size(OpFoldResult size);
  AffineExpr size(int64_t size);

  void requireEqual(AffineExpr lhs, AffineExpr rhs, const Twine &what);
  void requireAtMost(AffineExpr lhs, AffineExpr rhs, const Twine &what);
  void requireMultiple(AffineExpr size, int64_t factor, const Twine &what);

  /// Requires that the first `count` dimensions of the two values agree.
  void requireSameLeadingDims(Value lhs, Value rhs, int64_t count,
                              const Twine &what);

  /// Reports the first constraint that static sizes break.
  LogicalResult verify() const;

  /// The type of `result`, with each dynamic size made static that is required
  /// to equal a static one.
  RankedTensorType refineType(OpResult result) const;

  /// Emits a `cf.assert` for each constraint that waits for the operands'
  /// sizes.
  void emitAssertions(OpBuilder &builder) const;

private:
  enum class Relation { Equal, AtMost, Multiple };
  struct Constraint {
    Relation relation;
    AffineExpr lhs, rhs;
    std::string what;
  };
  /// An index value, or a dimension of a shaped one.
  struct Symbol {
    Value value;
    std::optional<int64_t> dim;
  };

  AffineExpr addSymbol(Symbol symbol);
  bool dependsOnResult(AffineExpr expr) const;

  Operation *op;
  SmallVector<Symbol> symbols;
  SmallVector<Constraint> constraints;
};

} // namespace mlir::tok

#endif // TOKIR_DIALECT_TOK_IR_SHAPECONSTRAINTS_H
