//===- ShapeConstraints.cpp - What an op's sizes must satisfy -------------===//

#include "tokir/Dialect/Tok/IR/ShapeConstraints.h"

#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tok;

AffineExpr ShapeConstraints::addSymbol(Symbol symbol) {
  symbols.push_back(symbol);
  return getAffineSymbolExpr(symbols.size() - 1, op->getContext());
}

AffineExpr ShapeConstraints::dim(Value shaped, int64_t dim) {
  auto type = cast<ShapedType>(shaped.getType());
  if (dim < 0)
    dim += type.getRank();
  // A builder asks before the ranks are verified.
  if (dim < 0 || dim >= type.getRank())
    return addSymbol({shaped, std::nullopt});
  return type.isDynamicDim(dim) ? addSymbol({shaped, dim})
                                : size(type.getDimSize(dim));
}

AffineExpr ShapeConstraints::size(OpFoldResult size) {
  // A constant operand stays a symbol: folding must not make an op invalid.
  if (auto value = dyn_cast<Value>(size))
    return addSymbol({value, std::nullopt});
  return this->size(*getConstantIntValue(size));
}

AffineExpr ShapeConstraints::size(int64_t size) {
  return getAffineConstantExpr(size, op->getContext());
}

void ShapeConstraints::requireEqual(AffineExpr lhs, AffineExpr rhs,
                                    const Twine &what) {
  constraints.push_back({Relation::Equal, lhs, rhs, what.str()});
}

void ShapeConstraints::requireAtMost(AffineExpr lhs, AffineExpr rhs,
                                     const Twine &what) {
  constraints.push_back({Relation::AtMost, lhs, rhs, what.str()});
}

void ShapeConstraints::requireMultiple(AffineExpr size, int64_t factor,
                                       const Twine &what) {
  constraints.push_back(
      {Relation::Multiple, size, this->size(factor), what.str()});
}

void ShapeConstraints::requireSameLeadingDims(Value lhs, Value rhs,
                                              int64_t count,
                                              const Twine &what) {
  for (int64_t i = 0; i < count; ++i)
    requireEqual(dim(lhs, i), dim(rhs, i), what + " in dimension " + Twine(i));
}

LogicalResult ShapeConstraints::verify() const {
  for (const Constraint &constraint : constraints) {
    auto lhsExpr = dyn_cast<AffineConstantExpr>(constraint.lhs);
    auto rhsExpr = dyn_cast<AffineConstantExpr>(constraint.rhs);
    if (!lhsExpr || !rhsExpr)
      continue;
    int64_t lhs = lhsExpr.getValue(), rhs = rhsExpr.getValue();
    auto fail = [&](StringRef relation) {
      return op->emitOpError("expects ")
             << constraint.what << ", but " << lhs << relation << rhs;
    };
    if (constraint.relation == Relation::Equal && lhs != rhs)
      return fail(" is not ");
    if (constraint.relation == Relation::AtMost && lhs > rhs)
      return fail(" exceeds ");
    if (constraint.relation == Relation::Multiple && lhs % rhs != 0)
      return fail(" is no multiple of ");
  }
  return success();
}

RankedTensorType ShapeConstraints::refineType(OpResult result) const {
  auto type = cast<RankedTensorType>(result.getType());
  SmallVector<int64_t> shape(type.getShape());
  auto refine = [&](AffineExpr unknown, AffineExpr known) {
    auto symbolExpr = dyn_cast<AffineSymbolExpr>(unknown);
    auto size = dyn_cast<AffineConstantExpr>(known);
    if (!symbolExpr || !size || size.getValue() < 0)
      return;
    const Symbol &symbol = symbols[symbolExpr.getPosition()];
    if (symbol.value == result && symbol.dim)
      shape[*symbol.dim] = size.getValue();
  };
  for (const Constraint &constraint : constraints) {
    if (constraint.relation != Relation::Equal)
      continue;
    refine(constraint.lhs, constraint.rhs);
    refine(constraint.rhs, constraint.lhs);
  }
  return type.clone(shape);
}

bool ShapeConstraints::dependsOnResult(AffineExpr expr) const {
  return llvm::any_of(llvm::enumerate(symbols), [&](const auto &symbol) {
    return symbol.value().value.getDefiningOp() == op &&
           expr.isFunctionOfSymbol(symbol.index());
  });
}

void ShapeConstraints::emitAssertions(OpBuilder &builder) const {
  Emitter e(op->getLoc(), builder);
  SmallVector<Value> values = llvm::map_to_vector(symbols, [&](Symbol symbol) {
    if (symbol.value.getDefiningOp() == op)
      return Value();
    return symbol.dim ? Value(e.dim(symbol.value, *symbol.dim)) : symbol.value;
  });
  auto expand = [&](AffineExpr expr) {
    return e(affine::expandAffineExpr(e, e.getLoc(), expr, {}, values));
  };

  for (const auto &[relation, lhs, rhs, what] : constraints) {
    // A result's dynamic size is whatever the constraint says.
    if (dependsOnResult(lhs) || dependsOnResult(rhs))
      continue;
    if (isa<AffineConstantExpr>(lhs) && isa<AffineConstantExpr>(rhs))
      continue;
    Expr left = expand(lhs), right = expand(rhs);
    Expr holds = relation == Relation::Equal    ? left == right
                 : relation == Relation::AtMost ? left <= right
                                                : left % right == 0;
    e.require(holds,
              "'" + op->getName().getStringRef() + "' op expects " + what);
  }
}
