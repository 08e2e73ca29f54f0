//===- Expr.h - Arithmetic on values, with operators ------------*- C++ -*-===//
//
// Lets code that builds IR say `row * width + 1`. Integers are signed, and
// float comparisons ordered. A literal takes the other operand's type, and a
// scalar is broadcast to the other operand's vector shape.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SUPPORT_EXPR_H
#define TOKIR_SUPPORT_EXPR_H

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/Value.h"

#include <optional>
#include <type_traits>

namespace mlir::tok {

class Emitter;

/// A value and the emitter that extends it, or a literal that has no type yet.
/// An operation needs at least one operand that is not a literal.
class Expr {
public:
  Expr() = default;
  Expr(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  Expr(T literal) : real(literal) {
    if constexpr (std::is_integral_v<T>)
      integer = literal;
  }

  operator Value() const { return value; }
  bool isLiteral() const { return !value; }
  Emitter &getEmitter() const { return *emitter; }
  Type getType() const { return value.getType(); }
  Type getElementType() const;

  /// The integer that this is known to be.
  std::optional<int64_t> getConstant() const;
  /// As a size or offset of a slice.
  OpFoldResult folded() const;

  /// This as a value of `type`: makes a literal a constant, and broadcasts.
  Expr as(Emitter &e, Type type) const;
  /// Converts the elements. Integers are sign-extended, except i1.
  Expr to(Type elementType) const;
  Expr toIndex() const;
  Expr toI32() const;
  Expr toI64() const;
  Expr toF32() const;
  /// Reinterprets the elements.
  Expr bitcast(Type elementType) const;

private:
  Emitter *emitter = nullptr;
  Value value;
  int64_t integer = 0;
  double real = 0;
};

Expr operator+(Expr lhs, Expr rhs);
Expr operator-(Expr lhs, Expr rhs);
Expr operator*(Expr lhs, Expr rhs);
/// Integer division and remainder are for operands that are not negative.
Expr operator/(Expr lhs, Expr rhs);
Expr operator%(Expr lhs, Expr rhs);
Expr ceilDiv(Expr lhs, Expr rhs);
Expr operator-(Expr operand);

Expr operator&(Expr lhs, Expr rhs);
Expr operator|(Expr lhs, Expr rhs);
Expr operator^(Expr lhs, Expr rhs);
Expr operator~(Expr operand);
Expr operator<<(Expr lhs, Expr rhs);
Expr operator>>(Expr lhs, Expr rhs);

Expr operator==(Expr lhs, Expr rhs);
Expr operator!=(Expr lhs, Expr rhs);
Expr operator<(Expr lhs, Expr rhs);
Expr operator<=(Expr lhs, Expr rhs);
Expr operator>(Expr lhs, Expr rhs);
Expr operator>=(Expr lhs, Expr rhs);
/// `0 <= value < size` in one comparison. `size` must not be negative.
Expr inRange(Expr value, Expr size);
Expr isNaN(Expr value);

/// Of floats, these return NaN if either operand is.
Expr min(Expr lhs, Expr rhs);
Expr max(Expr lhs, Expr rhs);
Expr clamp(Expr value, Expr low, Expr high);
/// At least one of the two choices is not a literal.
Expr select(Expr condition, Expr ifTrue, Expr ifFalse);

Expr abs(Expr value);
Expr exp(Expr value);
Expr log(Expr value);
Expr log1p(Expr value);
Expr sqrt(Expr value);
Expr popcount(Expr value);
Expr countTrailingZeros(Expr value);

} // namespace mlir::tok

#endif // TOKIR_SUPPORT_EXPR_H
