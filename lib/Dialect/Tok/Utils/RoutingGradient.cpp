//===- RoutingGradient.cpp - The gradient of a router's logits ------------===//

#include "Dialect/Tok/Utils/Routing.h"

using namespace mlir;
using namespace mlir::tok;

/// The derivative of a score that depends on its own logit alone.
static Expr getSlope(Scoring scoring, Expr logit) {
  Expr x = logit.toF32(), tail = exp(-abs(x));
  if (scoring == Scoring::Sigmoid)
    return tail / ((1.0 + tail) * (1.0 + tail));
  // Far below zero the score is exp(x / 2), and the quotient would be 0 / 0.
  Expr score = getExactScore(scoring, x, {});
  Expr sigmoid = select(x < 0.0, tail, 1.0) / (1.0 + tail);
  return select(x < -17.0, score, sigmoid / score) * 0.5;
}

namespace {
/// The experts that one token chose. All but `getGradient` is the same for the
/// token's columns, so the schedules compute it once for them.
class Choice {
public:
  Choice(Emitter &e, GroupedTopKGradOp op, ArrayRef<Expr> token,
         SoftmaxTerms softmax)
      : e(e), op(op), token(token), softmax(softmax), mean(e.f32(0)),
        factor(e.f32(op.getScale())) {
    if (!op.getRenormalize() || op.getTopK() == 1)
      return;
    Expr zero = e.f32(0);
    Exprs sums = sumOverPicks({zero, zero}, [&](Expr id, Expr grad) -> Exprs {
      Expr score = getScore(id);
      score = score.to(op.getScoreType().value_or(e.getF32Type())).toF32();
      return {score, score * grad};
    });
    mean = sums[1] / (sums[0] + 1e-20);
    factor = factor / (sums[0] + 1e-20);
  }

  Expr getGradient(Expr expert, Expr logit) {
    Expr gradScore = sumOverPicks(e.f32(0), [&](Expr id, Expr grad) -> Exprs {
      return {select(id.toI32() == expert.toI32(), getGradScore(grad), 0.0)};
    })[0];
    // A NaN in the logit of an expert that was not chosen reaches nothing.
    if (op.getScoring() != Scoring::Softmax)
      return select(gradScore == 0, 0.0,
                    gradScore * getSlope(op.getScoring(), logit));
    Expr shared = sumOverPicks(e.f32(0), [&](Expr id, Expr grad) -> Exprs {
      return {getScore(id) * getGradScore(grad)};
    })[0];
    return getExactScore(Scoring::Softmax, logit, softmax) *
           (gradScore - shared);
  }

private:
  Expr getScore(Expr id) {
    Expr logit = e.load(op.getLogits(), append(token, id));
    return getExactScore(op.getScoring(), logit, softmax);
  }

  Expr getGradScore(Expr gradWeight) { return (gradWeight - mean) * factor; }

  /// Adds `terms` of each good id, and of its weight's gradient, to `initial`.
  Exprs sumOverPicks(ArrayRef<Expr> initial,
                     function_ref<Exprs(Expr id, Expr grad)> terms) {
    auto add = [&](Expr pick, ArrayRef<Expr> sums) {
      Expr id = e.load(op.getIds(), append(token, pick)).toIndex();
      Expr grad = e.load(op.getGradWeights(), append(token, pick)).toF32();
      Expr isGood = check(op, inRange(id, op.getNumExperts()), id,
                          "id {} is outside the " + Twine(op.getNumExperts()) +
                              " experts");
      Exprs next = terms(select(isGood, id, 0), grad);
      for (auto [term, sum] : llvm::zip_equal(next, sums))
        term = sum + select(isGood, term, 0.0);
      return next;
    };
    return e.loop(0, op.getTopK(), 1, initial, add);
  }

  Emitter &e;
  GroupedTopKGradOp op;
  ArrayRef<Expr> token;
  SoftmaxTerms softmax;
  /// What renormalizing and scaling do to the gradient of a weight.
  Expr mean, factor;
};
} // namespace

Expr tok::buildRouterGrad(Emitter &e, GroupedTopKGradOp op,
                          SoftmaxTerms softmax) {
  Type type = op.getType().getElementType();
  return e.map(op.getLogits(), type, [&](ArrayRef<Expr> at, Expr logit) {
    ArrayRef<Expr> token = at.drop_back();
    SoftmaxTerms terms;
    if (op.getScoring() == Scoring::Softmax)
      terms = {e.load(softmax.peak, token), e.load(softmax.total, token)};
    return Choice(e, op, token, terms).getGradient(at.back(), logit).to(type);
  });
}
