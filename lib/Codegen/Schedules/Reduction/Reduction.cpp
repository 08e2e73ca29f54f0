//===- Reduction.cpp - Reductions that a kernel can run -------------------===//

#include "Schedules/Reduction/Reduction.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

std::optional<Reduction> Reduction::matchForKernel(linalg::GenericOp op) {
  if (!canRunInKernel(op))
    return std::nullopt;
  SmallVector<unsigned> order = getLoopOrder(op);
  auto allLoops = llvm::seq(op.getNumLoops());
  if (!std::is_permutation(order.begin(), order.end(), allLoops.begin(),
                           allLoops.end()))
    return std::nullopt;
  for (OpOperand &init : op.getDpsInitsMutable())
    if (!spansLoops(init, ArrayRef(order).take_front(op.getNumParallelLoops())))
      return std::nullopt;
  if (std::optional<MergeableReduction> body = MergeableReduction::match(op))
    return Reduction(std::move(*body));
  return std::nullopt;
}

static Exprs getYielded(Emitter &e, linalg::GenericOp op,
                        const IRMapping &body) {
  return llvm::map_to_vector<4>(
      op.getBody()->getTerminator()->getOperands(),
      [&](Value value) { return e(body.lookupOrDefault(value)); });
}

Exprs Reduction::getState(ElementReader &reader, const Point &at,
                          ArrayRef<Expr> empty) const {
  Emitter &e = empty.front().getEmitter();
  IRMapping body = reader.runBody(getOp(), at, empty.take_front(terms.size()));
  Exprs state = getYielded(e, getOp(), body);
  if (selects()) {
    Expr condition = e(body.lookup(takes));
    state.push_back(
        select(takesIf ? condition : ~condition, at.indices.back(), -1));
  }
  return state;
}

Exprs Reduction::redoIfOrderMatters(Fusion &fusion, const KnownElements &known,
                                    ArrayRef<Expr> at, Expr length,
                                    ArrayRef<Expr> results,
                                    ArrayRef<Expr> initial) const {
  if (!mayStopAtNaN())
    return Exprs(results);
  Emitter &e = fusion.getScheduler();
  auto step = [&](Expr column, ArrayRef<Expr> sofar) {
    ElementReader reader(fusion, known);
    return getYielded(
        e, getOp(),
        reader.runBody(getOp(), {append(at, column), std::nullopt}, sofar));
  };
  return e.whenElse(
      isNaN(results[key]) | isNaN(initial[key]),
      [&] { return e.loop(0, length, 1, initial, step); }, results);
}
