//===- Sampling.cpp - What tok.sample does --------------------------------===//

#include "Dialect/Tok/Utils/Sampling.h"

#include "Dialect/Tok/Utils/Sort.h"
#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr float kLargest = std::numeric_limits<float>::max();

static Expr toF64(Expr value) {
  return value.to(value.getEmitter().getF64Type());
}

static Type withElements(Expr model, Type elementType) {
  auto vector = dyn_cast<VectorType>(model.getType());
  return vector ? vector.clone(elementType) : elementType;
}

static Expr integerToFloat(Expr integer, Type type) {
  return integer.getEmitter().emit<arith::SIToFPOp>(withElements(integer, type),
                                                    Value(integer));
}

static Expr shiftRightUnsigned(Expr bits, int count) {
  Emitter &e = bits.getEmitter();
  return e.emit<arith::ShRUIOp>(Value(bits),
                                Value(Expr(count).as(e, bits.getType())));
}

/// Rounds once on every target, wherever the code stands.
static Expr multiplyAdd(Expr lhs, Expr rhs, Expr addend) {
  Emitter &e = lhs.getEmitter();
  return e.emit<math::FmaOp>(Value(lhs), Value(rhs.as(e, lhs.getType())),
                             Value(addend.as(e, lhs.getType())));
}

//===----------------------------------------------------------------------===//
// Floors
//===----------------------------------------------------------------------===//

Expr tok::getFloorOfKey(Expr key) { return key.toI64() << 32; }

Expr tok::getLowestFloor(Emitter &e) {
  return getFloorOfKey(toKey(e.f32(-kLargest)));
}

Expr tok::getFloorAbove(Expr candidate) {
  return max(min(candidate, kCandidateCeiling - 1) + 1,
             getLowestFloor(candidate.getEmitter()));
}

Expr tok::reachesFloor(Expr keys, Expr columns, Expr floor) {
  Expr key = getCandidateKey(floor);
  return (keys > key) |
         ((keys == key) & (columns <= getCandidatePosition(floor)));
}

Expr tok::isFinite(Expr value) { return abs(value) <= kLargest; }

Expr tok::hasFiniteValue(Expr candidate) {
  return isFinite(fromKey(getCandidateKey(candidate)));
}

//===----------------------------------------------------------------------===//
// Scores
//===----------------------------------------------------------------------===//

Leader Leader::none(Emitter &e) {
  return {Expr(-kInfinity).as(e, e.getF64Type()), e.i64(kNoCandidate)};
}

Leader Leader::merge(const Leader &other) const {
  Expr leads = (score > other.score) |
               ((score == other.score) & (candidate > other.candidate));
  return {select(leads, score, other.score),
          select(leads, candidate, other.candidate)};
}

Leader Leader::onlyIf(Expr condition) const {
  return {select(condition, score, -kInfinity),
          select(condition, candidate, kNoCandidate)};
}

/// A step of MurmurHash3.
static Expr mixWord(Expr state, Expr word) {
  auto rotate = [](Expr bits, int count) {
    return (bits << count) | shiftRightUnsigned(bits, 32 - count);
  };
  Expr scrambled = rotate(word * int32_t(0xcc9e2d51), 15) * 0x1b873593;
  return rotate(state ^ scrambled, 13) * 5 + int32_t(0xe6546b64);
}

Scorer::Scorer(Expr seed, Expr position, Expr temperature)
    : prefix(seed.getEmitter().i32(0)), greedy(~(temperature > 0)),
      bounded(temperature >= 1e-30),
      coldness(1.0 / toF64(select(greedy, 1.0, temperature))) {
  for (Expr word : {seed, seed >> 32, position})
    prefix = mixWord(prefix, word.toI32());
}

Expr Scorer::hash(Expr columns) const {
  constexpr int kBytes = 16;
  Expr bits = mixWord(prefix, columns) ^ kBytes;
  bits = (bits ^ shiftRightUnsigned(bits, 16)) * int32_t(0x85ebca6b);
  bits = (bits ^ shiftRightUnsigned(bits, 13)) * int32_t(0xc2b2ae35);
  return bits ^ shiftRightUnsigned(bits, 16);
}

Leader Scorer::score(Expr logits, Expr columns) const {
  // An f32 near 1 would lose the bits of u, so there it holds 1 - u.
  Expr bits = hash(columns), isHigh = bits < 0;
  Expr small =
      (integerToFloat(select(isHigh, ~bits, bits), logits.getElementType()) +
       0.5) *
      0x1p-32;
  Expr noise = -log(-select(isHigh, log(small), log1p(-small)));
  return {multiplyAdd(toF64(logits), coldness, toF64(noise)),
          makeCandidate(toKey(logits), columns)};
}

Leader Scorer::score(Expr candidate) const {
  return score(fromKey(getCandidateKey(candidate)),
               getCandidatePosition(candidate))
      .onlyIf(hasFiniteValue(candidate));
}

Expr Scorer::getBounds(Expr logits, Expr columns) const {
  // The noise is at most -ln(u). The bits of a float, read as an integer, are a
  // little less than its logarithm in fixed point.
  constexpr double kRoundings = 0.01;
  Type f32 = logits.getElementType();
  Expr half = integerToFloat(shiftRightUnsigned(hash(columns), 1), f32);
  Expr logarithm = integerToFloat(half.bitcast(columns.getElementType()), f32);
  Expr noise = multiplyAdd(logarithm, -llvm::numbers::ln2 * 0x1p-23,
                           (127 + 31) * llvm::numbers::ln2 + kRoundings);
  return multiplyAdd(logits, coldness.toF32(), noise);
}

Expr Scorer::getLeastBound(Expr score) {
  return (score *
          select(score > 0,
                 Expr(1 - 0x1p-20).as(score.getEmitter(), score.getType()),
                 1 + 0x1p-20))
      .toF32();
}

//===----------------------------------------------------------------------===//
// Masses
//===----------------------------------------------------------------------===//

Masses::Masses(Expr peak, Expr temperature, Expr vocabSize)
    : peak(peak), coldness(select(temperature > 0,
                                  min(1.0 / temperature, kLargest), kLargest)) {
  // As many bits after the point as leave room for a whole row of ones.
  Expr fraction = min(62 - getBitWidth(vocabSize), 50).toI64();
  shifter = (1023 + 52 - fraction) << 52;
}

Expr Masses::get(Expr logits, Expr isKept) const {
  Emitter &e = logits.getEmitter();
  Expr gaps = logits - peak;
  Expr masses = roughExp(select(gaps > -kLargest, gaps, -kLargest) * coldness);
  return (toF64(select(isKept, masses, 0.0)) + shifter.bitcast(e.getF64Type()))
             .bitcast(e.getI64Type()) -
         shifter;
}

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

SampleRow::SampleRow(Emitter &e, SampleOp op, Expr vocabSize, RowReader read)
    : e(e), op(op), vocabSize(vocabSize), seed(read(op.getSeeds())),
      position(read(op.getPositions())),
      temperature(op.getTemperature() ? read(op.getTemperature()) : e.f32(1)),
      topK(op.getTopK() ? read(op.getTopK()).toI64() : e.i64(0)),
      topP(op.getTopP() ? read(op.getTopP()) : e.f32(1)),
      minP(op.getMinP() ? read(op.getMinP()) : e.f32(0)) {
  Expr isSmallK = (topK > 0) & (topK < vocabSize.toI64());
  isAllowedK =
      op.getMaxTopK() ? ~isSmallK | (topK <= *op.getMaxTopK()) : e.i1(true);
  live = (position >= 0) & isAllowedK & (temperature >= 0) & (topP >= 0) &
         (minP >= 0);
  Expr draws = live & (temperature > 0);
  cutsCount = draws & isSmallK;
  cutsMass = draws & (topP < 1);
}

Masses SampleRow::getMasses(Expr best) const {
  return {fromKey(getCandidateKey(best)), temperature, vocabSize};
}

Expr SampleRow::getFloor(Expr best) const {
  Expr floor = getLowestFloor(e);
  if (op.getMinP()) {
    // The least f32 that is not below the limit.
    Expr peak = toF64(fromKey(getCandidateKey(best)));
    Expr limit = peak + toF64(select(minP == 1, 0.0, temperature * log(minP)));
    Expr key = toKey(limit) + (toF64(limit.toF32()) < limit).toI32();
    floor = select(minP > 0, clamp(getFloorOfKey(key), floor, best), floor);
  }
  return select(temperature > 0, floor, best);
}

Expr SampleRow::getFloorOfTotal(Expr best, Expr topKFloor) const {
  switch (op.getTopPOf()) {
  case TopPOf::Kept:
    return max(getFloor(best), topKFloor);
  case TopPOf::TopK:
    return max(getLowestFloor(e), topKFloor);
  case TopPOf::All:
    return getLowestFloor(e);
  }
  llvm_unreachable("unknown top_p_of");
}

Expr SampleRow::getMassLimit(Expr total) const {
  Expr share =
      e.emit<math::CeilOp>(Value(integerToFloat(total, e.getF64Type()) *
                                 toF64(select(cutsMass, topP, 0.0))));
  return max(e.emit<arith::FPToSIOp>(e.getI64Type(), Value(share)), 1);
}

Expr SampleRow::checkRow(Expr condition, Expr value,
                         const Twine &message) const {
  Expr both = (position.toI64() << 32) |
              (value.bitcast(e.getI32Type()).toI64() & 0xffffffffLL);
  return check(op, condition, both, "at position {high}, " + message);
}

Expr SampleRow::getToken(Expr best, Expr winner) const {
  Expr isGood = position >= 0;
  auto require = [&](Expr condition, Expr value, const Twine &message) {
    isGood = isGood & checkRow(~isGood | condition, value, message);
  };
  for (auto [tensor, value, name] :
       {std::tuple(op.getTemperature(), temperature, "temperature"),
        std::tuple(op.getTopP(), topP, "top_p"),
        std::tuple(op.getMinP(), minP, "min_p")})
    if (tensor)
      require(value >= 0, value,
              Twine(name) + " is {float}, but must be 0 or more");
  if (op.getMaxTopK())
    require(isAllowedK, topK.toI32(),
            "top_k is {low}, but max_top_k is " + Twine(*op.getMaxTopK()));
  require(hasFiniteValue(best),
          fromKey(getCandidateKey(max(best, getLowestFloor(e) - 1))),
          "the best logit is {float}");
  return select(isGood, getCandidatePosition(winner), -1);
}

Expr SampleRow::drawFromBest(function_ref<Expr(Expr)> loadRank) const {
  Expr first = loadRank(e.index(0));
  Expr count =
      select(hasTopK() & hasFiniteValue(first), getTopK().toIndex(), 1);
  Expr topKFloor = max(loadRank(count - 1), getLowestFloor(e));
  Masses masses = getMasses(first);
  auto weigh = [&](Expr candidate, Expr floor) {
    return masses.get(fromKey(getCandidateKey(candidate)), candidate >= floor);
  };
  Expr floorOfTotal = getFloorOfTotal(first, topKFloor);
  auto addMass = [&](Expr rank, ArrayRef<Expr> sum) -> Exprs {
    return {sum[0] + weigh(loadRank(rank), floorOfTotal)};
  };
  Expr limit = getMassLimit(e.loop(0, count, 1, e.i64(0), addMass)[0]);
  Expr floor = max(getFloor(first), topKFloor);
  // The state is the leader, and the mass ahead.
  auto keep = [&](Expr rank, ArrayRef<Expr> state) {
    Expr candidate = loadRank(rank), ahead = state.back();
    Expr isKept = (candidate >= floor) & (~hasTopP() | (ahead < limit));
    Leader own = getScorer().score(candidate).onlyIf(isKept);
    return append(Leader::from(state).merge(own).toList(),
                  ahead + weigh(candidate, floor));
  };
  Exprs last =
      e.loop(0, count, 1, append(Leader::none(e).toList(), e.i64(0)), keep);
  return getToken(first, Leader::from(last).candidate);
}

bool tok::needsOnlyTopK(SampleOp op) {
  return op.getTopK() && !(op.getTopP() && op.getTopPOf() == TopPOf::All);
}

int64_t tok::getFixedShortlist(SampleOp op) {
  if (!needsOnlyTopK(op))
    return 0;
  Value counts = op.getTopK();
  while (auto annotation = counts.getDefiningOp<shard::ShardOp>())
    counts = annotation.getSrc();
  auto constant = dyn_cast_if_present<IntegerAttr>(getUniformConstant(counts));
  int64_t k = constant ? constant.getInt() : 0;
  int64_t columns =
      op.getVocabSize().value_or(op.getLogits().getType().getShape().back());
  return k > 0 && k < columns && k <= kMaxShortlist ? k : 0;
}
