//===- RouterOnGPU.cpp - Expert routing on a GPU --------------------------===//
//
// One warp routes one token, in registers, with no shared memory and no
// barrier. Each group has its own lanes, and each of these some neighbouring
// experts, which it sorts once. A round of selection then only compares the
// heads of the lanes' lists. Lane i keeps the i-th winner, and computes its
// weight at the end.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/Routing/Routing.h"
#include "Schedules/SortingNetwork.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kWarpsPerBlock = 4;
/// More would not stay in registers.
static constexpr int64_t kMaxExpertsPerLane = 32;

namespace {
/// How the experts are dealt to the lanes.
struct LaneLayout {
  explicit LaneLayout(GroupedTopKOp op)
      : groups(op.getGrouping()),
        lanesPerGroup(llvm::bit_floor<uint64_t>(
            std::max<int64_t>(kWarpSize / groups.count, 1))),
        expertsPerLane(llvm::divideCeil(groups.size, lanesPerGroup)) {}

  GroupedTopKOp::Grouping groups;
  int64_t lanesPerGroup, expertsPerLane;
};

class WarpRouter : LaneLayout {
public:
  WarpRouter(Emitter &e, Kernel &warp, GroupedTopKOp op)
      : LaneLayout(op), e(e), warp(warp), op(op),
        group(warp.lane / lanesPerGroup),
        firstInGroup(warp.lane % lanesPerGroup * expertsPerLane) {}

  void route(Expr token, const RouterOperands &router) {
    RowSource::Reader logits(router.logits, token);
    Exprs own =
        loadOwn(logits.row.elementBytes, [&](Expr expert, int64_t width) {
          return logits.load(expert, width, /*isAligned=*/true);
        });
    SoftmaxTerms softmax;
    if (op.getScoring() == Scoring::Softmax)
      softmax = findSoftmaxTerms(own);

    Exprs biases, list;
    if (op.getBias())
      biases = loadOwn(getStorageBytes(router.bias.getElementType()),
                       [&](Expr expert, int64_t width) {
                         return e.loadVector(router.bias, expert, width,
                                             /*isAligned=*/true);
                       });
    for (auto [i, logit] : llvm::enumerate(own)) {
      Expr key =
          getRankKey(op, getScore(op, logit, softmax),
                     op.getBias() ? std::optional(biases[i]) : std::nullopt);
      list.push_back(makeCandidate(select(owns(i), key, kExcludedKey),
                                   group * groups.size + firstInGroup + i));
    }
    list = sortKeys(list);
    // A lane whose head loses every round never shows the rest of its list.
    if (groups.count > 1)
      list.front() = select(isGroupKept(list), list.front(), kNoCandidate);

    Expr id = chooseExperts(list), isWinner = warp.lane < op.getTopK();
    Expr score = getScore(op, logits.load(id), softmax);
    Expr weight = getWeight(op, score, [&] {
      return sumLanes(select(isWinner, score, 0), op.getTopK());
    });
    e.when(isWinner,
           [&] { router.results.store(token, warp.lane, {weight, id}); });
  }

private:
  /// Whether this lane has an `i`-th expert.
  Expr owns(int64_t i) {
    Expr result = e.i1(true);
    if (groups.count * lanesPerGroup < kWarpSize)
      result = group < groups.count;
    if ((lanesPerGroup - 1) * expertsPerLane + i >= groups.size)
      result = result & (firstInGroup + i < groups.size);
    return result;
  }

  /// This lane's elements of a row. Where it has none, it loads the first.
  Exprs loadOwn(int64_t bytes,
                function_ref<Expr(Expr expert, int64_t width)> load) {
    int64_t width =
        std::gcd(std::gcd(expertsPerLane, groups.size), kAccessBytes / bytes);
    Exprs values;
    for (int64_t i = 0; i < expertsPerLane; i += width) {
      Expr expert = select(owns(i), group * groups.size + firstInGroup + i, 0);
      Expr vector = load(expert.toIndex(), width)
                        .as(e, VectorType::get(width, e.getF32Type()));
      for (int64_t lane : llvm::seq(width))
        values.push_back(e.extract(vector, lane).toF32());
    }
    return values;
  }

  /// Gives each `count` neighbouring lanes their sum. Up to the next power of
  /// two, the others must hold zero.
  Expr sumLanes(Expr value, int64_t count) {
    for (int64_t distance = 1; distance < count; distance *= 2)
      value = value + warp.shuffleXor(value, distance);
    return value;
  }

  SoftmaxTerms findSoftmaxTerms(ArrayRef<Expr> logits) {
    // Lanes that repeat the first logit do not change the peak.
    Expr greatest = logits.front(), total = e.f32(0);
    for (Expr logit : logits.drop_front())
      greatest = max(greatest, logit);
    Expr peak = fromKey(warp.warpMax(toKey(greatest)));
    for (auto [i, logit] : llvm::enumerate(logits))
      total = total + select(owns(i), roughExp(logit - peak), 0);
    return {peak, sumLanes(total, kWarpSize)};
  }

  /// Ranks this lane's group by counting the groups that beat it.
  Expr isGroupKept(ArrayRef<Expr> list) {
    Expr best = getCandidateKey(list[0]);
    Expr second =
        list.size() > 1 ? getCandidateKey(list[1]) : e.i32(kExcludedKey);
    for (int64_t distance = 1; distance < lanesPerGroup; distance *= 2) {
      Expr otherBest = warp.shuffleXor(best, distance);
      if (op.getGroupScore() == GroupScore::Top2Sum)
        second = max(max(second, warp.shuffleXor(second, distance)),
                     min(best, otherBest));
      best = max(best, otherBest);
    }
    Expr key = getGroupKey(op, best, second), rank = e.i32(0);
    // The lanes of a group share out the other groups.
    for (int64_t first = 0; first < groups.count; first += lanesPerGroup) {
      Expr other = warp.lane % lanesPerGroup + first;
      Expr otherKey = warp.shuffle(key, other * lanesPerGroup % kWarpSize);
      // No key is the lowest integer, so this cannot wrap.
      Expr beats = otherKey > key - (group > other).toI32();
      rank = rank + (beats & (other < groups.count)).toI32();
    }
    rank = sumLanes(rank, lanesPerGroup);
    return rank < groups.kept;
  }

  /// Returns the i-th best expert in lane i, and the first in spare lanes.
  Expr chooseExperts(Exprs list) {
    Expr chosen = e.i32(0);
    for (int64_t rank : llvm::seq(op.getTopK())) {
      Expr key = getCandidateKey(list.front());
      // The low half of a candidate grows as its position falls.
      Expr tag = select(key == warp.warpMax(key), list.front().toI32(), -1);
      Expr winner = warp.warpMax(tag), hasWon = tag == winner;
      chosen = select(warp.lane == rank, getCandidatePosition(winner), chosen);
      for (size_t i : llvm::seq(list.size()))
        list[i] = select(
            hasWon, i + 1 < list.size() ? list[i + 1] : kNoCandidate, list[i]);
    }
    return chosen;
  }

  Emitter &e;
  Kernel &warp;
  GroupedTopKOp op;
  Expr group, firstInGroup;
};
} // namespace

bool tok::fitsOnGPU(GroupedTopKOp op) {
  LaneLayout layout(op);
  return std::max(layout.groups.count, op.getTopK()) <= kWarpSize &&
         layout.expertsPerLane <= kMaxExpertsPerLane;
}

void tok::routeOnGPU(Scheduler &e, const RouterOperands &router) {
  Expr tokens = router.logits.getNumRows();
  Kernel::launch(e, ceilDiv(tokens, kWarpsPerBlock), kWarpsPerBlock * kWarpSize,
                 [&](Kernel &warp) {
                   Expr token = warp.globalThread / kWarpSize;
                   e.when(token < tokens, [&] {
                     WarpRouter(e, warp, router.op).route(token, router);
                   });
                 });
}
