//===- LogProbs.cpp - Log-probabilities and their gradient ----------------===//

#include "Dialect/Tok/Utils/LogProbs.h"
#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tok;

static Exprs lowerLogProbs(Emitter &e, LogProbsOp op) {
  VocabWindow window(e, op, e.dim(op.getLogits(), -1));
  SmallVector<Value> sums = e.unwrap(
      sumLogits(e, op.getLogits(), window.realCount, Gaps::Weighted).toList());
  SmallVector<Value> inputs = sums;
  inputs.push_back(op.getIds());
  auto pick = [&](ArrayRef<Expr> at, ArrayRef<Expr> in) {
    ListedId id(op, window, in.back());
    auto load = [&] {
      return getLogProb(LogitSums::from(in),
                        e.load(op.getLogits(), withLast(at, id.column)));
    };
    return e.whenElse(id.isOwned, load, e.f32(0));
  };
  Exprs results = {
      e.generate(e.dims(op.getIds()), e.getF32Type(), inputs, pick)};
  for (unsigned i : llvm::seq(op->getNumResults() - 1))
    results.push_back(e.generate(e.dims(sums[0]), e.getF32Type(), sums,
                                 [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
                                   return getRowResults(LogitSums::from(in))[i];
                                 }));
  return results;
}

static Exprs lowerLogProbsGrad(Emitter &e, LogProbsGradOp op) {
  VocabWindow window(e, op, e.dim(op.getLogits(), -1));
  auto addListed = [&](ArrayRef<Expr> at, Expr id,
                       ArrayRef<Expr> sofar) -> Exprs {
    Expr grad = select(ListedId(op, window, id).isLive,
                       e.load(op.getGradLogProbs(), at), 0.0);
    return {sofar[0] + grad, sofar[1] | ~(grad == 0)};
  };
  Exprs listed = e.reduceRows(op.getIds(), {e.f32(0), e.i1(false)}, addListed);

  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr> in) {
    auto read = [&](Value tensor) { return loadForRow(e, tensor, at); };
    LogProbsGradient row(op, read, in[0], in[1]);
    auto addOwn = [&](Expr entry, ArrayRef<Expr> sum) -> Exprs {
      Expr isOwn = e.load(op.getIds(), withLast(at, entry)).toIndex() ==
                   at.back() + window.offset;
      return {sum[0] + select(isOwn,
                              e.load(op.getGradLogProbs(), withLast(at, entry)),
                              0.0)};
    };
    Expr own = e.loop(0, e.dim(op.getIds(), -1), 1, e.f32(0), addOwn)[0];
    return select(row.isLive() & (at.back() < window.realCount),
                  row.getSpread(in[2]) + own, 0.0)
        .to(in[2].getType());
  };
  return {e.generate(e.dims(op.getLogits()), op.getType().getElementType(),
                     {listed[0], listed[1], op.getLogits()}, body)};
}

void tok::populateLogProbsLowerings(RewritePatternSet &patterns) {
  addLowering<LogProbsOp, lowerLogProbs>(patterns);
  addLowering<LogProbsGradOp, lowerLogProbsGrad>(patterns);
}
