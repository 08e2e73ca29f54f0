//===- LogProbs.cpp - What log_probs and its gradient do ------------------===//

#include "Dialect/Tok/Utils/LogProbs.h"

using namespace mlir;
using namespace mlir::tok;

Expr tok::getLogProb(const LogitSums &sums, Expr logit) {
  // The peak goes first, so that a large offset costs no digits.
  return select(sums.total == 0, -kInfinity,
                logit.toF32() - sums.peak - log(sums.total));
}

Exprs tok::getRowResults(const LogitSums &sums) {
  Exprs levels = sums.getLevels();
  Expr entropy =
      select(sums.total == 0, 0.0, log(sums.total) + sums.gaps / sums.total);
  return {levels[0], entropy, levels[1]};
}

LogProbsGradient::LogProbsGradient(LogProbsGradOp op, RowReader read,
                                   Expr listedSum, Expr isListed)
    : logsumexp(read(op.getLogsumexp())), remainder(read(op.getRemainder())),
      gradEntropy(read(op.getGradEntropy())) {
  Expr gradLogsumexp = read(op.getGradLogsumexp());
  logsumexp = select(logsumexp == -kInfinity, 0.0, logsumexp);
  factor = gradLogsumexp - listedSum - gradEntropy * read(op.getEntropy());
  live = isListed | ~((gradLogsumexp == 0) & (gradEntropy == 0));
}

Expr LogProbsGradient::getSpread(Expr logits) const {
  // Below this a probability is 0, which -inf would turn into NaN.
  constexpr double kImpossible = -128;
  Expr logProbs = logits.toF32() - logsumexp - remainder;
  logProbs = select(logProbs < kImpossible, kImpossible, logProbs);
  return exp(logProbs) * (factor - gradEntropy * logProbs);
}
