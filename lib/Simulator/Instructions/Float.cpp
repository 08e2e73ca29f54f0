//===- Float.cpp - Floating-point arithmetic ------------------------------===//
//
// Everything is computed in double precision and then rounded to its own type.
// That gives the correctly rounded sum, product, quotient and root of narrower
// floats, which have under half of a double's digits; only fma needs more care.
// An approximate instruction returns the exact result, rounded.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

constexpr std::string_view floatTypes = "f16 f16x2 bf16 bf16x2 f32 f32x2 f64";

double tokir::sim::pickFloat(double a, double b, bool wantMax,
                             bool propagateNaN) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) == propagateNaN ? a : b;
  bool isLess = a == b ? std::signbit(a) : a < b;
  return isLess == wantMax ? b : a;
}

namespace {
/// The type and the modifiers that most float instructions share.
struct FloatMode {
  explicit FloatMode(Decoder &decoder, std::string_view types = floatTypes)
      : type(decoder.takeType(types)), flushes(decoder.take("ftz")) {}

  /// Takes the modifiers of the instructions that round.
  FloatMode &takeRounding(Decoder &decoder) {
    rounding = decoder.takeRounding().value_or(Rounding::Nearest);
    saturates = decoder.take("sat");
    return *this;
  }

  double read(uint64_t bits) const {
    return type.toDouble(flushes ? type.flush(bits) : bits);
  }

  uint64_t write(double value) const {
    uint64_t bits = type.fromDouble(saturates ? saturateFloat(value) : value);
    return flushes ? type.flush(bits) : bits;
  }

  /// The action that applies `fn`, from doubles to a double, to each element.
  template <size_t NumSources, typename Fn>
  Action compute(Decoder &decoder, const Fn &fn) const {
    auto onElement = [mode = *this, fn](auto... bits) {
      return mode.write(fn(mode.read(bits)...));
    };
    auto onRegister = [type = type, onElement](auto... bits) {
      return type.mapElements(onElement, bits...);
    };
    if constexpr (NumSources == 1)
      return withRounding(rounding, decoder.compute(onRegister, type));
    else if constexpr (NumSources == 2)
      return withRounding(rounding, decoder.compute(onRegister, type, type));
    else
      return withRounding(rounding,
                          decoder.compute(onRegister, type, type, type));
  }

  Type type;
  bool flushes;
  bool saturates = false;
  Rounding rounding = Rounding::Nearest;
};
} // namespace

/// From sm_100 on, a second type says that an f32 instruction's leading sources
/// are 16 bits wide.
static const Type *takeNarrowSource(Decoder &decoder, Type result) {
  return result.bits == 32 ? lookupType(decoder.takeAny("f16 bf16")) : nullptr;
}

template <typename Operation>
static Action decodeArithmetic(Decoder &decoder) {
  FloatMode mode = FloatMode(decoder).takeRounding(decoder);
  const Type *narrow = takeNarrowSource(decoder, mode.type);
  if (!narrow)
    return mode.compute<2>(decoder, Operation());
  auto mixed = [=](uint64_t a, uint64_t b) {
    return mode.write(Operation()(narrow->toDouble(a), mode.read(b)));
  };
  return withRounding(mode.rounding,
                      decoder.compute(mixed, *narrow, mode.type));
}

/// An inexact sum gets an odd last digit, so that rounding it to a narrower
/// type never mistakes it for a tie.
static double addRoundingToOdd(double a, double b) {
  double sum = a + b, partOfB = sum - a;
  double error = (a - (sum - partOfB)) + (b - partOfB);
  if (error == 0 || !std::isfinite(sum) || (bitCast<uint64_t>(sum) & 1))
    return sum;
  return bitCast<double>(bitCast<int64_t>(sum) +
                         ((error > 0) == (sum > 0) ? 1 : -1));
}

static Action decodeFusedMultiplyAdd(Decoder &decoder) {
  FloatMode mode = FloatMode(decoder).takeRounding(decoder);
  bool isRectified = decoder.take("relu");
  // Rounding twice in one direction does no harm.
  bool mayRoundTwice =
      mode.type.bits == 64 || mode.rounding != Rounding::Nearest;
  auto fuse = [=](double a, double b, double c) {
    double sum = mayRoundTwice ? std::fma(a, b, c) : addRoundingToOdd(a * b, c);
    return isRectified ? rectify(sum) : sum;
  };
  const Type *narrow = takeNarrowSource(decoder, mode.type);
  if (!narrow)
    return mode.compute<3>(decoder, fuse);
  auto mixed = [=](uint64_t a, uint64_t b, uint64_t c) {
    return mode.write(
        fuse(narrow->toDouble(a), narrow->toDouble(b), mode.read(c)));
  };
  return withRounding(mode.rounding,
                      decoder.compute(mixed, *narrow, *narrow, mode.type));
}

static Action decodeFloatDivide(Decoder &decoder) {
  FloatMode mode(decoder, "f32 f64");
  std::string_view method = decoder.takeAny("approx full");
  if (method.empty())
    mode.takeRounding(decoder);
  // The approximate form multiplies by a reciprocal that may have underflowed.
  double limit = method == "approx" ? 0x1p126 : HUGE_VAL;
  return mode.compute<2>(decoder, [=](double a, double b) {
    return a / (std::abs(b) > limit ? b * HUGE_VAL : b);
  });
}

static Action decodeFunction(Decoder &decoder) {
  static const std::map<std::string_view, double (*)(double)> functions = {
      {"cos", [](double x) { return std::cos(x); }},
      {"ex2", [](double x) { return std::exp2(x); }},
      {"lg2", [](double x) { return std::log2(x); }},
      {"rcp", [](double x) { return 1 / x; }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"sin", [](double x) { return std::sin(x); }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"tanh", [](double x) { return std::tanh(x); }}};
  std::string_view name = decoder.getName();
  FloatMode mode(decoder);
  if (name != "rcp" && name != "sqrt")
    decoder.require("approx");
  else if (!decoder.take("approx"))
    mode.takeRounding(decoder);
  return mode.compute<1>(decoder, functions.at(name));
}

static Action decodeFloatMinOrMax(Decoder &decoder) {
  FloatMode mode(decoder);
  bool wantMax = decoder.getName() == "max";
  bool propagateNaN = decoder.take("NaN");
  bool xorsSigns = decoder.take("xorsign"), ignoresSigns = decoder.take("abs");
  auto pick = [=](double a, double b) {
    if (!ignoresSigns)
      return pickFloat(a, b, wantMax, propagateNaN);
    double picked = pickFloat(std::abs(a), std::abs(b), wantMax, propagateNaN);
    return xorsSigns && std::signbit(a) != std::signbit(b) ? -picked : picked;
  };
  if (decoder.getNumOperands() < 4)
    return mode.compute<2>(decoder, pick);
  return mode.compute<3>(decoder, [=](double a, double b, double c) {
    return pick(pick(a, b), c);
  });
}

static Action decodeFloatAbsOrNegate(Decoder &decoder) {
  FloatMode mode(decoder);
  auto onElement = [mode, negates = decoder.getName() == "neg"](uint64_t a) {
    uint64_t sign = mode.type.getSignBit();
    if (mode.flushes)
      a = mode.type.flush(a);
    return negates ? a ^ sign : a & ~sign;
  };
  return decoder.compute(
      [=](uint64_t a) { return mode.type.mapElements(onElement, a); },
      mode.type);
}

static Action decodeCopySign(Decoder &decoder) {
  Type type = decoder.takeType("f32 f64");
  uint64_t sign = type.getSignBit();
  return decoder.compute(
      [=](uint64_t a, uint64_t b) { return (a & sign) | (b & ~sign); }, type,
      type);
}

static Action decodeTest(Decoder &decoder) {
  enum : unsigned { Normal = 1, Subnormal = 2, Infinite = 4, NotANumber = 8 };
  static const std::map<std::string_view, unsigned> properties = {
      {"finite", Normal | Subnormal},
      {"infinite", Infinite},
      {"number", Normal | Subnormal | Infinite},
      {"notanumber", NotANumber},
      {"normal", Normal},
      {"subnormal", Subnormal}};
  unsigned wanted = properties.at(
      decoder.require("finite infinite number notanumber normal subnormal"));
  Type type = decoder.takeType("f32 f64");
  return decoder.compute(
      [=](uint64_t a) {
        // PTX counts zero as normal.
        double value = type.toDouble(a);
        unsigned found = std::isnan(value)                       ? NotANumber
                         : std::isinf(value)                     ? Infinite
                         : type.toDouble(type.flush(a)) != value ? Subnormal
                                                                 : Normal;
        return (found & wanted) != 0;
      },
      type);
}

InstructionTable tokir::sim::getFloatInstructions() {
  return {{"abs", decodeFloatAbsOrNegate},
          {"add", decodeArithmetic<std::plus<>>},
          {"copysign", decodeCopySign},
          {"cos", decodeFunction},
          {"div", decodeFloatDivide},
          {"ex2", decodeFunction},
          {"fma", decodeFusedMultiplyAdd},
          {"lg2", decodeFunction},
          {"mad", decodeFusedMultiplyAdd},
          {"max", decodeFloatMinOrMax},
          {"min", decodeFloatMinOrMax},
          {"mul", decodeArithmetic<std::multiplies<>>},
          {"neg", decodeFloatAbsOrNegate},
          {"rcp", decodeFunction},
          {"rsqrt", decodeFunction},
          {"sin", decodeFunction},
          {"sqrt", decodeFunction},
          {"sub", decodeArithmetic<std::minus<>>},
          {"tanh", decodeFunction},
          {"testp", decodeTest}};
}
