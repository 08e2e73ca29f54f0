//===- LogProbs.h - What log_probs and its gradient do ----------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_LOGPROBS_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_LOGPROBS_H

#include "Dialect/Tok/Utils/Logits.h"

namespace mlir::tok {

/// The log-probability of `logit`, in a row with these sums.
Expr getLogProb(const LogitSums &sums, Expr logit);
/// The log-sum-exp, the entropy and the remainder. The gaps are weighted.
Exprs getRowResults(const LogitSums &sums);

/// The gradient of one row.
class LogProbsGradient {
public:
  /// `listedSum` is that of `grad_log_probs`, over the live ids. `isListed`
  /// says whether any of those is not zero.
  LogProbsGradient(LogProbsGradOp op, RowReader read, Expr listedSum,
                   Expr isListed);

  /// Whether any gradient of the row is not zero.
  Expr isLive() const { return live; }
  /// The part that every real column has, in f32. It takes scalars or vectors.
  Expr getSpread(Expr logits) const;

private:
  Expr logsumexp, remainder, gradEntropy, factor, live;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_LOGPROBS_H
