//===- Expr.cpp - Arithmetic on values, with operators --------------------===//

#include "tokir/Support/Expr.h"

#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

static Type withElementType(Type type, Type elementType) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    return shaped.clone(elementType);
  return elementType;
}

static bool isFloat(Expr value) {
  return isa<FloatType>(value.getElementType());
}

Type Expr::getElementType() const { return getElementTypeOrSelf(value); }

std::optional<int64_t> Expr::getConstant() const {
  return isLiteral() ? integer : getConstantIntValue(value);
}

OpFoldResult Expr::folded() const { return getAsOpFoldResult(value); }

Expr Expr::as(Emitter &e, Type type) const {
  Expr result = *this;
  if (isLiteral()) {
    Type element = getElementTypeOrSelf(type);
    result = isa<FloatType>(element)
                 ? e.constant(e.getFloatAttr(element, real))
                 : e.constant(e.getIntegerAttr(element, integer));
  }
  if (isa<VectorType>(type) && !isa<VectorType>(result.getType()))
    return e.emit<vector::BroadcastOp>(withElementType(type, result.getType()),
                                       Value(result));
  return result;
}

Expr Expr::to(Type target) const {
  Type source = getElementType(), type = withElementType(getType(), target);
  Emitter &e = *emitter;
  if (source == target)
    return *this;
  if (source.isInteger(1))
    return select(*this, Expr(1).as(e, type), 0);
  if (source.isIndex() || target.isIndex())
    return e.emit<arith::IndexCastOp>(type, value);

  unsigned from = source.getIntOrFloatBitWidth();
  unsigned to = target.getIntOrFloatBitWidth();
  if (!isa<FloatType>(source))
    return from < to ? e.emit<arith::ExtSIOp>(type, value)
                     : e.emit<arith::TruncIOp>(type, value);
  if (from == to)
    return toF32().to(target);
  return from < to ? e.emit<arith::ExtFOp>(type, value)
                   : e.emit<arith::TruncFOp>(type, value);
}

Expr Expr::toIndex() const { return to(emitter->getIndexType()); }
Expr Expr::toI32() const { return to(emitter->getI32Type()); }
Expr Expr::toI64() const { return to(emitter->getI64Type()); }
Expr Expr::toF32() const { return to(emitter->getF32Type()); }

Expr Expr::bitcast(Type elementType) const {
  return emitter->emit<arith::BitcastOp>(
      withElementType(getType(), elementType), value);
}

/// Gives the two operands one type.
static void unify(Expr &lhs, Expr &rhs) {
  bool followRhs =
      lhs.isLiteral() || (!rhs.isLiteral() && isa<VectorType>(rhs.getType()));
  Expr model = followRhs ? rhs : lhs;
  lhs = lhs.as(model.getEmitter(), model.getType());
  rhs = rhs.as(model.getEmitter(), model.getType());
}

template <typename IntOp, typename FloatOp = IntOp>
static Expr binary(Expr lhs, Expr rhs) {
  unify(lhs, rhs);
  Emitter &e = lhs.getEmitter();
  return isFloat(lhs) ? e.emit<FloatOp>(Value(lhs), Value(rhs))
                      : e.emit<IntOp>(Value(lhs), Value(rhs));
}

template <typename Op>
static Expr unary(Expr operand) {
  return operand.getEmitter().emit<Op>(Value(operand));
}

static Expr compare(CmpIPredicate ifInt, CmpFPredicate ifFloat, Expr lhs,
                    Expr rhs) {
  unify(lhs, rhs);
  Emitter &e = lhs.getEmitter();
  return isFloat(lhs) ? e.emit<arith::CmpFOp>(ifFloat, Value(lhs), Value(rhs))
                      : e.emit<arith::CmpIOp>(ifInt, Value(lhs), Value(rhs));
}

Expr tok::operator+(Expr lhs, Expr rhs) {
  return binary<arith::AddIOp, arith::AddFOp>(lhs, rhs);
}
Expr tok::operator-(Expr lhs, Expr rhs) {
  return binary<arith::SubIOp, arith::SubFOp>(lhs, rhs);
}
Expr tok::operator*(Expr lhs, Expr rhs) {
  return binary<arith::MulIOp, arith::MulFOp>(lhs, rhs);
}
Expr tok::operator/(Expr lhs, Expr rhs) {
  return binary<arith::DivUIOp, arith::DivFOp>(lhs, rhs);
}
Expr tok::operator%(Expr lhs, Expr rhs) {
  return binary<arith::RemUIOp>(lhs, rhs);
}
Expr tok::ceilDiv(Expr lhs, Expr rhs) {
  unify(lhs, rhs);
  return (lhs + (rhs - 1)) / rhs;
}
Expr tok::operator-(Expr operand) {
  return isFloat(operand) ? unary<arith::NegFOp>(operand) : 0 - operand;
}

Expr tok::operator&(Expr lhs, Expr rhs) {
  return binary<arith::AndIOp>(lhs, rhs);
}
Expr tok::operator|(Expr lhs, Expr rhs) {
  return binary<arith::OrIOp>(lhs, rhs);
}
Expr tok::operator^(Expr lhs, Expr rhs) {
  return binary<arith::XOrIOp>(lhs, rhs);
}
Expr tok::operator~(Expr operand) { return operand ^ -1; }
Expr tok::operator<<(Expr lhs, Expr rhs) {
  return binary<arith::ShLIOp>(lhs, rhs);
}
Expr tok::operator>>(Expr lhs, Expr rhs) {
  return binary<arith::ShRSIOp>(lhs, rhs);
}

Expr tok::operator==(Expr lhs, Expr rhs) {
  return compare(CmpIPredicate::eq, CmpFPredicate::OEQ, lhs, rhs);
}
Expr tok::operator!=(Expr lhs, Expr rhs) {
  return compare(CmpIPredicate::ne, CmpFPredicate::ONE, lhs, rhs);
}
Expr tok::operator<(Expr lhs, Expr rhs) {
  return compare(CmpIPredicate::slt, CmpFPredicate::OLT, lhs, rhs);
}
Expr tok::operator<=(Expr lhs, Expr rhs) {
  return compare(CmpIPredicate::sle, CmpFPredicate::OLE, lhs, rhs);
}
Expr tok::operator>(Expr lhs, Expr rhs) {
  return compare(CmpIPredicate::sgt, CmpFPredicate::OGT, lhs, rhs);
}
Expr tok::operator>=(Expr lhs, Expr rhs) {
  return compare(CmpIPredicate::sge, CmpFPredicate::OGE, lhs, rhs);
}
Expr tok::inRange(Expr value, Expr size) {
  unify(value, size);
  return value.getEmitter().emit<arith::CmpIOp>(CmpIPredicate::ult,
                                                Value(value), Value(size));
}
Expr tok::isNaN(Expr value) {
  return value.getEmitter().emit<arith::CmpFOp>(CmpFPredicate::UNO,
                                                Value(value), Value(value));
}

Expr tok::min(Expr lhs, Expr rhs) {
  return binary<arith::MinSIOp, arith::MinimumFOp>(lhs, rhs);
}
Expr tok::max(Expr lhs, Expr rhs) {
  return binary<arith::MaxSIOp, arith::MaximumFOp>(lhs, rhs);
}
Expr tok::clamp(Expr value, Expr low, Expr high) {
  return min(max(value, low), high);
}
Expr tok::select(Expr condition, Expr ifTrue, Expr ifFalse) {
  Emitter &e = condition.getEmitter();
  unify(ifTrue, ifFalse);
  return e.emit<arith::SelectOp>(Value(condition),
                                 Value(ifTrue.as(e, condition.getType())),
                                 Value(ifFalse.as(e, condition.getType())));
}

Expr tok::abs(Expr value) { return unary<math::AbsFOp>(value); }
Expr tok::exp(Expr value) { return unary<math::ExpOp>(value); }
Expr tok::log(Expr value) { return unary<math::LogOp>(value); }
Expr tok::log1p(Expr value) { return unary<math::Log1pOp>(value); }
Expr tok::sqrt(Expr value) { return unary<math::SqrtOp>(value); }
Expr tok::popcount(Expr value) { return unary<math::CtPopOp>(value); }
Expr tok::countTrailingZeros(Expr value) {
  return unary<math::CountTrailingZerosOp>(value);
}
