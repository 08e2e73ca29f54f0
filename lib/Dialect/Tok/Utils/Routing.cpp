//===- Routing.cpp - How a router scores and weighs -----------------------===//

#include "Dialect/Tok/Utils/Routing.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

ChosenExpert::ChosenExpert(Operation *op, int64_t experts, Expr id) {
  Expr isExpert = inRange(id, experts);
  isLive = check(op, isExpert | (id == -1), id,
                 "id {} is outside the " + Twine(experts) + " experts") &
           isExpert;
  index = select(isLive, id, 0).toIndex();
}

Expr tok::roundToScoreType(const Weighting &router, Expr value) {
  return (router.scoreType ? value.to(*router.scoreType) : value).toF32();
}

static Expr sqrtSoftplus(Expr x) {
  // Far below zero the softplus is exp(x), which underflows long before its
  // root.
  Expr root = exp(abs(x) * -0.5);
  return select(x < -17.0, root, sqrt(max(x, 0.0) + log1p(root * root)));
}

Expr tok::getShare(Expr exponential, Expr total) {
  // A token's experts then share one division.
  return exponential * roughDivide(1.0, total);
}

Expr tok::getExactScore(Scoring scoring, Expr logit, SoftmaxTerms softmax) {
  Expr x = logit.toF32();
  switch (scoring) {
  case Scoring::Sigmoid:
    return roughDivide(1.0, 1.0 + roughExp(-x));
  case Scoring::Softmax:
    return getShare(roughExp(x - softmax.peak), softmax.total);
  case Scoring::SqrtSoftplus:
    return sqrtSoftplus(x);
  }
  llvm_unreachable("unknown scoring");
}

Expr tok::getScore(const Weighting &router, Expr logit, SoftmaxTerms softmax) {
  return roundToScoreType(router,
                          getExactScore(router.scoring, logit, softmax));
}

Expr tok::getRankKey(GroupedTopKOp op, Expr score, std::optional<Expr> bias) {
  // A score is never negative, so its bits are in order as they stand.
  if (!bias)
    return select(isNaN(score), kGreatestKey,
                  score.bitcast(score.getEmitter().getI32Type()));
  return toKey(roundToScoreType(op, score + roundToScoreType(op, *bias)));
}

Expr tok::getGroupKey(GroupedTopKOp op, Expr best, Expr second) {
  if (op.getGroupScore() == GroupScore::Max || op.getGrouping().size == 1)
    return best;
  return toKey(roundToScoreType(op, fromKey(best) + fromKey(second)));
}

Expr tok::getWeight(const Weighting &router, Expr score,
                    function_ref<Expr()> sumScores, Type type) {
  if (router.renormalizes)
    score = roughDivide(score, sumScores() + 1e-20);
  return (score * router.scale).to(type);
}

Expr tok::getWeight(GroupedTopKOp op, Expr score,
                    function_ref<Expr()> sumScores) {
  return getWeight(op, score, sumScores, getElementTypeOrSelf(op.getWeights()));
}
