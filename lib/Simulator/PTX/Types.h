//===- Types.h - PTX's types and their arithmetic ---------------*- C++ -*-===//
//
// A value of any type is held in 64 bits. The bits above its width are
// arbitrary, so whoever reads a value extends it. Floats are computed as
// doubles, and rounded once to their own format.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_PTX_TYPES_H
#define TOKIR_SIMULATOR_PTX_TYPES_H

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tokir::sim {

template <typename To, typename From>
To bitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

/// Holds any sum or product of two signed values, and any unsigned value.
using Int128 = __int128;

constexpr uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

enum class Rounding {
  Nearest = FE_TONEAREST,
  Zero = FE_TOWARDZERO,
  Down = FE_DOWNWARD,
  Up = FE_UPWARD
};

/// Sets how the host rounds, until the end of the scope.
class RoundingScope {
public:
  explicit RoundingScope(Rounding rounding) {
    std::fesetround(static_cast<int>(rounding));
  }
  ~RoundingScope() { std::fesetround(FE_TONEAREST); }
};

struct Type {
  enum Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float };

  Kind kind;
  /// The width of one element.
  uint8_t bits;
  /// 2 for the packed types, such as f16x2.
  uint8_t numElements = 1;
  uint8_t mantissaBits = 0;

  bool isFloat() const { return kind == Float; }
  bool isSigned() const { return kind == Signed; }
  unsigned getTotalBits() const { return bits * numElements; }
  unsigned getBytes() const { return getTotalBits() / 8; }
  uint64_t getSignBit() const { return uint64_t{1} << (bits - 1); }

  /// Extends the lowest element to 64 bits, by its sign if the type is signed.
  uint64_t extend(uint64_t value) const {
    unsigned spare = 64 - bits;
    value <<= spare;
    return isSigned() ? static_cast<int64_t>(value) >> spare : value >> spare;
  }

  Int128 toInteger(uint64_t value) const {
    value = extend(value);
    return isSigned() ? Int128{static_cast<int64_t>(value)} : Int128{value};
  }

  /// The nearest value that this integer type holds.
  uint64_t saturate(Int128 value) const;

  /// Turns a subnormal into a zero of the same sign.
  uint64_t flush(uint64_t value) const {
    bool isSubnormal = (value & (getSignBit() - 1)) >> mantissaBits == 0;
    return isSubnormal ? value & getSignBit() : value;
  }

  double toDouble(uint64_t value) const {
    if (bits == 32)
      return bitCast<float>(static_cast<uint32_t>(value));
    return bits == 64 ? bitCast<double>(value) : decodeNarrow(value);
  }

  /// Rounds as the host is set to. Outside f64, every NaN becomes the canonical
  /// one, as on a GPU.
  uint64_t fromDouble(double value) const {
    if (bits == 64)
      return bitCast<uint64_t>(value);
    if (std::isnan(value))
      return getSignBit() - 1;
    return bits == 32 ? bitCast<uint32_t>(static_cast<float>(value))
                      : encodeNarrow(value);
  }

  /// The bits of the largest finite float.
  uint64_t getLargestFinite() const;

  /// Applies `fn` to each element of the operands, and packs the results.
  template <typename Fn, typename... Operands>
  uint64_t mapElements(const Fn &fn, Operands... operands) const {
    if (numElements == 1)
      return fn(operands...);
    uint64_t low = fn(operands...), high = fn(operands >> bits...);
    return (low & lowBits(bits)) | high << bits;
  }

private:
  /// e4m3 spends its highest exponent on numbers.
  bool hasInfinity() const { return bits != 8 || mantissaBits != 3; }
  int getBias() const { return (1 << (bits - mantissaBits - 2)) - 1; }
  double decodeNarrow(uint64_t value) const;
  uint64_t encodeNarrow(double value) const;
};

constexpr Type predType{Type::Predicate, 1};
constexpr Type u32Type{Type::Unsigned, 32};
constexpr Type u64Type{Type::Unsigned, 64};
constexpr Type f32Type{Type::Float, 32, 1, 23};
constexpr Type f64Type{Type::Float, 64, 1, 52};

/// Takes a name without its dot. Returns null if it is not a type's.
const Type *lookupType(std::string_view name);

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_PTX_TYPES_H
