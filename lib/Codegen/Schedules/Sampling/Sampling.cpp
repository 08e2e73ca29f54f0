//===- Sampling.cpp - The schedules of the sampling ops -------------------===//

#include "Schedules/Sampling/Sampling.h"
#include "PassDetail.h"
#include "Schedules/Epilogue.h"
#include "Schedules/InPlace.h"
#include "Schedules/Sampling/RowSearch.h"
#include "Schedules/Sampling/Shortlist.h"
#include "Schedules/Slabs.h"

using namespace mlir;
using namespace mlir::tok;

static void searchLeaves(Scheduler &e, const LeafSearch &search) {
  (e.machine.isGPU ? searchLeavesOnGPU : searchLeavesOnCPU)(e, search);
}

/// The best candidate and the winner.
static Exprs draw(Emitter &e, SampleOp op, const SampleRow &row,
                  RowSearch &search) {
  Expr best = search.findBest();
  auto filterAndDraw = [&] {
    Expr topKFloor = getLowestFloor(e);
    if (op.getTopK())
      topKFloor = e.whenElse(
          row.hasTopK(),
          [&] { return search.findFloorOfCount(best, row.getTopK()); },
          topKFloor);
    Expr floor = max(row.getFloor(best), topKFloor), winner = best;
    if (op.getTopP()) {
      auto inNucleus = [&] {
        return search.findWinnerInNucleus(row, best, floor,
                                          row.getFloorOfTotal(best, topKFloor));
      };
      winner = e.whenElse(row.hasTopP(), inNucleus, winner);
    }
    return e.whenElse(
        ~row.hasTopP(),
        [&] { return search.findWinner(row.getScorer(), floor); }, winner);
  };
  return {best, e.whenElse(hasFiniteValue(best) & ~row.getScorer().isGreedy(),
                           filterAndDraw, best)};
}

static void scheduleSample(Scheduler &e, SampleOp op) {
  Fusion fusion(e, op);
  fusion.addConsumers(Fusion::Extent::Scalar);
  Value logits = fusion.addLeadingColumns(op.getLogits());
  fusion.startKernel();
  Exprs tokens = fusion.getSizes(op.getLogits());
  VocabWindow window(e, op, tokens.pop_back_val());
  Epilogue epilogue(fusion);
  // The best candidate and the winner of the earlier slabs.
  Expr carried = e.allocate({e.product(tokens), 2}, e.getI64Type());
  auto readRow = [&](Expr row) {
    return SampleRow(e, op, window.vocabSize, [&](Value tensor) {
      return ElementReader(fusion).readParameter(tensor, row);
    });
  };
  auto plan = [&](Expr index) -> SummaryPlan {
    // So few columns are scored more cheaply one by one than all are bounded.
    constexpr int64_t kColumnsPerKept = 256;
    SampleRow row = readRow(index);
    Expr keepsFew =
        row.hasTopK() &
        (row.getTopK() < (window.vocabSize / kColumnsPerKept).toI64());
    return {row.isLive(), row.getScorer().hasBounds() & ~keepsFew,
            row.getScorer()};
  };

  auto searchSlab = [&](const Slab &slab) {
    auto body = [&](RowTeam &team, Leaves &leaves, Expr index) {
      SampleRow row = readRow(index);
      RowSearch search(e, leaves);
      Exprs found = e.whenElse(
          row.isLive(), [&] { return draw(e, op, row, search); },
          Exprs(2, e.i64(kNoCandidate)));
      auto addEarlier = [&]() -> Exprs {
        Scorer scorer = row.getScorer();
        Expr best = max(found[0], e.load(carried, {index, 0}));
        Leader winner = scorer.score(found[1]).merge(
            scorer.score(e.load(carried, {index, 1})));
        return {best, select(scorer.isGreedy(), best, winner.candidate)};
      };
      team.once([&] {
        if (slab.isFirst.getConstant().value_or(0) == 0)
          found = e.whenElse(~slab.isFirst, addEarlier, found);
        e.choose(
            slab.isLast,
            [&] {
              epilogue.storeScalars(index, row.getToken(found[0], found[1]));
            },
            [&] {
              for (auto [i, candidate] : llvm::enumerate(found))
                e.store(candidate, carried, {index, i});
            });
      });
    };
    searchLeaves(e, {slab.rows, slab.count, slab.first, plan, body});
  };
  Shortlist shortlist(e, op, e.product(tokens), readRow);
  auto searchOrShortlist = [&](const Slab &slab) {
    e.choose(
        slab.isFirst & slab.isLast,
        [&] {
          Expr yes = e.i1(true);
          searchSlab({slab.rows, slab.index, slab.first, slab.offset,
                      slab.count, yes, yes, nullptr});
        },
        [&] {
          shortlist.add(slab, [&](Expr row, Expr token) {
            epilogue.storeScalars(row, token);
          });
        });
  };
  if (!op.hasFilters())
    forEachSlab(fusion, logits, window.realCount, /*margin=*/0, searchSlab);
  else if (shortlist.getLength() == 0)
    showWhole(fusion, logits, window.realCount, searchSlab);
  else
    forEachSlab(fusion, logits, window.realCount, shortlist.getLength(),
                searchOrShortlist, [&] { return shortlist.servesAllRows(); });
  epilogue.finish();
}

static Exprs scheduleRecords(Scheduler &e, SampleRecordsOp op) {
  Fusion fusion(e, op);
  Value logits = fusion.addLeadingColumns(op.getLogits());
  fusion.startKernel();
  Exprs tokens = fusion.getSizes(op.getLogits());
  VocabWindow window(e, op, tokens.pop_back_val());
  int64_t capacity = op.getType().getShape().back();
  Expr result = e.allocate(append(tokens, capacity), e.getI64Type()),
       lists = e.flatten(result);
  auto plan = [&](Expr row) -> SummaryPlan {
    auto read = [&](Value tensor) {
      return ElementReader(fusion).readParameter(tensor, row);
    };
    Expr position = read(op.getPositions());
    Scorer scorer(read(op.getSeeds()), position, read(op.getTemperature()));
    return {position >= 0, scorer.hasBounds(), scorer};
  };

  auto searchSlab = [&](const Slab &slab) {
    auto body = [&](RowTeam &team, Leaves &leaves, Expr row) {
      SummaryPlan own = plan(row);
      RowSearch search(e, leaves);
      Expr best = e.whenElse(
          own.isLive, [&] { return search.findBest(); }, e.i64(kNoCandidate));
      // Only a list of the winner alone is made in slabs.
      auto store = [&](Expr slot, Expr candidate) {
        auto addEarlier = [&] {
          Expr earlier = e.load(lists, row * capacity + slot);
          return select((slot == 0) | own.scorer.isGreedy(),
                        max(earlier, candidate),
                        own.scorer.score(earlier)
                            .merge(own.scorer.score(candidate))
                            .candidate);
        };
        e.store(e.whenElse(~slab.isFirst, addEarlier, candidate), lists,
                row * capacity + slot);
      };
      team.once([&] { store(e.index(0), best); });
      enum Field { kSlot, kFloor };
      auto hasMore = [&](ArrayRef<Expr> state) {
        return hasFiniteValue(best) & (state[kSlot] < capacity) &
               (state[kFloor] <= best);
      };
      auto addRecord = [&](ArrayRef<Expr> state) -> Exprs {
        Expr record = e.whenElse(
            state[kFloor] < best,
            [&] { return search.findWinner(own.scorer, state[kFloor]); }, best);
        team.once([&] { store(state[kSlot], record); });
        return {state[kSlot] + 1, record + 1};
      };
      Expr floor = select(own.scorer.isGreedy(), best, getLowestFloor(e));
      Expr end = e.loopWhile({e.index(1), floor}, hasMore, addRecord)[kSlot];
      team.forEach(select(slab.isFirst, capacity - end, 0), [&](Expr i) {
        e.store(kNoCandidate, lists, row * capacity + end + i);
      });
    };
    searchLeaves(
        e, {slab.rows, slab.count, window.offset + slab.first, plan, body});
  };
  if (capacity > 2)
    showWhole(fusion, logits, window.realCount, searchSlab);
  else
    forEachSlab(fusion, logits, window.realCount, /*margin=*/0, searchSlab);
  return {giveBuffer(e, result)};
}

/// A sweep for each distinct place. The higher it lies, the fewer leaves that
/// reads.
static Exprs scheduleMassAhead(Scheduler &e, MassAheadOp op) {
  Fusion fusion(e, op);
  fusion.addProducers(op.getLogits());
  fusion.startKernel();
  RowSource rows(fusion, op.getLogits());
  VocabWindow window(e, op, rows.getPitch());
  Exprs sizes = fusion.getSizes(op.getPlaces());
  Expr numPlaces = sizes.back();
  Expr result = e.allocate(append(sizes, 2), e.getI64Type()),
       sums = e.flatten(result);
  auto read = [&](Value tensor, Expr row) {
    return ElementReader(fusion).readParameter(tensor, row);
  };
  auto plan = [&](Expr row) -> SummaryPlan {
    return {isFinite(read(op.getPeak(), row)), e.i1(false),
            Scorer(e.i64(0), e.i32(0), e.f32(0))};
  };

  auto body = [&](RowTeam &team, Leaves &leaves, Expr row) {
    auto getPlace = [&](Expr i) {
      return read(op.getPlaces(), row * numPlaces + i);
    };
    auto store = [&](Expr i, Expr count, Expr mass) {
      e.store(count, sums, (row * numPlaces + i) * 2);
      e.store(mass, sums, (row * numPlaces + i) * 2 + 1);
    };
    auto findNext = [&](Expr ceiling) {
      auto keep = [&](Expr i, ArrayRef<Expr> next) -> Exprs {
        return {max(next[0],
                    select(getPlace(i) < ceiling, getPlace(i), kNoCandidate))};
      };
      Expr next = team.allReduce(
          team.share(numPlaces, e.i64(kNoCandidate), keep)[0], max);
      team.synchronize();
      return next;
    };
    team.forEach(numPlaces, [&](Expr i) { store(i, 0, 0); });
    Expr peak = read(op.getPeak(), row);
    Masses masses(peak, read(op.getTemperature(), row), window.vocabSize);
    auto weigh = [&](ArrayRef<Expr> place) -> Exprs {
      RowSearch::Tally ahead =
          RowSearch(e, leaves).tally(getFloorAbove(place[0]), &masses);
      team.forEach(numPlaces, [&](Expr i) {
        e.when(getPlace(i) == place[0],
               [&] { store(i, ahead.count, ahead.mass); });
      });
      return {findNext(place[0])};
    };
    e.loopWhile(
        findNext(e.i64(kCandidateCeiling)),
        [&](ArrayRef<Expr> place) {
          return isFinite(peak) & (place[0] != kNoCandidate);
        },
        weigh);
  };
  searchLeaves(e, {rows, window.realCount, window.offset, plan, body});
  return {giveBuffer(e, result)};
}

void tok::registerSamplingSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<PenalizeOp, scheduleListEdit>(context);
    attachSchedule<LogitBiasOp, scheduleListEdit>(context);
    attachSchedule<SampleOp, scheduleSample>(context);
    attachSchedule<SampleRecordsOp, scheduleRecords>(context);
    attachSchedule<MassAheadOp, scheduleMassAhead>(context);
  });
}
