//===- Convert.cpp - Moves and conversions --------------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

/// A list's elements share the bits of `type` equally, lowest first.
static unsigned getPartBits(Type type, const std::vector<Operand> &parts) {
  if (type.kind != Type::Bits ||
      (parts.size() != 1 && parts.size() != 2 && parts.size() != 4))
    reject("only a .b type packs, and from one, two or four parts");
  return type.bits / parts.size();
}

static Action decodePack(Decoder &decoder, Type type) {
  std::vector<Operand> operands = decoder.getElements(1);
  unsigned bits = getPartBits(type, operands);
  std::vector<Register> parts = decoder.getSources(operands, type);
  return [=, result = decoder.getResult()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      uint64_t whole = 0;
      for (size_t i = 0; i < parts.size(); ++i)
        whole |= (warp[parts[i]][lane] & lowBits(bits)) << i * bits;
      warp[result][lane] = whole;
    }
  };
}

static Action decodeUnpack(Decoder &decoder, Type type) {
  std::vector<Operand> operands = decoder.getElements(0);
  unsigned bits = getPartBits(type, operands);
  std::vector<Register> parts = decoder.getResults(operands);
  return [=, source = decoder.getSource(1, type)](Warp &warp, LaneMask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      uint64_t whole = warp[source][lane];
      for (size_t i = 0; i < parts.size(); ++i)
        warp[parts[i]][lane] = whole >> i * bits;
    }
  };
}

static Action decodeMove(Decoder &decoder) {
  Type type =
      decoder.takeType("pred b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64");
  if (decoder.getOperand(0).kind == Operand::List)
    return decodeUnpack(decoder, type);
  if (decoder.getOperand(1).kind == Operand::List)
    return decodePack(decoder, type);
  return decoder.compute([](uint64_t a) { return a; }, type);
}

//===----------------------------------------------------------------------===//
// cvt
//===----------------------------------------------------------------------===//

static Action decodeIntegerToInteger(Decoder &decoder, Type to, Type from) {
  // The result's register may be wider than its type.
  if (decoder.take("sat"))
    return decoder.compute(
        [=](uint64_t a) { return to.saturate(from.toInteger(a)); }, from);
  return decoder.compute([=](uint64_t a) { return to.extend(from.extend(a)); },
                         from);
}

static Action decodeFloatToInteger(Decoder &decoder, Type to, Type from) {
  std::optional<Rounding> rounding = decoder.takeRounding(/*toInteger=*/true);
  if (!rounding)
    reject("expected an integer rounding mode");
  bool flushes = decoder.take("ftz") && from.bits == 32;
  // The conversion saturates whether or not it says so.
  decoder.take("sat");
  uint64_t fromNaN = from.bits == 64 || to.bits == 64 ? to.getSignBit() : 0;
  auto convert = [=](uint64_t a) {
    double value = std::nearbyint(from.toDouble(flushes ? from.flush(a) : a));
    if (std::isnan(value))
      return to.extend(fromNaN);
    return to.saturate(static_cast<Int128>(std::clamp(value, -0x1p65, 0x1p65)));
  };
  return withRounding(*rounding, decoder.compute(convert, from));
}

/// A double that rounds to `to` as the integer itself would.
static double integerToDouble(Type to, Type from, uint64_t bits) {
  uint64_t value = from.extend(bits);
  // Stand in for the digits that a double would round away with one odd digit.
  constexpr uint64_t lost = lowBits(11);
  constexpr Int128 exactLimit = Int128{1} << 53;
  Int128 exact = from.toInteger(bits);
  if (to.bits < 64 && (value & lost) &&
      (exact > exactLimit || exact < -exactLimit))
    value = (value & ~lost) | (lost + 1);
  return from.isSigned() ? static_cast<double>(static_cast<int64_t>(value))
                         : static_cast<double>(value);
}

static Action decodeToFloat(Decoder &decoder, Type to, Type from) {
  std::optional<Rounding> integral = decoder.takeRounding(/*toInteger=*/true);
  Rounding rounding =
      integral ? *integral : decoder.takeRounding().value_or(Rounding::Nearest);
  bool flushes = decoder.take("ftz"), saturates = decoder.take("sat");
  bool isRectified = decoder.take("relu");
  double limit = HUGE_VAL;
  if (decoder.take("satfinite"))
    limit = to.toDouble(to.getLargestFinite());
  else if (to.bits == 8)
    reject("expected the modifier .satfinite");

  auto convert = [=](uint64_t a) {
    double value =
        from.isFloat()
            ? from.toDouble(flushes && from.bits == 32 ? from.flush(a) : a)
            : integerToDouble(to, from, a);
    if (integral)
      value = std::nearbyint(value);
    if (saturates)
      value = saturateFloat(value);
    if (isRectified)
      value = rectify(value);
    uint64_t bits = to.fromDouble(std::clamp(value, -limit, limit));
    return flushes && to.bits == 32 ? to.flush(bits) : bits;
  };
  auto convertPair = [=](uint64_t high, uint64_t low) {
    return convert(high) << to.bits | convert(low);
  };

  if (to.numElements == 1)
    return withRounding(rounding, decoder.compute(convert, from));
  if (from.numElements == 1)
    return withRounding(rounding, decoder.compute(convertPair, from, from));
  return withRounding(
      rounding,
      decoder.compute(
          [=](uint64_t a) { return convertPair(a >> from.bits, a); }, from));
}

static Action decodeConvert(Decoder &decoder) {
  constexpr std::string_view types = "u8 u16 u32 u64 s8 s16 s32 s64 e4m3x2 "
                                     "e5m2x2 f16 f16x2 bf16 bf16x2 f32 f64";
  Type to = decoder.takeType(types);
  Type from = decoder.takeType(types);
  if (from.numElements > to.numElements)
    reject("a packed type converts only to another");
  if (to.isFloat())
    return decodeToFloat(decoder, to, from);
  return from.isFloat() ? decodeFloatToInteger(decoder, to, from)
                        : decodeIntegerToInteger(decoder, to, from);
}

InstructionTable tokir::sim::getConvertInstructions() {
  return {{"cvt", decodeConvert}, {"mov", decodeMove}};
}
