//===- Loss.cpp - Cross entropy, for any target ---------------------------===//
//
// A team takes one row. The loss sweeps it once, rescaling its sum whenever the
// peak rises, and the gradient sweeps it once more. Neither keeps anything
// between the two but the log-sum-exp. On a GPU, a few long rows are cut into
// chunks, with a team for each.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/InPlace.h"
#include "Schedules/Logits/Logits.h"
#include "Schedules/Slabs.h"

using namespace mlir;
using namespace mlir::tok;

/// Up to here, a block sweeps a row in about the time of one more launch. It
/// has a quarter of the threads if the row's length is dynamic.
static constexpr int64_t kMaxWholeRow = 1 << 16;

namespace {
/// Cuts rows into as many chunks as fill a GPU.
class Chunks {
public:
  /// A chunk's size is a multiple of `granule`.
  Chunks(Scheduler &e, Expr rows, Expr columns, int64_t granule)
      : e(e), rows(rows), columns(columns), granule(granule),
        count(e.machine.isGPU ? max(min(ceilDiv(columns, granule),
                                        ceilDiv(kBusyBlocks, max(rows, 1))),
                                    1)
                              : e.index(1)) {}

  Expr getCount() const { return count; }

  struct Chunk {
    /// Counts through the chunks of all rows.
    Expr index;
    Expr row, begin, end;
  };
  void forEach(function_ref<void(RowTeam &, const Chunk &)> body) const {
    if (count.getConstant() == 1)
      return e.forEachRow(rows, columns, [&](RowTeam &team, Expr row) {
        body(team, {row, row, e.index(0), columns});
      });
    Expr size = ceilDiv(columns, count * granule) * granule;
    e.forEachRow(rows * count, e.index(granule),
                 [&](RowTeam &team, Expr index) {
                   Exprs at = e.delinearize(index, {rows, count});
                   body(team, {index, at[0], min(at[1] * size, columns),
                               min((at[1] + 1) * size, columns)});
                 });
  }

private:
  Scheduler &e;
  Expr rows, columns;
  int64_t granule;
  Expr count;
};
} // namespace

static LogitSums mergeInTeam(RowTeam &team, ArrayRef<Expr> own,
                             bool needsGaps) {
  auto allReduce = [&](Expr value, Combiner combine) {
    return team.allReduce(value, combine);
  };
  return LogitSums::from(own).merge(allReduce, needsGaps);
}

LogitSums tok::sumLogits(RowTeam &team, const RowSource::Reader &logits,
                         Expr begin, Expr end, bool needsGaps) {
  Exprs own = team.fold(
      logits.row, begin, end, LogitSums::ofNothing(end.getEmitter()).toList(),
      [&](Piece piece) { return logits.load(piece); },
      [](Expr values, ArrayRef<Expr> sums) {
        return LogitSums::from(sums).add(values).toList();
      });
  LogitSums sums = mergeInTeam(team, own, needsGaps);
  sums.count = countToF32(end - begin);
  return sums;
}

static LogitSums loadSums(Emitter &e, Value buffer, Expr row) {
  return {e.load(buffer, {row, 0}), e.load(buffer, {row, 1}),
          e.load(buffer, {row, 2}), e.load(buffer, {row, 3})};
}

/// Has one worker call `finish` with the sums of each row of `slab`.
static void
sumRows(Scheduler &e, const Slab &slab, bool needsGaps,
        function_ref<void(const RowSource::Reader &, LogitSums)> finish) {
  Expr rows = slab.rows.getNumRows(), pitch = slab.rows.getPitch();
  auto sumWholeRows = [&] {
    e.forEachRow(rows, pitch, [&](RowTeam &team, Expr row) {
      RowSource::Reader logits(slab.rows, row);
      LogitSums sums =
          sumLogits(team, logits, e.index(0), slab.count, needsGaps);
      team.once([&] { finish(logits, sums); });
    });
  };
  auto sumChunks = [&] {
    Chunks chunks(e, rows, slab.count, /*granule=*/4096);
    Exprs nothing = LogitSums::ofNothing(e).toList();
    Expr partials =
        e.allocate({rows * chunks.getCount(), nothing.size()}, e.getF32Type());
    chunks.forEach([&](RowTeam &team, const Chunks::Chunk &chunk) {
      LogitSums sums = sumLogits(team, {slab.rows, chunk.row}, chunk.begin,
                                 chunk.end, needsGaps);
      team.once([&] {
        Exprs list = sums.toList();
        e.storeVector(
            e.makeVector(list.size(), [&](int64_t i) { return list[i]; }),
            partials, {chunk.index, 0}, /*isAligned=*/true);
      });
    });
    e.forEachRow(rows, /*columns=*/e.index(1), [&](RowTeam &team, Expr row) {
      auto add = [&](Expr chunk, ArrayRef<Expr> sums) {
        return LogitSums::from(sums)
            .merge(loadSums(e, partials, row * chunks.getCount() + chunk))
            .toList();
      };
      LogitSums sums = mergeInTeam(
          team, team.share(chunks.getCount(), nothing, add), needsGaps);
      sums.count = countToF32(slab.count);
      team.once([&] { finish({slab.rows, row}, sums); });
    });
  };
  if (!e.machine.isGPU)
    return sumWholeRows();
  int64_t longest = pitch.getConstant() ? kMaxWholeRow : kMaxWholeRow / 4;
  e.choose((rows >= kBusyBlocks) | (pitch <= longest), sumWholeRows, sumChunks);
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

  auto addSlab = [&](const Slab &slab, const RowSource::Reader &logits,
                     LogitSums own) {
    Expr row = logits.row.index;
    Expr id = ElementReader(fusion).readScalar(op.getTargets(), row);
    Exprs state = append(own.toList(), e.f32(0));
    auto addEarlier = [&] {
      return append(loadSums(e, carried, row).merge(own).toList(),
                    e.load(carried, {row, kNumCarried - 1}));
    };
    if (slab.isFirst.getConstant().value_or(0) == 0)
      state = e.whenElse(~slab.isFirst, addEarlier, state);
    Expr column = id.toIndex() - window.offset - slab.first;
    state.back() = e.whenElse(
        inRange(column, slab.count),
        [&] { return logits.load(column).toF32(); }, state.back());

    auto finish = [&] {
      Exprs results =
          LossTarget(op, window, id).getLoss(LogitSums::from(state), [&](Expr) {
            return state.back();
          });
      epilogue.storeScalars(row,
                            ArrayRef(results).take_front(op->getNumResults()));
    };
    e.choose(slab.isLast, finish, [&] {
      for (auto [i, value] : llvm::enumerate(state))
        e.store(value, carried, {row, i});
    });
  };
  forEachSlab(fusion, input, window.realCount, /*margin=*/0,
              [&](const Slab &slab) {
                sumRows(e, slab, op.getLabelSmoothing() > 0,
                        [&](const RowSource::Reader &logits, LogitSums own) {
                          addSlab(slab, logits, own);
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

  Chunks chunks(e, rows, pitch, /*granule=*/8192);
  chunks.forEach([&](RowTeam &team, const Chunks::Chunk &chunk) {
    Expr row = chunk.row;
    Exprs token = team.broadcast([&] {
      ElementReader reader(fusion);
      Exprs scalars;
      for (Value tensor : {Value(op.getTargets()), Value(op.getGradLoss()),
                           Value(op.getLogsumexp()), op.getRemainder()})
        if (tensor)
          scalars.push_back(reader.readScalar(tensor, row));
      return scalars;
    });
    LossTarget wanted(op, window, token[0]);
    Expr gradLoss = token[1];
    ArrayRef<Expr> levels = ArrayRef(token).drop_front(2);
    RowSource::Reader logits(source, row);
    Expr begin = chunk.begin;
    Expr end = select(wanted.isLive(),
                      clamp(window.realCount, begin, chunk.end), begin);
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
    team.rewrite(output, logits.row, end, chunk.end,
                 [&](Piece) { return e.zero(type); });
  });
  return {e.toTensor(result)};
}
