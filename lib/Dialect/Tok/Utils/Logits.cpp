//===- Logits.cpp - What top-k and the loss do ----------------------------===//

#include "Dialect/Tok/Utils/Logits.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr float kInfinity = std::numeric_limits<float>::infinity();

//===----------------------------------------------------------------------===//
// Top-k
//===----------------------------------------------------------------------===//

Expr tok::getTopKValue(TopKOp op, Expr candidate) {
  return select(candidate == kNoCandidate,
                -std::numeric_limits<double>::infinity(),
                fromKey(getCandidateKey(candidate)))
      .to(getElementTypeOrSelf(op.getValues()));
}

//===----------------------------------------------------------------------===//
// Cross entropy
//===----------------------------------------------------------------------===//

static Expr getSum(Expr lhs, Expr rhs) { return lhs + rhs; }

/// One instruction, unlike `max`. A NaN that it drops still reaches the total.
static Expr getGreater(Expr lhs, Expr rhs) {
  return select(lhs > rhs, lhs, rhs);
}

LogitSums LogitSums::ofNothing(Emitter &e) {
  return {e.f32(std::numeric_limits<float>::lowest()), e.f32(0), e.f32(0),
          e.f32(0)};
}

LogitSums LogitSums::raisePeak(Expr newPeak) const {
  Expr rise = newPeak - peak;
  return {newPeak, total * roughExp(-rise),
          gaps + select(count > 0, count * rise, 0.0), count};
}

LogitSums LogitSums::add(Expr logits) const {
  Expr values = logits.toF32();
  Expr greatest = combineLanes(values, getGreater);
  auto raise = [&] { return raisePeak(getGreater(greatest, peak)).toList(); };
  // The peak rarely rises. Behind a branch, the exponentials of a long piece
  // need not wait for the search.
  constexpr int64_t kLongPiece = 32;
  LogitSums sums =
      from(getWidth(values) < kLongPiece
               ? raise()
               : peak.getEmitter().whenElse(greatest > peak, raise, toList()));
  Expr shifted = values - sums.peak;
  return {sums.peak, sums.total + combineLanes(roughExp(shifted), getSum),
          sums.gaps - combineLanes(shifted, getSum), count + getWidth(values)};
}

LogitSums LogitSums::merge(const LogitSums &other) const {
  Expr greater = getGreater(peak, other.peak);
  LogitSums lhs = raisePeak(greater), rhs = other.raisePeak(greater);
  return {greater, lhs.total + rhs.total, lhs.gaps + rhs.gaps,
          count + other.count};
}

LogitSums LogitSums::merge(AllReduce allReduce, bool needsGaps) const {
  LogitSums sums = raisePeak(allReduce(peak, getGreater));
  sums.total = allReduce(sums.total, getSum);
  if (needsGaps)
    sums.gaps = allReduce(sums.gaps, getSum);
  return sums;
}

LossTarget::LossTarget(Operation *op, int64_t ignoreIndex, double smoothing,
                       const VocabWindow &window, Expr target)
    : smoothing(smoothing), realCount(window.realCount) {
  target = target.toIndex();
  Expr isIgnored = target == ignoreIndex;
  std::string message = "target {} is outside the vocabulary";
  if (std::optional<int64_t> size = window.vocabSize.getConstant())
    message += " of " + std::to_string(*size) + " columns";
  Expr isValid = inRange(target, window.vocabSize);
  live = check(op, isIgnored | isValid, target, message) & ~isIgnored;
  column = target - window.offset;
  isOwned = live & inRange(column, realCount);
  share = smoothing == 0 ? target.getEmitter().f32(0)
                         : smoothing / countToF32(window.vocabSize);
}

Expr LossTarget::getWeight() const {
  Expr spread = select(live, share * countToF32(realCount), 0.0);
  return select(isOwned, spread + (1 - smoothing), spread);
}

Exprs LossTarget::getLoss(const LogitSums &sums,
                          function_ref<Expr(Expr)> loadLogit) const {
  Emitter &e = live.getEmitter();
  // The peak is never added and taken away again, which would cost the digits
  // of a small loss. A term whose weight is zero is left out, for it may be
  // inf.
  Expr logTotal = log(sums.total), weight = getWeight();
  Expr loss = weight * logTotal;
  if (smoothing < 1) {
    auto getGap = [&] { return sums.peak - loadLogit(column).toF32(); };
    loss = loss + e.whenElse(isOwned, getGap, e.f32(0)) * (1 - smoothing);
  }
  if (smoothing > 0)
    loss = loss + share * sums.gaps;

  Expr isEmpty = sums.total == 0, logsumexp = sums.peak + logTotal;
  return {select(weight > 0, select(isEmpty, kInfinity, loss), 0.0), logsumexp,
          select(isEmpty, 0.0, sums.peak - logsumexp + logTotal)};
}

Expr LossTarget::getGradient(Expr gradLoss, ArrayRef<Expr> levels, Expr logit,
                             Expr isTarget) const {
  Expr exponent =
      logit.toF32() - select(levels[0] == -kInfinity, 0.0, levels[0]);
  if (levels.size() > 1)
    exponent = exponent - levels[1];
  Expr excess = exp(exponent) - share;
  excess = select(isTarget, excess - (1 - smoothing), excess);
  return (excess * gradLoss.toF32()).to(logit.getElementType());
}
