//===- Dispatch.cpp - A counting sort, and weighted gathers ---------------===//

#include "Dialect/Tok/Utils/Dispatch.h"
#include "Lowerings.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
/// One choice of one token.
struct Choice {
  Exprs at;
  Expr segment;
  ChosenExpert expert;
};
} // namespace

/// Folds all choices, in order, into a state.
static Exprs
foldChoices(Emitter &e, const PlanLayout &plan, Value ids,
            ArrayRef<Expr> initial,
            function_ref<Exprs(const Choice &, ArrayRef<Expr>)> step) {
  Exprs sizes = e.dims(ids);
  auto visit = [&](Expr position, ArrayRef<Expr> state) {
    Exprs at = e.delinearize(position, sizes);
    Choice choice{at, at[0] / max(plan.tokens, 1),
                  plan.decode(e.load(ids, at))};
    return e.whenElse(
        choice.expert.isLive, [&] { return step(choice, state); }, state);
  };
  return e.loop(0, e.product(sizes), 1, initial, visit);
}

static Exprs lowerPlan(Emitter &e, DispatchPlanOp op) {
  PlanLayout plan(e, op);
  int64_t experts = plan.experts, numCounts = plan.segments * experts;
  auto tally = [&](const Choice &choice, ArrayRef<Expr> counts) -> Exprs {
    Expr bin = choice.segment * experts + choice.expert.index;
    return {e.insert(e.load(counts[0], bin) + 1, counts[0], bin)};
  };
  Expr counts = foldChoices(e, plan, op.getIds(),
                            e.filled({numCounts}, e.i32(0)), tally)[0];

  // Each earlier segment has put one more entry before a bin's offset.
  auto accumulate = [&](Expr bin, ArrayRef<Expr> offsets) -> Exprs {
    Expr entry = bin + bin / experts;
    Expr end = e.load(offsets[0], entry) + plan.getRoom(e.load(counts, bin));
    return {e.insert(end, offsets[0], entry + 1)};
  };
  Expr offsets =
      e.loop(0, numCounts, 1, e.filled({numCounts + plan.segments}, e.i32(0)),
             accumulate)[0];

  // The state is the sources, the slots, and each expert's next row.
  auto place = [&](const Choice &choice, ArrayRef<Expr> state) -> Exprs {
    Expr entry = choice.segment * (experts + 1) + choice.expert.index;
    Expr row = e.load(state[2], entry);
    auto write = [&]() -> Exprs {
      return {e.insert(plan.getSource(choice.at[0]), state[0],
                       choice.segment * plan.rows + row.toIndex()),
              e.insert(plan.getSlot(choice.segment, row), state[1], choice.at),
              e.insert(row + 1, state[2], entry)};
    };
    return e.whenElse(plan.isKept(choice.expert.index, row), write, state);
  };
  Exprs placed =
      foldChoices(e, plan, op.getIds(),
                  {e.filled(plan.rows * plan.segments, e.i32(-1)),
                   e.filled(e.dims(op.getIds()), e.i32(-1)), offsets},
                  place);
  Expr kept = e.map(counts, e.getI32Type(), [&](ArrayRef<Expr> at, Expr count) {
    return plan.getKept(at[0] % experts, count);
  });
  return {placed[0], placed[1], offsets, kept};
}

static Exprs lowerCombine(Emitter &e, CombineOp op) {
  RowFinder finder(e, op);
  Type type = op.getType().getElementType();
  auto sum = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    Expr token = at[0];
    auto find = [&](Expr k) {
      return finder.find(token, e.load(op.getSlots(), {token, k}));
    };
    auto lookUp = [&](Expr k) {
      RowFinder::Found found = find(k);
      return e.whenElse(
          found.isLive,
          [&] { return e.load(op.getRows(), {found.row, at[1]}); },
          e.zero(type));
    };
    auto getWeight = [&](Expr k) {
      return select(find(k).isLive, e.load(op.getWeights(), {token, k}).toF32(),
                    0.0);
    };
    return sumLookups(e, op.getNumChoices(), lookUp, getWeight).to(type);
  };
  return {e.generate({e.dim(op.getSlots(), 0), e.dim(op.getRows(), 1)}, type,
                     {}, sum)};
}

static Exprs lowerCombineGrad(Emitter &e, CombineGradOp op) {
  RowFinder finder(e, op);
  Type type = getElementTypeOrSelf(op.getWeights());
  Expr width = e.dim(op.getRows(), 1);
  auto multiply = [&](ArrayRef<Expr> at, Expr slot) {
    RowFinder::Found found = finder.find(at[0], slot);
    auto add = [&](Expr column, ArrayRef<Expr> sum) -> Exprs {
      return {sum[0] + e.load(op.getGrad(), {at[0], column}).toF32() *
                           e.load(op.getRows(), {found.row, column}).toF32()};
    };
    Expr end = select(found.isLive, width, 0);
    return e.loop(0, end, 1, e.f32(0), add)[0].to(type);
  };
  return {buildRowsGrad(e, op, sortByDigits),
          e.map(op.getSlots(), type, multiply)};
}

void tok::populateDispatchLowerings(RewritePatternSet &patterns) {
  addLowering<DispatchPlanOp, lowerPlan>(patterns);
  addLowering<CombineOp, lowerCombine>(patterns);
  addLowering<CombineGradOp, lowerCombineGrad>(patterns);
}
