//===- Routing.cpp - How a router scores and weighs -----------------------===//

#include "Dialect/Tok/Utils/Routing.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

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
    return roughDivide(1.0, 1.0 + roughExp(-x));
  case Scoring::Softmax:
    return roughDivide(roughExp(x - softmax.peak), softmax.total);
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
    score = roughDivide(score, sumScores() + 1e-20);
  return (score * op.getScale()).to(getElementTypeOrSelf(op.getWeights()));
}
