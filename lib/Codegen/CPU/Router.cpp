//===- Router.cpp - Expert routing on a CPU -------------------------------===//
//
// Each lane of a vector takes one token, so that selection needs no operation
// across lanes and no branch. A tile of tokens is transposed into scratch, with
// a vector for each expert. The experts then pass, one by one, through a sorted
// list of the best so far, which stays in registers.
//
//===----------------------------------------------------------------------===//

#include "CPU/Schedules.h"
#include "CPU/Tasks.h"
#include "PassDetail.h"

using namespace mlir;
using namespace mlir::tok;

/// These bound the scratch on the stack, and the unrolled lists.
static constexpr int64_t kMaxExperts = 2048;
static constexpr int64_t kMaxListLength = 64;

/// Transposes a square of vectors, as one interleaves a deck of cards.
static Exprs transpose(Emitter &e, Exprs rows) {
  int64_t width = rows.size(), half = width / 2;
  for (int64_t span = 1; span < width; span *= 2) {
    Exprs next;
    for (int64_t i : llvm::seq(width)) {
      auto mask = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
        return i % 2 * half + lane / 2 + lane % 2 * width;
      });
      next.push_back(
          e.emit<vector::ShuffleOp>(rows[i / 2], rows[i / 2 + half], mask));
    }
    rows = next;
  }
  return rows;
}

/// Inserts into a sorted list: keys, best first, and then their ids. Of equal
/// keys, the earlier to arrive stays ahead.
static Exprs insertSorted(ArrayRef<Expr> list, Expr key, Expr id) {
  size_t length = list.size() / 2;
  ArrayRef<Expr> keys = list.take_front(length), ids = list.take_back(length);
  Exprs next(list);
  for (size_t i : llvm::seq(length)) {
    next[i] = max(keys[i], key);
    next[length + i] = select(key > keys[i], id, ids[i]);
    if (i == 0)
      continue;
    next[i] = min(next[i], keys[i - 1]);
    next[length + i] = select(key > keys[i - 1], ids[i - 1], next[length + i]);
  }
  return next;
}

namespace {
class RouterTask {
public:
  RouterTask(Emitter &e, GroupedTopKOp op, int64_t width, Expr logits,
             Expr bias)
      : e(e), op(op), width(width), experts(op.getNumExperts()),
        groups(op.getGrouping()), logits(logits), bias(bias),
        scores(allocate(experts, e.getF32Type())),
        keys(allocate(experts, e.getI32Type())),
        groupKeys(allocate(groups.count, e.getI32Type())),
        ids(allocate(op.getTopK(), e.getI32Type())),
        weights(allocate(op.getTopK(), e.getF32Type())) {}

  /// Routes the `count` tokens from `first`, which fill at most one vector.
  void routeTile(Expr first, Expr count, const SelectionResults &results) {
    loadLogits(first, count);
    scoreExperts();
    chooseExperts();
    Expr total = gatherScores();
    e.loop(0, op.getTopK(), 1, [&](Expr rank) {
      Value weight = getWeight(op, load(weights, rank), [&] { return total; });
      e.loop(0, count, 1, [&](Expr lane) {
        results.store(first + lane, rank,
                      e.emit<vector::ExtractOp>(weight, lane.folded()),
                      e.load(ids, {rank, lane}));
      });
    });
  }

private:
  Expr allocate(int64_t rows, Type type) {
    return allocateScratch(e, {rows, width}, type);
  }
  Expr load(Expr scratch, Expr row) {
    return e.loadVector(scratch, {row, 0}, width, /*isAligned=*/true);
  }
  void store(Expr vector, Expr scratch, Expr row) {
    e.storeVector(vector, scratch, {row, 0}, /*isAligned=*/true);
  }
  Expr splat(Expr scalar) {
    return scalar.as(e, VectorType::get(width, scalar.getType()));
  }

  /// Leaves the logits where their scores will go.
  void loadLogits(Expr first, Expr count) {
    // Spare lanes repeat the last token.
    Exprs rows = llvm::map_to_vector<4>(llvm::seq(width), [&](int64_t lane) {
      return (first + min(lane, count - 1)) * experts;
    });
    if (experts < width) {
      e.loop(0, experts, 1, [&](Expr expert) {
        auto get = [&](int64_t i) { return e.load(logits, rows[i] + expert); };
        store(e.makeVector(width, get).toF32(), scores, expert);
      });
      return;
    }
    e.loop(0, experts, width, [&](Expr start) {
      Expr expert = min(start, experts - width);
      Exprs square = llvm::map_to_vector<4>(rows, [&](Expr row) {
        return e.loadVector(logits, row + expert, width).toF32();
      });
      for (auto [i, column] : llvm::enumerate(transpose(e, square)))
        store(column, scores, expert + i);
    });
  }

  Expr reduceLogits(float initial, function_ref<Expr(Expr, Expr)> combine) {
    auto step = [&](Expr expert, ArrayRef<Expr> state) -> Exprs {
      return {combine(state[0], load(scores, expert))};
    };
    return e.loop(0, experts, 1, splat(e.f32(initial)), step)[0];
  }

  void scoreExperts() {
    SoftmaxTerms softmax;
    if (op.getScoring() == Scoring::Softmax) {
      // A NaN need not become the peak: it reaches every score through the
      // total.
      softmax.peak = reduceLogits(
          -std::numeric_limits<float>::infinity(),
          [](Expr peak, Expr x) { return select(x > peak, x, peak); });
      softmax.total = reduceLogits(
          0, [&](Expr total, Expr x) { return total + exp(x - softmax.peak); });
    }
    e.loop(0, groups.count, 1, [&](Expr group) {
      auto scoreExpert = [&](Expr expert, ArrayRef<Expr> top) -> Exprs {
        Expr score = getScore(op, load(scores, expert), softmax);
        std::optional<Expr> ownBias;
        if (op.getBias())
          ownBias = e.load(bias, expert);
        Expr key = getRankKey(op, score, ownBias);
        store(score, scores, expert);
        store(key, keys, expert);
        return {max(top[0], key), max(top[1], min(top[0], key))};
      };
      Exprs top = forEachExpert(group, makeEmptyList(1), scoreExpert);
      if (groups.count > 1)
        store(getGroupKey(op, top[0], top[1]), groupKeys, group);
    });
  }

  Exprs forEachExpert(Expr group, ArrayRef<Expr> initial,
                      function_ref<Exprs(Expr, ArrayRef<Expr>)> body) {
    return e.loop(group * groups.size, (group + 1) * groups.size, 1, initial,
                  body);
  }

  Exprs makeEmptyList(int64_t length) {
    return Exprs(2 * length, splat(e.i32(kExcludedKey)));
  }

  void chooseExperts() {
    Exprs kept;
    if (groups.count > 1)
      kept = e.loop(0, groups.count, 1, makeEmptyList(groups.kept),
                    [&](Expr group, ArrayRef<Expr> list) {
                      return insertSorted(list, load(groupKeys, group),
                                          group.toI32());
                    });

    auto offerGroup = [&](Expr group, ArrayRef<Expr> before) {
      Expr ceiling = e.i32(std::numeric_limits<int32_t>::max());
      if (groups.count > 1) {
        Expr key = load(groupKeys, group), worst = kept[groups.kept - 1];
        Expr isKept =
            (key > worst) | ((key == worst) & (group.toI32() <= kept.back()));
        ceiling = select(isKept, ceiling, kExcludedKey);
      }
      return forEachExpert(
          group, before, [&](Expr expert, ArrayRef<Expr> list) {
            return insertSorted(list, min(load(keys, expert), ceiling),
                                expert.toI32());
          });
    };
    int64_t k = op.getTopK();
    Exprs best = e.loop(0, groups.count, 1, makeEmptyList(k), offerGroup);
    for (int64_t rank : llvm::seq(k))
      store(best[k + rank], ids, e.index(rank));
  }

  /// Leaves the chosen scores where their weights will go, and sums them.
  Expr gatherScores() {
    auto gather = [&](Expr rank, ArrayRef<Expr> total) -> Exprs {
      Expr chosen = e.makeVector(width, [&](int64_t lane) {
        return e.load(scores, {e.load(ids, {rank, lane}).toIndex(), lane});
      });
      store(chosen, weights, rank);
      return {total[0] + chosen};
    };
    return e.loop(0, op.getTopK(), 1, splat(e.f32(0)), gather)[0];
  }

  Emitter &e;
  GroupedTopKOp op;
  int64_t width, experts;
  GroupedTopKOp::Grouping groups;
  Expr logits, bias;
  /// Scratch, with a vector for each expert, group or rank.
  Expr scores, keys, groupKeys, ids, weights;
};
} // namespace

Exprs tok::scheduleOnCPU(Emitter &e, GroupedTopKOp op, int64_t width) {
  if (op.getNumExperts() > kMaxExperts ||
      std::max(op.getTopK(), op.getGrouping().kept) > kMaxListLength)
    return {};
  Expr logits = e.flatten(e.toBuffer(op.getLogits()));
  Expr bias = op.getBias() ? e.toBuffer(op.getBias()) : Expr();
  SelectionResults results(e, op, op.getLogits(), op.getTopK());
  Expr tokens = results.getNumRows();

  // A score takes about as long as eight elements take to move.
  int64_t tileCost = 8 * width * op.getNumExperts();
  emitTasks(e, ceilDiv(tokens, width), tileCost, [&](Expr begin, Expr end) {
    RouterTask task(e, op, width, logits, bias);
    e.loop(begin * width, end * width, width, [&](Expr first) {
      task.routeTile(first, min(tokens - first, width), results);
    });
  });
  return results.toTensors();
}
