//===- Sort.cpp - A stable sort of integers -------------------------------===//

#include "Dialect/Tok/Utils/Sort.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kDigitBits = 8;
static constexpr int64_t kNumDigits = 1 << kDigitBits;

Expr tok::getBitWidth(Expr value) {
  Emitter &e = value.getEmitter();
  return 64 - e.emit<math::CountLeadingZerosOp>(Value(value.toI64())).toIndex();
}

Expr Sorted::getKey(Expr position) const {
  return keys.getEmitter().load(keys, position).toIndex();
}

Expr Sorted::getOrigin(Expr position) const {
  return keys.getEmitter().load(origins, position).toIndex();
}

Expr Sorted::isFirstBelow(Expr position, Expr limit) const {
  Expr key = getKey(position), before = getKey(max(position - 1, 0));
  return (key < limit) & ((position == 0) | (key != before));
}

Expr Sorted::countBelow(Expr key) const {
  // A binary search whose steps are the same for every key, so it vectorises.
  Expr steps = getBitWidth(count);
  auto narrow = [&](Expr step, ArrayRef<Expr> below) -> Exprs {
    Expr guess = min(below[0] + (1 << (steps - 1 - step)), count);
    return {select(getKey(guess - 1) < key, guess, below[0])};
  };
  return keys.getEmitter().loop(0, steps, 1, {0}, narrow)[0];
}

Sorted tok::sortByDigits(Emitter &e, Value keys, Expr greatest) {
  Type i64 = e.getI64Type();
  Expr count = e.dim(keys, 0);
  auto sortByDigit = [&](Expr shift, ArrayRef<Expr> order) -> Exprs {
    auto getDigit = [&](Expr origin) {
      return (e.load(keys, origin).toIndex() >> shift) & (kNumDigits - 1);
    };
    auto tally = [&](Expr i, ArrayRef<Expr> starts) -> Exprs {
      Expr next = getDigit(i) + 1;
      return {e.insert(e.load(starts[0], next) + 1, starts[0], next)};
    };
    auto accumulate = [&](Expr digit, ArrayRef<Expr> starts) -> Exprs {
      Expr before = e.load(starts[0], digit - 1);
      return {e.insert(before + e.load(starts[0], digit), starts[0], digit)};
    };
    auto place = [&](Expr i, ArrayRef<Expr> state) -> Exprs {
      Expr origin = e.load(order[0], i), digit = getDigit(origin.toIndex());
      Expr position = e.load(state[1], digit);
      return {e.insert(origin, state[0], position.toIndex()),
              e.insert(position + 1, state[1], digit)};
    };
    Expr starts = e.filled({kNumDigits + 1}, e.i64(0));
    starts = e.loop(0, count, 1, starts, tally)[0];
    starts = e.loop(1, kNumDigits, 1, starts, accumulate)[0];
    return {e.loop(0, count, 1, {e.empty(count, i64), starts}, place)[0]};
  };

  Expr order =
      e.generate(count, i64, {}, [](ArrayRef<Expr> at, ArrayRef<Expr>) {
        return at[0].toI64();
      });
  order = e.loop(0, getBitWidth(greatest), kDigitBits, order, sortByDigit)[0];
  Expr sorted = e.map(order, i64, [&](ArrayRef<Expr>, Expr origin) {
    return e.load(keys, origin.toIndex());
  });
  return {sorted, order, count};
}
