//===- Logits.cpp - The schedules of top-k and the loss -------------------===//

#include "Schedules/Logits/Logits.h"
#include "PassDetail.h"
#include "Schedules/InPlace.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

TopKRows::TopKRows(Emitter &e, TopKOp op)
    : e(e), pitch(e.dim(op.getInput(), -1)), window(e, op, pitch) {
  Value input = op.getInput();
  while (getOnlyReader(input)) {
    if (auto mask = input.getDefiningOp<VocabMaskOp>()) {
      masks.push_back({ColumnMask(e, mask), {}, {}});
      input = mask.getLogits();
    } else if (auto mask = input.getDefiningOp<TokenMaskOp>()) {
      masks.push_back({ColumnMask(e, mask),
                       e.flatten(e.toBuffer(mask.getBits())),
                       e.dim(mask.getBits(), -1)});
      input = mask.getLogits();
    } else {
      break;
    }
  }
  logits = e.flatten(e.toBuffer(input));
}

Expr TopKRows::toKeys(Expr values, Expr row, Expr columns) const {
  for (const FusedMask &fused : llvm::reverse(masks)) {
    auto loadWord = [&](Expr word) {
      return e.load(fused.words, row * fused.wordsPerRow + word.toIndex());
    };
    // The bits of up to 32 neighbours lie in two words.
    values = fused.mask.apply(values, columns, [&](Expr words) {
      auto type = dyn_cast<VectorType>(words.getType());
      if (!type)
        return loadWord(words);
      Expr first = e.extract(words, 0);
      Expr last = e.extract(words, type.getNumElements() - 1);
      return select(words == first, loadWord(first), loadWord(last));
    });
  }
  return toKey(values);
}

Expr TopKRows::loadKeys(Expr row, Expr first, int64_t width,
                        bool isAligned) const {
  Expr values =
      e.loadVector(logits, row * pitch + first.toIndex(), width, isAligned);
  return toKeys(values, row, e.lanes(width, e.getI32Type()) + first);
}

Expr TopKRows::loadKey(Expr row, Expr column) const {
  return toKeys(e.load(logits, row * pitch + column.toIndex()), row, column);
}

void TopKRows::prefetch(Expr row, Expr column) const {
  e.prefetch(logits, row * pitch + column);
}

static Exprs scheduleTopK(Scheduler &e, TopKOp op) {
  return e.machine.isGPU ? scheduleOnGPU(e, op)
                         : scheduleOnCPU(e, op, e.machine.lanes);
}

LogitSums tok::sumLogits(Emitter &e, RowTeam &team, Value logits, Expr begin,
                         Expr end, bool needsGaps) {
  auto add = [&](Piece piece, ArrayRef<Expr> sums) {
    return LogitSums::from(sums).add(piece.load(logits)).toList();
  };
  auto allReduce = [&](Expr value, Combiner combine) {
    return team.allReduce(value, combine);
  };
  Exprs initial = LogitSums::ofNothing(e).toList();
  return LogitSums::from(team.sweep(logits, begin, end, initial, add))
      .merge(allReduce, needsGaps);
}

static Exprs scheduleLoss(Scheduler &e, CrossEntropyOp op) {
  TokenRows rows(e, op.getLogits());
  VocabWindow window(e, op, rows.pitch);
  Expr logits = e.flatten(e.toBuffer(op.getLogits()));
  Expr targets = e.toBuffer(op.getTargets());
  Exprs results = llvm::map_to_vector<4>(
      op->getResults(), [&](Value) { return rows.allocatePerToken(); });

  e.forEachRow(rows.count, rows.pitch, [&](RowTeam &team, Expr row) {
    Expr begin = row * rows.pitch;
    LogitSums sums = sumLogits(e, team, logits, begin, begin + window.realCount,
                               op.getLabelSmoothing() > 0);
    team.once([&] {
      Exprs token = rows.locate(row);
      Exprs values = LossTarget(op, window, e.load(targets, token))
                         .getLoss(sums, [&](Expr column) {
                           return e.load(logits, begin + column);
                         });
      for (auto [result, value] : llvm::zip_first(results, values))
        e.store(value, result, token);
    });
  });
  return llvm::map_to_vector<4>(
      results, [&](Expr result) { return e.toTensor(result); });
}

static Exprs scheduleLossGrad(Scheduler &e, CrossEntropyGradOp op) {
  TokenRows rows(e, op.getLogits());
  VocabWindow window(e, op, rows.pitch);
  Expr gradLosses = e.toBuffer(op.getGradLoss());
  Expr targets = e.toBuffer(op.getTargets());
  Expr logsumexps = e.toBuffer(op.getLogsumexp());
  Type type = op.getType().getElementType();
  bool isInPlace = isSpentBy(op.getLogits(), op);
  Expr result = isInPlace ? takeBuffer(e, op.getLogits())
                          : e.allocate(append(rows.tokens, rows.pitch), type);
  Expr output = e.flatten(result);
  Expr logits = isInPlace ? output : e.flatten(e.toBuffer(op.getLogits()));

  e.forEachRow(rows.count, rows.pitch, [&](RowTeam &team, Expr row) {
    Exprs token = rows.locate(row);
    LossTarget wanted(op, window, e.load(targets, token));
    Expr gradLoss = e.load(gradLosses, token);
    Expr logsumexp = e.load(logsumexps, token);
    Expr begin = row * rows.pitch;
    Expr end = begin + select(wanted.isLive(), window.realCount, 0);
    auto getGradient = [&](Piece piece) {
      Expr lane = begin + wanted.getColumn() - piece.position;
      Expr isTarget = piece.width == 1
                          ? lane == 0
                          : e.lanes(piece.width, e.getI32Type()) ==
                                clamp(lane, -1, piece.width).toI32();
      return wanted.getGradient(gradLoss, logsumexp, piece.load(logits),
                                isTarget);
    };
    if (isInPlace)
      team.rewrite(output, begin, end, getGradient);
    else
      team.fill(output, begin, end, getGradient);
    team.rewrite(output, end, begin + rows.pitch,
                 [&](Piece) { return e.zero(type); });
  });
  return {e.toTensor(result)};
}

void tok::registerLogitsSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<TopKOp, scheduleTopK>(context);
    attachSchedule<CrossEntropyOp, scheduleLoss>(context);
    attachSchedule<CrossEntropyGradOp, scheduleLossGrad>(context);
  });
}
