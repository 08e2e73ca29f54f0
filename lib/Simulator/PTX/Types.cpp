//===- Types.cpp - PTX's types and their arithmetic -----------------------===//

#include "PTX/Types.h"

#include <algorithm>
#include <map>

using namespace tokir::sim;

const Type *tokir::sim::lookupType(std::string_view name) {
  static const std::map<std::string_view, Type> types = {
      {"pred", predType},
      {"b8", {Type::Bits, 8}},
      {"b16", {Type::Bits, 16}},
      {"b32", {Type::Bits, 32}},
      {"b64", {Type::Bits, 64}},
      {"u8", {Type::Unsigned, 8}},
      {"u16", {Type::Unsigned, 16}},
      {"u16x2", {Type::Unsigned, 16, 2}},
      {"u32", u32Type},
      {"u64", u64Type},
      {"s8", {Type::Signed, 8}},
      {"s16", {Type::Signed, 16}},
      {"s16x2", {Type::Signed, 16, 2}},
      {"s32", {Type::Signed, 32}},
      {"s64", {Type::Signed, 64}},
      {"e4m3x2", {Type::Float, 8, 2, 3}},
      {"e5m2x2", {Type::Float, 8, 2, 2}},
      {"f16", {Type::Float, 16, 1, 10}},
      {"f16x2", {Type::Float, 16, 2, 10}},
      {"bf16", {Type::Float, 16, 1, 7}},
      {"bf16x2", {Type::Float, 16, 2, 7}},
      {"f32", f32Type},
      {"f32x2", {Type::Float, 32, 2, 23}},
      {"f64", f64Type}};
  auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

uint64_t Type::saturate(Int128 value) const {
  Int128 max = lowBits(isSigned() ? bits - 1 : bits);
  return std::clamp<Int128>(value, isSigned() ? -max - 1 : 0, max);
}

uint64_t Type::getLargestFinite() const {
  uint64_t nan = getSignBit() - 1;
  return (hasInfinity() ? nan & ~lowBits(mantissaBits) : nan) - 1;
}

static double powerOfTwo(int exponent) {
  return bitCast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

double Type::decodeNarrow(uint64_t value) const {
  uint64_t magnitude = value & (getSignBit() - 1);
  double sign = value & getSignBit() ? -1 : 1;
  if (magnitude > getLargestFinite()) {
    bool isInfinite = hasInfinity() && magnitude == getLargestFinite() + 1;
    return isInfinite ? sign * HUGE_VAL : NAN;
  }
  int exponent = std::max<int>(magnitude >> mantissaBits, 1);
  int units = magnitude - ((exponent - 1) << mantissaBits);
  return sign * units * powerOfTwo(exponent - getBias() - mantissaBits);
}

uint64_t Type::encodeNarrow(double value) const {
  uint64_t sign = std::signbit(value) ? getSignBit() : 0;
  uint64_t largest = getLargestFinite();
  if (std::isinf(value))
    return sign | (largest + 1);

  // Count the value in units of its last place. A carry out of the mantissa
  // lands in the exponent, which is where it belongs.
  int exponent =
      static_cast<int>(bitCast<uint64_t>(value) >> 52 & 0x7ff) - 1023;
  exponent = std::max(exponent, 1 - getBias());
  uint64_t units =
      std::abs(std::lrint(value * powerOfTwo(mantissaBits - exponent)));
  uint64_t magnitude = ((exponent + getBias() - 1) << mantissaBits) + units;
  if (magnitude <= largest)
    return sign | magnitude;
  int rounding = std::fegetround();
  bool overflows =
      rounding == FE_TONEAREST || rounding == (sign ? FE_DOWNWARD : FE_UPWARD);
  return sign | (largest + overflows);
}
