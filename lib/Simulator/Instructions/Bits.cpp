//===- Bits.cpp - Logic, shifts and bit fields ----------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

constexpr std::string_view logicTypes = "pred b16 b32 b64";

template <typename Operation>
static Action decodeLogic(Decoder &decoder) {
  Type type = decoder.takeType(logicTypes);
  return decoder.compute(Operation(), type, type);
}

static Action decodeNot(Decoder &decoder) {
  return decoder.compute(std::bit_not<>(), decoder.takeType(logicTypes));
}

static Action decodeLogicalNot(Decoder &decoder) {
  Type type = decoder.takeType("b16 b32 b64");
  return decoder.compute([=](uint64_t a) { return type.extend(a) == 0; }, type);
}

static Action decodeLookupLogic(Decoder &decoder) {
  Type type = decoder.takeType("b32");
  return decoder.compute(
      [](uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
        uint64_t result = 0;
        for (unsigned row = 0; row < 8; ++row)
          if (table >> row & 1)
            result |=
                (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
        return result;
      },
      type, type, type, type);
}

static Action decodeShiftLeft(Decoder &decoder) {
  return decoder.compute(
      [](uint64_t a, uint32_t amount) { return amount < 64 ? a << amount : 0; },
      decoder.takeType("b16 b32 b64"), u32Type);
}

static Action decodeShiftRight(Decoder &decoder) {
  Type type = decoder.takeType("b16 b32 b64 u16 u32 u64 s16 s32 s64");
  return decoder.compute(
      [=](uint64_t a, uint32_t amount) {
        return type.toInteger(a) >> std::min(amount, 64U);
      },
      type, u32Type);
}

static uint64_t concatenate(uint32_t low, uint32_t high) {
  return uint64_t{high} << 32 | low;
}

/// Returns the function that limits a bit count, as `.clamp` or `.wrap` says.
static auto takeCountMode(Decoder &decoder) {
  return [clamps = decoder.require("clamp wrap") == "clamp"](uint32_t count) {
    return clamps ? std::min(count, 32U) : count % 32;
  };
}

static Action decodeFunnelShift(Decoder &decoder) {
  bool isLeft = decoder.require("l r") == "l";
  auto limit = takeCountMode(decoder);
  Type type = decoder.takeType("b32");
  return decoder.compute(
      [=](uint32_t low, uint32_t high, uint32_t amount) {
        return concatenate(low, high) >>
               (isLeft ? 32 - limit(amount) : limit(amount));
      },
      type, type, u32Type);
}

static Action decodePermute(Decoder &decoder) {
  // Each named mode picks one of four ordinary selectors.
  static const std::map<std::string_view, std::array<uint16_t, 4>> modes = {
      {"f4e", {0x3210, 0x4321, 0x5432, 0x6543}},
      {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
      {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}},
      {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
      {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}},
      {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}}};
  std::string_view mode = decoder.takeAny("f4e b4e rc8 ecl ecr rc16");
  const uint16_t *selectors = mode.empty() ? nullptr : modes.at(mode).data();
  Type type = decoder.takeType("b32");
  return decoder.compute(
      [=](uint32_t low, uint32_t high, uint32_t selector) {
        if (selectors)
          selector = selectors[selector % 4];
        uint32_t result = 0;
        for (unsigned shift = 0; shift < 32; shift += 8, selector >>= 4) {
          uint32_t byte = concatenate(low, high) >> (selector & 7) * 8 & 0xff;
          if (selector & 8)
            byte = byte & 0x80 ? 0xff : 0;
          result |= byte << shift;
        }
        return result;
      },
      type, type, type);
}

/// The low `length` bits of `value`, extended as `type` is.
static uint64_t extendField(Type type, uint64_t value, unsigned length) {
  type.bits = std::min(length, 64U);
  return length ? type.extend(value) : 0;
}

static Action decodeExtractField(Decoder &decoder) {
  Type type = decoder.takeType("u32 u64 s32 s64");
  return decoder.compute(
      [=](uint64_t a, uint8_t start, uint8_t length) {
        return extendField(type, type.toInteger(a) >> std::min<int>(start, 64),
                           length);
      },
      type, u32Type, u32Type);
}

static Action decodeInsertField(Decoder &decoder) {
  Type type = decoder.takeType("b32 b64");
  return decoder.compute(
      [](uint64_t field, uint64_t base, uint8_t start, uint8_t length) {
        if (start >= 64)
          return base;
        uint64_t mask = lowBits(length) << start;
        return (base & ~mask) | (field << start & mask);
      },
      type, type, u32Type, u32Type);
}

static Action decodeExtend(Decoder &decoder) {
  auto limit = takeCountMode(decoder);
  Type type = decoder.takeType("u32 s32");
  return decoder.compute(
      [=](uint64_t a, uint32_t length) {
        return extendField(type, a, limit(length));
      },
      type, u32Type);
}

static Action decodeMask(Decoder &decoder) {
  auto limit = takeCountMode(decoder);
  Type type = decoder.takeType("b32");
  return decoder.compute(
      [=](uint32_t start, uint32_t length) {
        return lowBits(limit(length)) << limit(start);
      },
      type, type);
}

static Action decodePopulationCount(Decoder &decoder) {
  Type type = decoder.takeType("b32 b64");
  return decoder.compute(
      [=](uint64_t a) { return __builtin_popcountll(type.extend(a)); }, type);
}

static unsigned getBitWidth(uint64_t value) {
  return value ? 64 - __builtin_clzll(value) : 0;
}

static Action decodeCountLeadingZeros(Decoder &decoder) {
  Type type = decoder.takeType("b32 b64");
  return decoder.compute(
      [=](uint64_t a) { return type.bits - getBitWidth(type.extend(a)); },
      type);
}

static Action decodeFindBit(Decoder &decoder) {
  bool wantShift = decoder.take("shiftamt");
  Type type = decoder.takeType("u32 u64 s32 s64");
  return decoder.compute(
      [=](uint64_t a) {
        unsigned width =
            getBitWidth(type.extend(type.toInteger(a) < 0 ? ~a : a));
        return width && wantShift ? type.bits - width : width - 1;
      },
      type);
}

static Action decodeReverse(Decoder &decoder) {
  Type type = decoder.takeType("b32 b64");
  return decoder.compute(
      [=](uint64_t a) {
        uint64_t result = 0;
        for (unsigned bit = 0; bit < type.bits; ++bit)
          result = result << 1 | (a >> bit & 1);
        return result;
      },
      type);
}

InstructionTable tokir::sim::getBitInstructions() {
  return {{"and", decodeLogic<std::bit_and<>>},
          {"bfe", decodeExtractField},
          {"bfi", decodeInsertField},
          {"bfind", decodeFindBit},
          {"bmsk", decodeMask},
          {"brev", decodeReverse},
          {"clz", decodeCountLeadingZeros},
          {"cnot", decodeLogicalNot},
          {"lop3", decodeLookupLogic},
          {"not", decodeNot},
          {"or", decodeLogic<std::bit_or<>>},
          {"popc", decodePopulationCount},
          {"prmt", decodePermute},
          {"shf", decodeFunnelShift},
          {"shl", decodeShiftLeft},
          {"shr", decodeShiftRight},
          {"szext", decodeExtend},
          {"xor", decodeLogic<std::bit_xor<>>}};
}
