//===- RouterGradOnCPU.cpp - A router's sparse gradient on a CPU ----------===//
//
// Unless the scores are a softmax, only the logits of the chosen experts have a
// gradient. So each row is cleared, and only those are computed, with a chosen
// expert in each lane.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Schedules/Routing/Routing.h"

using namespace mlir;
using namespace mlir::tok;

/// So many tokens take about as long as a load from memory.
static constexpr int64_t kTokensAhead = 4;

Exprs tok::scatterRouterGrad(Scheduler &e, GroupedTopKGradOp op) {
  RouterChoice::Operands operands = {e.toBuffer(op.getGradWeights()),
                                     e.toBuffer(op.getLogits()),
                                     e.toBuffer(op.getIds())};
  Type type = op.getType().getElementType();
  Exprs tokens = e.dims(op.getLogits());
  Expr result = e.allocate(tokens, type), output = e.flatten(result);
  Expr experts = tokens.pop_back_val();
  Expr rows = e.product(tokens);
  int64_t k = op.getTopK();
  int64_t width = std::min<int64_t>(e.machine.lanes, llvm::PowerOf2Ceil(k));

  e.forEachRow(rows, experts, [&](RowTeam &team, Expr index) {
    Row row{index, experts};
    team.rewrite(output, row, e.index(0), experts,
                 [&](Piece) { return e.zero(type); });

    // The hardware cannot foresee which logits a later token will read.
    Exprs later = e.delinearize(min(index + kTokensAhead, rows - 1), tokens);
    e.loop(0, k, 1, [&](Expr pick) {
      Expr id = e.load(operands.ids, append(later, pick)).toIndex();
      e.prefetch(operands.logits, append(later, id));
    });

    Exprs token = e.delinearize(index, tokens);
    RouterChoice choice(e, op, operands, token);
    e.loop(0, k, width, [&](Expr first) {
      // Each lane gets the whole gradient of its expert, so it does no harm if
      // one repeats, or if expert 0 stands in for no expert.
      Exprs ids = llvm::map_to_vector<4>(llvm::seq(width), [&](int64_t lane) {
        Expr pick = min(first + lane, k - 1);
        Expr id = e.load(operands.ids, append(token, pick)).toIndex();
        return select(inRange(id, experts), id, 0);
      });
      Expr chosen =
          e.makeVector(width, [&](int64_t lane) { return ids[lane].toI32(); });
      Expr logits = e.makeVector(width, [&](int64_t lane) {
        return e.load(operands.logits, append(token, ids[lane]));
      });
      Expr gradients = choice.getGradient(chosen, logits).to(type);
      for (auto [lane, id] : llvm::enumerate(ids))
        e.store(e.extract(gradients, lane), output, row.getStart() + id);
    });
  });
  return {e.toTensor(result)};
}
