//===- Formulas.cpp - The ops' arithmetic, for every lowering -------------===//

#include "Dialect/Tok/Utils/Formulas.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int32_t kMaxI32 = std::numeric_limits<int32_t>::max();

Expr tok::check(Operation *op, Expr condition, Expr value,
                const Twine &message) {
  Emitter &e = condition.getEmitter();
  StringAttr text =
      e.getStringAttr("'" + op->getName().getStringRef() + "' op: " + message);
  return e.emit<CheckOp>(e.getI1Type(), Value(condition), Value(value.toI64()),
                         text);
}

//===----------------------------------------------------------------------===//
// Order
//===----------------------------------------------------------------------===//

/// Turns sign and magnitude into two's complement, and back.
static Expr flipNegatives(Expr bits) { return bits ^ ((bits >> 31) & kMaxI32); }

Expr tok::toKey(Expr value) {
  // Adding +0 changes nothing but -0.
  Expr wide = value.toF32() + 0.0;
  Expr bits = wide.bitcast(value.getEmitter().getI32Type());
  return select(isNaN(wide), kMaxI32, flipNegatives(bits));
}

Expr tok::fromKey(Expr key) {
  return flipNegatives(key).bitcast(key.getEmitter().getF32Type());
}

Expr tok::makeCandidate(Expr key, Expr position) {
  return (key.toI64() << 32) | (position.toI64() ^ kMaxI32);
}

Expr tok::getCandidateKey(Expr candidate) { return (candidate >> 32).toI32(); }

Expr tok::getCandidatePosition(Expr candidate) {
  return candidate.toI32() ^ kMaxI32;
}

//===----------------------------------------------------------------------===//
// Vocabularies
//===----------------------------------------------------------------------===//

VocabWindow::VocabWindow(Emitter &e, VocabOpInterface op, Expr extent)
    : vocabSize(extent), offset(e.index(0)), realCount(extent) {
  if (Value shardOffset = op.getShardOffset())
    offset = e(shardOffset);
  if (std::optional<int64_t> size = op.getVocabSize())
    vocabSize = e.index(*size);
  else if (Value size = op.getDynamicVocabSize())
    vocabSize = e(size);
  else
    return;
  realCount = clamp(vocabSize - offset, 0, extent);
}

LocalRow tok::findLocalRow(Operation *op, const VocabWindow &window,
                           std::optional<int64_t> padId, Expr id, Expr base) {
  std::string message = "id {} is outside the vocabulary";
  if (std::optional<int64_t> size = window.vocabSize.getConstant())
    message += " of " + std::to_string(*size) + " rows";
  Expr isPad = padId ? id == *padId : id.getEmitter().i1(false);
  Expr limit = max(window.vocabSize - base, 0);
  Expr isValid = check(op, isPad | inRange(id, limit), id, message);
  Expr row = id + base - window.offset;
  return {row, isValid & ~isPad & inRange(row, window.realCount)};
}

ColumnMask::ColumnMask(Emitter &e, VocabMaskOp op)
    : window(e, op, e.dim(op.getLogits(), -1)),
      fill(e.constant(op.getFillValue())) {}

ColumnMask::ColumnMask(Emitter &e, TokenMaskOp op)
    : window(e, op, e.dim(op.getLogits(), -1)),
      fill(e.constant(op.getFillValue())), bits(op.getBits()) {
  window.realCount =
      clamp(e.dim(bits, -1) * 32 - window.offset, 0, window.realCount);
}

Expr ColumnMask::apply(Expr logit, Expr column,
                       function_ref<Expr(Expr)> loadWord) const {
  Type type = column.getElementType();
  Expr count = window.realCount.to(type);
  Expr keeps = column < count;
  if (bits) {
    // Clamping keeps the load in bounds without a branch for each column.
    auto testBit = [&] {
      Expr global = window.offset.to(type) + min(column, count - 1);
      Expr bit = loadWord(global >> 5) >> (global.toI32() & 31);
      return keeps & ((bit & 1) != 0);
    };
    keeps = logit.getEmitter().whenElse(count > 0, testBit, keeps);
  }
  return select(keeps, logit, fill);
}

Expr tok::getTopKValue(TopKOp op, Expr candidate) {
  return select(candidate == kNoCandidate,
                -std::numeric_limits<double>::infinity(),
                fromKey(getCandidateKey(candidate)))
      .to(getElementTypeOrSelf(op.getValues()));
}

Expr tok::getTopKIndex(const VocabWindow &window, Expr candidate) {
  return select(candidate == kNoCandidate, -1,
                getCandidatePosition(candidate) + window.offset.toI32());
}

//===----------------------------------------------------------------------===//
// Routing
//===----------------------------------------------------------------------===//

Expr tok::roundToScoreType(GroupedTopKOp op, Expr value) {
  std::optional<Type> type = op.getScoreType();
  return (type ? value.to(*type) : value).toF32();
}

static Expr sqrtSoftplus(Expr x) {
  // Far below zero the softplus is exp(x), which underflows long before its
  // root.
  Expr root = exp(abs(x) * -0.5);
  return select(x < -17.0, root, sqrt(max(x, 0.0) + log1p(root * root)));
}

Expr tok::getExactScore(Scoring scoring, Expr logit, SoftmaxTerms softmax) {
  Expr x = logit.toF32();
  switch (scoring) {
  case Scoring::Sigmoid:
    return 1.0 / (1.0 + exp(-x));
  case Scoring::Softmax:
    return exp(x - softmax.peak) / softmax.total;
  case Scoring::SqrtSoftplus:
    return sqrtSoftplus(x);
  }
  llvm_unreachable("unknown scoring");
}

Expr tok::getScore(GroupedTopKOp op, Expr logit, SoftmaxTerms softmax) {
  return roundToScoreType(op, getExactScore(op.getScoring(), logit, softmax));
}

Expr tok::getRankKey(GroupedTopKOp op, Expr score, std::optional<Expr> bias) {
  if (!bias)
    return toKey(score);
  return toKey(roundToScoreType(op, score + roundToScoreType(op, *bias)));
}

Expr tok::getGroupKey(GroupedTopKOp op, Expr best, Expr second) {
  if (op.getGroupScore() == GroupScore::Max || op.getGrouping().size == 1)
    return best;
  return toKey(roundToScoreType(op, fromKey(best) + fromKey(second)));
}

Expr tok::getWeight(GroupedTopKOp op, Expr score,
                    function_ref<Expr()> sumScores) {
  if (op.getRenormalize() && op.getTopK() > 1)
    score = score / (sumScores() + 1e-20);
  return (score * op.getScale()).to(getElementTypeOrSelf(op.getWeights()));
}

//===----------------------------------------------------------------------===//
// Packing
//===----------------------------------------------------------------------===//

Expr tok::isRealToken(Expr maskElement) {
  return maskElement.getEmitter().signless(maskElement) != 0;
}

Expr tok::getKeptSlots(UnpadPlanOp op, Expr length, Expr width) {
  // No row is wider than this, so the limits change nothing but the overflow.
  int64_t align = std::min<int64_t>(op.getAlign(), kMaxI32);
  Expr rounded = ceilDiv(length.toIndex(), align) * align;
  return min(max(rounded, op.getMinLength()), width).toI32();
}

Expr tok::getFirstPosition(Value shardOffset, Expr width) {
  Emitter &e = width.getEmitter();
  return shardOffset ? e(shardOffset) * width : e.index(0);
}

Expr tok::getSegmentCapacity(Emitter &e, Value result, int64_t segments,
                             function_ref<Expr()> findFullest) {
  auto type = cast<ShapedType>(result.getType());
  return type.hasStaticShape() ? e.index(type.getNumElements() / segments)
                               : findFullest().toIndex();
}

Expr tok::clampToCapacity(Operation *op, Expr total, Expr capacity) {
  std::optional<int64_t> size = capacity.getConstant();
  // A dynamic capacity is made to fit.
  if (!size)
    return total;
  Expr fits = check(op, total <= *size, total,
                    "{} entries exceed the capacity of " + Twine(*size));
  return select(fits, total, *size);
}

SlotDecoder::Slot SlotDecoder::decode(Expr slot, Expr index) const {
  Expr position = index.toIndex() - firstPosition;
  Expr span = rows / segments * width;
  Expr inSegment = position;
  if (segments > 1)
    inSegment = position - slot / max(numSlots / segments, 1) * span;

  Expr isSpare = index == -1;
  Expr isValid = check(op, isSpare | inRange(inSegment, span), index,
                       segments > 1 ? "index {} is outside its segment"
                                    : "index {} is outside the batch");
  return {isSpare, isValid & ~isSpare, position};
}

Exprs SlotDecoder::locate(Expr position) const {
  // Positions fit in i32, where division is several times as fast.
  Exprs at = position.getEmitter().delinearize(position.toI32(),
                                               {rows.toI32(), width.toI32()});
  return {at[0].toIndex(), at[1].toIndex()};
}
