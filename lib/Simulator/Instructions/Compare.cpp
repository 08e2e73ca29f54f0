//===- Compare.cpp - Comparison and selection -----------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

constexpr std::string_view selectableTypes =
    "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";

namespace {
/// What `setp` and `set` share: `a CMP b`, perhaps joined with a predicate.
class Comparison {
public:
  explicit Comparison(Decoder &decoder);

  /// The two results of `setp` in one lane: one for each element of a packed
  /// type, and otherwise from the comparison and from its opposite.
  std::pair<bool, bool> evaluate(Warp &warp, unsigned lane) const {
    uint64_t x = warp[a][lane], y = warp[b][lane];
    bool first = compare(x, y);
    bool second = type.numElements == 2
                      ? compare(x >> type.bits, y >> type.bits)
                      : !first;
    unsigned row = 2 * other.holdsFor(warp[other.reg][lane]);
    return {joinTable >> (row + first) & 1, joinTable >> (row + second) & 1};
  }

  Type type;

private:
  enum : unsigned { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

  template <typename T>
  static unsigned order(T x, T y) {
    return x < y ? Less : x == y ? Equal : x > y ? Greater : Unordered;
  }

  bool compare(uint64_t x, uint64_t y) const {
    if (!type.isFloat())
      return accepted & order(type.toInteger(x), type.toInteger(y));
    if (flushes) {
      x = type.flush(x);
      y = type.flush(y);
    }
    return accepted & order(type.toDouble(x), type.toDouble(y));
  }

  Register a, b;
  bool flushes;
  unsigned accepted;
  Predicate other = {sinkRegister, false};
  /// A truth table, indexed by the other predicate and then the comparison.
  unsigned joinTable = 0b1010;
};
} // namespace

Comparison::Comparison(Decoder &decoder)
    : type(decoder.takeType("b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 "
                            "bf16 bf16x2 f32 f64")),
      a(decoder.getSource(1, type)), b(decoder.getSource(2, type)),
      flushes(type.isFloat() && decoder.take("ftz")) {
  static const std::map<std::string_view, unsigned> relations = {
      {"eq", Equal},      {"ne", Less | Greater},
      {"lt", Less},       {"le", Less | Equal},
      {"gt", Greater},    {"ge", Greater | Equal},
      {"lo", Less},       {"ls", Less | Equal},
      {"hi", Greater},    {"hs", Greater | Equal},
      {"nan", Unordered}, {"num", Less | Equal | Greater}};
  std::string_view relation = decoder.require(
      type.isFloat()    ? "eq ne lt le gt ge equ neu ltu leu gtu geu num nan"
      : type.isSigned() ? "eq ne lt le gt ge"
                        : "eq ne lt le gt ge lo ls hi hs");
  accepted = relation.back() == 'u'
                 ? relations.at(relation.substr(0, 2)) | Unordered
                 : relations.at(relation);

  std::string_view join = decoder.takeAny("and or xor");
  if (join.empty())
    return;
  other = decoder.getPredicate(3);
  joinTable = getIntegerReduction(join, u32Type)(0b1010, 0b1100);
}

static Action decodeSetPredicate(Decoder &decoder) {
  Comparison comparison(decoder);
  return [comparison, results = decoder.getResultPair()](Warp &warp,
                                                         LaneMask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      auto [first, second] = comparison.evaluate(warp, lane);
      warp[results.first][lane] = first;
      warp[results.second][lane] = second;
    }
  };
}

static Action decodeSet(Decoder &decoder) {
  Type type = decoder.takeType("u16 s16 u32 s32 f16 f16x2 bf16 bf16x2 f32");
  Comparison comparison(decoder);
  bool isPacked = comparison.type.numElements == 2;
  uint64_t truth =
      type.isFloat() ? type.fromDouble(1) : lowBits(isPacked ? 16 : type.bits);
  return [=, result = decoder.getResult()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : Lanes(lanes)) {
      auto [first, second] = comparison.evaluate(warp, lane);
      warp[result][lane] =
          (first ? truth : 0) | (isPacked && second ? truth << 16 : 0);
    }
  };
}

static Action decodeSelect(Decoder &decoder) {
  Type type = decoder.takeType(selectableTypes);
  Predicate condition = decoder.getPredicate(3);
  return lanewise([=](uint64_t a, uint64_t b,
                      uint64_t c) { return condition.holdsFor(c) ? a : b; },
                  decoder.getResult(), decoder.getSource(1, type),
                  decoder.getSource(2, type), condition.reg);
}

static Action decodeSelectBySign(Decoder &decoder) {
  Type type = decoder.takeType(selectableTypes);
  Type selector = decoder.takeType("s32 f32");
  bool flushes = decoder.take("ftz");
  return decoder.compute(
      [=](uint64_t a, uint64_t b, uint64_t c) {
        if (!selector.isFloat())
          return selector.toInteger(c) >= 0 ? a : b;
        return selector.toDouble(flushes ? selector.flush(c) : c) >= 0 ? a : b;
      },
      type, type, selector);
}

InstructionTable tokir::sim::getCompareInstructions() {
  return {{"selp", decodeSelect},
          {"set", decodeSet},
          {"setp", decodeSetPredicate},
          {"slct", decodeSelectBySign}};
}
