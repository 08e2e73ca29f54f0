//===- Integer.cpp - Integer arithmetic -----------------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

constexpr std::string_view integerTypes = "u16 u32 u64 s16 s32 s64";
constexpr std::string_view packableTypes =
    "u16 u32 u64 s16 s32 s64 u16x2 s16x2";

std::function<uint64_t(uint64_t, uint64_t)>
tokir::sim::getIntegerReduction(std::string_view name, Type type) {
  if (name == "add")
    return std::plus<>();
  if (name == "and")
    return std::bit_and<>();
  if (name == "or")
    return std::bit_or<>();
  if (name == "xor")
    return std::bit_xor<>();
  return [type, wantMax = name == "max"](uint64_t a, uint64_t b) {
    return (type.toInteger(a) < type.toInteger(b)) == wantMax ? b : a;
  };
}

/// An instruction whose two sources and result have one type, perhaps packed.
template <typename Fn>
static Action computeBinary(Decoder &decoder, Type type, const Fn &fn) {
  return decoder.compute(
      [=](uint64_t a, uint64_t b) { return type.mapElements(fn, a, b); }, type,
      type);
}

/// Adds or subtracts two registers. A name ending in `c` takes the carry flag
/// in, and `.cc` sets it. `getFirst` makes the first term from two sources.
template <typename GetFirst>
static Action addWithCarry(Decoder &decoder, Type type, bool subtracts,
                           bool setsCarry, std::array<Register, 3> sources,
                           const GetFirst &getFirst) {
  Register result = decoder.getResult();
  Register carryOut = setsCarry ? carryRegister : sinkRegister;
  bool takesCarry = decoder.getName().back() == 'c';
  uint64_t mask = lowBits(type.bits);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      Int128 first =
          getFirst(warp[sources[0]][lane], warp[sources[1]][lane]) & mask;
      Int128 second = warp[sources[2]][lane] & mask;
      if (takesCarry)
        second += warp[carryRegister][lane] & 1;
      Int128 sum = subtracts ? first - second : first + second;
      warp[result][lane] = sum;
      warp[carryOut][lane] = sum >> type.bits;
    }
  };
}

static Action decodeAddOrSubtract(Decoder &decoder) {
  bool subtracts = decoder.getName()[0] == 's';
  bool setsCarry = decoder.take("cc");
  if (setsCarry || decoder.getName().back() == 'c') {
    Type type = decoder.takeType("u32 u64 s32 s64");
    Register a = decoder.getSource(1, type), b = decoder.getSource(2, type);
    return addWithCarry(decoder, type, subtracts, setsCarry, {a, a, b},
                        [](uint64_t first, uint64_t) { return first; });
  }

  int64_t sign = subtracts ? -1 : 1;
  if (decoder.take("sat")) {
    Type type = decoder.takeType("s32");
    return computeBinary(decoder, type, [=](uint64_t a, uint64_t b) {
      return type.saturate(type.toInteger(a) + sign * type.toInteger(b));
    });
  }
  return computeBinary(decoder, decoder.takeType(packableTypes),
                       [=](uint64_t a, uint64_t b) { return a + sign * b; });
}

namespace {
/// The part of a product that `.lo`, `.hi` or `.wide` asks for.
class Product {
public:
  explicit Product(Decoder &decoder) {
    bool is24Bit = decoder.getName().back() == '4';
    std::string_view part = decoder.require(is24Bit ? "lo hi" : "lo hi wide");
    type = decoder.takeType(is24Bit          ? "u32 s32"
                            : part == "wide" ? "u16 u32 s16 s32"
                                             : integerTypes);
    if (part == "hi")
      shift = is24Bit ? 16 : type.bits;
    if (is24Bit)
      type.bits = 24;
  }

  uint64_t operator()(uint64_t a, uint64_t b) const {
    if (shift == 0)
      return type.extend(a) * type.extend(b);
    using UInt128 = unsigned __int128;
    return static_cast<UInt128>(type.toInteger(a)) * type.toInteger(b) >> shift;
  }

  Type type = {};

private:
  unsigned shift = 0;
};
} // namespace

static Action decodeMultiply(Decoder &decoder) {
  Product product(decoder);
  return decoder.compute(product, product.type, product.type);
}

static Action decodeMultiplyAdd(Decoder &decoder) {
  Product product(decoder);
  Type type = product.type;
  bool setsCarry = decoder.take("cc");
  if (setsCarry || decoder.getName() == "madc")
    return addWithCarry(decoder, type, /*subtracts=*/false, setsCarry,
                        {decoder.getSource(1, type), decoder.getSource(2, type),
                         decoder.getSource(3, type)},
                        product);
  return decoder.compute(
      [=](uint64_t a, uint64_t b, uint64_t c) { return product(a, b) + c; },
      type, type, type);
}

static Action decodeDivide(Decoder &decoder) {
  Type type = decoder.takeType(integerTypes);
  bool wantRemainder = decoder.getName() == "rem";
  return computeBinary(decoder, type, [=](uint64_t a, uint64_t b) -> uint64_t {
    // PTX leaves the result of dividing by zero open, but it does not trap.
    Int128 dividend = type.toInteger(a), divisor = type.toInteger(b);
    if (divisor == 0)
      return UINT64_MAX;
    return wantRemainder ? dividend % divisor : dividend / divisor;
  });
}

static Action decodeMinOrMax(Decoder &decoder) {
  bool isRectified = decoder.take("relu");
  Type type = decoder.takeType(isRectified ? "s32 s16x2" : packableTypes);
  bool wantMax = decoder.getName() == "max";
  return computeBinary(decoder, type, [=](uint64_t a, uint64_t b) -> uint64_t {
    Int128 x = type.toInteger(a), y = type.toInteger(b);
    Int128 picked = wantMax ? std::max(x, y) : std::min(x, y);
    return isRectified && picked < 0 ? 0 : picked;
  });
}

static Action decodeAbsOrNegate(Decoder &decoder) {
  Type type = decoder.takeType("s16 s32 s64");
  bool negates = decoder.getName() == "neg";
  return decoder.compute(
      [=](uint64_t a) { return negates || (a & type.getSignBit()) ? -a : a; },
      type);
}

static Action decodeSumOfAbsoluteDifference(Decoder &decoder) {
  Type type = decoder.takeType(integerTypes);
  return decoder.compute(
      [=](uint64_t a, uint64_t b, uint64_t c) {
        return c + (type.toInteger(a) < type.toInteger(b) ? b - a : a - b);
      },
      type, type, type);
}

/// `dp4a` multiplies four bytes by four; `dp2a` two halves by two of the bytes.
static Action decodeDotProduct(Decoder &decoder) {
  unsigned count = decoder.getName() == "dp4a" ? 4 : 2;
  unsigned start = count == 2 && decoder.require("lo hi") == "hi" ? 16 : 0;
  Type left = decoder.takeType("u32 s32"), right = decoder.takeType("u32 s32");
  left.bits = 32 / count;
  right.bits = 8;
  return decoder.compute(
      [=](uint64_t a, uint64_t b, uint64_t sum) {
        for (unsigned i = 0; i < count; ++i)
          sum += left.extend(a >> i * left.bits) *
                 right.extend(b >> (start + i * 8));
        return sum;
      },
      u32Type, u32Type, u32Type);
}

InstructionTable tokir::sim::getIntegerInstructions() {
  return {{"abs", decodeAbsOrNegate},    {"add", decodeAddOrSubtract},
          {"addc", decodeAddOrSubtract}, {"div", decodeDivide},
          {"dp2a", decodeDotProduct},    {"dp4a", decodeDotProduct},
          {"mad", decodeMultiplyAdd},    {"mad24", decodeMultiplyAdd},
          {"madc", decodeMultiplyAdd},   {"max", decodeMinOrMax},
          {"min", decodeMinOrMax},       {"mul", decodeMultiply},
          {"mul24", decodeMultiply},     {"neg", decodeAbsOrNegate},
          {"rem", decodeDivide},         {"sad", decodeSumOfAbsoluteDifference},
          {"sub", decodeAddOrSubtract},  {"subc", decodeAddOrSubtract}};
}
