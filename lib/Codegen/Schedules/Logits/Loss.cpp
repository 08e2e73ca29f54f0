//===- Loss.cpp - Cross entropy, for any target ---------------------------===//
//
// A team takes one row. The loss sweeps it once, rescaling its sum whenever the
// peak rises, and the gradient sweeps it once more. Neither keeps anything
// between the two but the log-sum-exp.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Schedules/InPlace.h"
#include "Schedules/Logits/Logits.h"
#include "Schedules/Slabs.h"

using namespace mlir;
using namespace mlir::tok;

LogitSums tok::sumLogits(RowTeam &team, const RowSource::Reader &logits,
                         Expr count, bool needsGaps) {
  Emitter &e = count.getEmitter();
  auto add = [&](Piece piece, ArrayRef<Expr> sums) {
    return LogitSums::from(sums).add(logits.load(piece)).toList();
  };
  auto allReduce = [&](Expr value, Combiner combine) {
    return team.allReduce(value, combine);
  };
  Exprs initial = LogitSums::ofNothing(e).toList();
  return LogitSums::from(
             team.sweep(logits.row, e.index(0), count, initial, add))
      .merge(allReduce, needsGaps);
}

void tok::scheduleLoss(Scheduler &e, CrossEntropyOp op) {
  Fusion fusion(e, op);
  fusion.addConsumers(Fusion::Extent::Scalar);
  Value input = fusion.addLeadingColumns(op.getLogits());
  fusion.startKernel();
  Exprs tokens = fusion.getSizes(op.getLogits());
  VocabWindow window(e, op, tokens.pop_back_val());
  Epilogue epilogue(fusion);
  // For each row, the sums of the earlier slabs and then the target's logit.
  constexpr int64_t kNumCarried = 5;
  Expr rows = e.product(tokens),
       carried = e.allocate({rows, kNumCarried}, e.getF32Type());

  forEachSlab(
      fusion, input, window.realCount, /*margin=*/0, [&](const Slab &slab) {
        e.forEachRow(rows, slab.rows.getPitch(), [&](RowTeam &team, Expr row) {
          RowSource::Reader logits(slab.rows, row);
          LogitSums own =
              sumLogits(team, logits, slab.count, op.getLabelSmoothing() > 0);
          team.once([&] {
            own.count = countToF32(slab.count);
            Expr id = ElementReader(fusion).readScalar(op.getTargets(), row);
            Exprs state = append(own.toList(), e.f32(0));
            auto addEarlier = [&] {
              Exprs earlier = llvm::map_to_vector<4>(
                  llvm::seq(kNumCarried),
                  [&](int64_t i) { return e.load(carried, {row, i}); });
              return append(LogitSums::from(earlier).merge(own).toList(),
                            earlier.back());
            };
            if (slab.isFirst.getConstant().value_or(0) == 0)
              state = e.whenElse(~slab.isFirst, addEarlier, state);
            Expr column = id.toIndex() - window.offset - slab.first;
            state.back() = e.whenElse(
                inRange(column, slab.count),
                [&] { return logits.load(column).toF32(); }, state.back());

            auto finish = [&] {
              Exprs results = LossTarget(op, window, id)
                                  .getLoss(LogitSums::from(state),
                                           [&](Expr) { return state.back(); });
              epilogue.store(row, 0,
                             ArrayRef(results).take_front(op->getNumResults()));
            };
            e.choose(slab.isLast, finish, [&] {
              for (auto [i, value] : llvm::enumerate(state))
                e.store(value, carried, {row, i});
            });
          });
        });
      });
  epilogue.finish();
}

Exprs tok::scheduleLossGrad(Scheduler &e, CrossEntropyGradOp op) {
  Value input = op.getLogits();
  Fusion fusion(e, op);
  fusion.addProducers(input);
  fusion.startKernel();
  Exprs sizes = fusion.getSizes(input);
  Expr pitch = sizes.back(), rows = e.product(ArrayRef(sizes).drop_back());
  VocabWindow window(e, op, pitch);
  Type type = op.getType().getElementType();
  bool isInPlace =
      !fusion.contains(input.getDefiningOp()) && isSpentBy(input, op);
  Expr result = isInPlace ? takeBuffer(e, input) : e.allocate(sizes, type);
  Expr output = e.flatten(result);
  RowSource source = isInPlace ? RowSource(fusion, output, rows, pitch)
                               : RowSource(fusion, input);

  e.forEachRow(rows, pitch, [&](RowTeam &team, Expr row) {
    ElementReader token(fusion);
    LossTarget wanted(op, window, token.readScalar(op.getTargets(), row));
    Expr gradLoss = token.readScalar(op.getGradLoss(), row);
    Exprs levels = {token.readScalar(op.getLogsumexp(), row)};
    if (op.getRemainder())
      levels.push_back(token.readScalar(op.getRemainder(), row));
    RowSource::Reader logits(source, row);
    Expr begin = e.index(0), end = select(wanted.isLive(), window.realCount, 0);
    auto getGradient = [&](Piece piece) {
      Expr lane = wanted.getColumn() - piece.column;
      Expr isTarget = piece.width == 1
                          ? lane == 0
                          : e.lanes(piece.width, e.getI32Type()) ==
                                clamp(lane, -1, piece.width).toI32();
      return wanted.getGradient(gradLoss, levels, logits.load(piece), isTarget);
    };
    if (isInPlace)
      team.rewrite(output, logits.row, begin, end, getGradient);
    else
      team.fill(output, logits.row, begin, end, getGradient);
    team.rewrite(output, logits.row, end, pitch,
                 [&](Piece) { return e.zero(type); });
  });
  return {e.toTensor(result)};
}
