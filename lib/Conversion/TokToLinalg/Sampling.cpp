//===- Sampling.cpp - Penalties, biases and sampling ----------------------===//

#include "Dialect/Tok/Utils/Sampling.h"
#include "Dialect/Tok/Utils/ListEdits.h"
#include "Lowerings.h"

using namespace mlir;
using namespace mlir::tok;

//===----------------------------------------------------------------------===//
// Penalties and biases
//===----------------------------------------------------------------------===//

/// The first entry of each id changes its logit.
template <typename OpT>
static Exprs lowerListEdit(Emitter &e, OpT op) {
  Exprs rows = e.dims(op.getLogits());
  VocabWindow window(e, op, rows.pop_back_val());
  Expr length = ListEdit::countEntries(e, op);
  auto editRow = [&](Expr index, ArrayRef<Expr> before) {
    Exprs row = e.delinearize(index, rows);
    ListEdit edit(
        e, op, window, [&](Value tensor) { return loadForRow(e, tensor, row); },
        [&](Value list, Expr entry) {
          return e.load(list, append(row, entry));
        });
    return e.loop(
        0, length, 1, before, [&](Expr entry, ArrayRef<Expr> logits) -> Exprs {
          ListedId id = edit.getId(entry);
          auto compare = [&](Expr other, ArrayRef<Expr> sofar) -> Exprs {
            Expr isSame = edit.getId(other).column == id.column;
            return {sofar[0] + (isSame & edit.counts(other)).toIndex(),
                    sofar[1] & ~(isSame & (other < entry))};
          };
          Exprs found =
              e.loop(0, length, 1, {e.index(0), edit.matters(id)}, compare);
          auto change = [&] {
            Exprs at = append(row, id.column);
            return e.insert(edit.apply(e.load(logits[0], at), entry, found[0]),
                            logits[0], at);
          };
          Expr applies = e.whenElse(
              found[1], [&] { return edit.applies(id, found[0]); },
              e.i1(false));
          return {e.whenElse(applies, change, logits[0])};
        });
  };
  return e.loop(0, e.product(rows), 1, e(op.getLogits()), editRow);
}

//===----------------------------------------------------------------------===//
// Sampling
//===----------------------------------------------------------------------===//

namespace {
/// Runs a search on each row by itself, in loops over its columns.
class PlainRow {
public:
  PlainRow(Emitter &e, Value logits, const VocabWindow &window,
           ArrayRef<Expr> row)
      : e(e), logits(logits), window(window), row(row) {}

  Expr findBest() {
    return fold(e.i64(kNoCandidate),
                [](Expr candidate, ArrayRef<Expr> best) -> Exprs {
                  return {max(best[0], candidate)};
                })[0];
  }

  Expr findWinner(const Scorer &scorer, Expr floor) {
    auto keep = [&](Expr candidate, ArrayRef<Expr> leader) {
      return Leader::from(leader)
          .merge(scorer.score(candidate).onlyIf(candidate >= floor))
          .toList();
    };
    return Leader::from(fold(Leader::none(e).toList(), keep)).candidate;
  }

  /// The sum of the masses from `floor` up, or without `masses` their number.
  Expr weigh(Expr floor, const Masses *masses) {
    return fold(e.i64(0), [&](Expr candidate, ArrayRef<Expr> sum) -> Exprs {
      Expr isKept = candidate >= floor;
      return {sum[0] +
              (masses ? masses->get(fromKey(getCandidateKey(candidate)), isKept)
                      : isKept.toI64())};
    })[0];
  }

  /// The greatest floor from `lowest` on that keeps a weight of `limit`, bit by
  /// bit.
  Expr findFloor(Expr lowest, Expr limit, const Masses *masses) {
    auto tryBit = [&](Expr bit, ArrayRef<Expr> floor) -> Exprs {
      Expr higher = floor[0] + (e.i64(1) << (63 - bit.toI64()));
      return {select(weigh(higher, masses) >= limit, higher, floor[0])};
    };
    return max(lowest, e.loop(0, 64, 1, e.i64(kNoCandidate), tryBit)[0]);
  }

private:
  Exprs fold(ArrayRef<Expr> initial,
             function_ref<Exprs(Expr, ArrayRef<Expr>)> add) {
    return e.loop(0, window.realCount, 1, initial,
                  [&](Expr column, ArrayRef<Expr> state) {
                    Expr key = toKey(e.load(logits, append(row, column)));
                    return add(makeCandidate(key, column + window.offset),
                               state);
                  });
  }

  Emitter &e;
  Value logits;
  const VocabWindow &window;
  ArrayRef<Expr> row;
};
} // namespace

static Exprs lowerSample(Emitter &e, SampleOp op) {
  Exprs rows = e.dims(op.getLogits());
  VocabWindow window(e, op, rows.pop_back_val());
  auto draw = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    SampleRow row(e, op, window.vocabSize,
                  [&](Value tensor) { return loadForRow(e, tensor, at); });
    PlainRow columns(e, op.getLogits(), window, at);
    Expr best = columns.findBest(), lowest = getLowestFloor(e);
    Expr topKFloor = e.whenElse(
        row.hasTopK(),
        [&] { return columns.findFloor(lowest, row.getTopK(), nullptr); },
        lowest);
    Expr floor = max(row.getFloor(best), topKFloor);
    auto cutMass = [&] {
      Masses masses = row.getMasses(best);
      Expr total = columns.weigh(row.getFloorOfTotal(best, topKFloor), &masses);
      return columns.findFloor(floor, row.getMassLimit(total), &masses);
    };
    floor = e.whenElse(row.hasTopP() & hasFiniteValue(best), cutMass, floor);
    return row.getToken(best, columns.findWinner(row.getScorer(), floor));
  };
  return {e.generate(rows, e.getI32Type(), {}, draw)};
}

/// Each record is the winner among the columns above the one before it.
static Exprs lowerSampleRecords(Emitter &e, SampleRecordsOp op) {
  Exprs sizes = e.dims(op.getLogits());
  VocabWindow window(e, op, sizes.back());
  sizes.back() = op.getType().getShape().back();
  auto findRecord = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    Expr position = loadForRow(e, op.getPositions(), at);
    Scorer scorer(loadForRow(e, op.getSeeds(), at), position,
                  loadForRow(e, op.getTemperature(), at));
    PlainRow columns(e, op.getLogits(), window, at.drop_back());
    Expr best = columns.findBest();
    auto next = [&](Expr, ArrayRef<Expr> state) -> Exprs {
      auto search = [&] { return columns.findWinner(scorer, state[1]); };
      Expr record = e.whenElse(hasFiniteValue(best) & (state[1] <= best),
                               search, e.i64(kNoCandidate));
      return {record, max(state[1], record + 1)};
    };
    Expr floor = select(scorer.isGreedy(), best, getLowestFloor(e));
    return select(position >= 0,
                  e.loop(0, at.back(), 1, {best, floor}, next)[0],
                  kNoCandidate);
  };
  return {e.generate(sizes, e.getI64Type(), {}, findRecord)};
}

static Exprs lowerMassAhead(Emitter &e, MassAheadOp op) {
  VocabWindow window(e, op, e.dim(op.getLogits(), -1));
  auto weigh = [&](ArrayRef<Expr> at, ArrayRef<Expr> place) {
    Expr peak = loadForRow(e, op.getPeak(), at);
    auto sum = [&] {
      PlainRow columns(e, op.getLogits(), window, at.drop_back(2));
      Masses masses(peak, loadForRow(e, op.getTemperature(), at),
                    window.vocabSize);
      Expr floor = getFloorAbove(place[0]);
      return select(at.back() == 0, columns.weigh(floor, nullptr),
                    columns.weigh(floor, &masses));
    };
    return e.whenElse(isFinite(peak) & (place[0] != kNoCandidate), sum,
                      e.i64(0));
  };
  return {e.generate(append(e.dims(op.getPlaces()), 2), e.getI64Type(),
                     op.getPlaces(), weigh)};
}

void tok::populateSamplingLowerings(RewritePatternSet &patterns) {
  addLowering<PenalizeOp, lowerListEdit<PenalizeOp>>(patterns);
  addLowering<LogitBiasOp, lowerListEdit<LogitBiasOp>>(patterns);
  addLowering<SampleOp, lowerSample>(patterns);
  addLowering<SampleRecordsOp, lowerSampleRecords>(patterns);
  addLowering<MassAheadOp, lowerMassAhead>(patterns);
}
