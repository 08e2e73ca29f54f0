//===- TopKOnGPU.cpp - Top-k on a GPU -------------------------------------===//
//
// The k best columns lie in the k best *leaves*, which are short runs of
// neighbours. The first launch streams the logits once, over the whole device,
// and writes each leaf's best key. In the second, a block for each row selects
// the best leaves, then the best of their columns, and sorts those. Short rows
// need only the second.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Schedules/Logits/BlockSelect.h"
#include "Schedules/Logits/Logits.h"

using namespace mlir;
using namespace mlir::tok;

/// Blocks this small spread even one row of a vocabulary over an H100.
static constexpr int64_t kStreamBlockSize = 128;
static constexpr int64_t kColumnsPerThread = 8;
static constexpr int64_t kMaxShortRow = 4096;
static constexpr int64_t kMaxSharedWinners = 2048;
/// What the schedule is tuned for where the width is dynamic.
static constexpr int64_t kTypicalWidth = 1 << 17;

namespace {
/// A list for each row: in shared memory, unless it is too long for that.
class RowList {
public:
  RowList(Emitter &e, Expr numRows, int64_t length, Type type)
      : e(e), length(length), type(type) {
    if (length > kMaxSharedWinners)
      buffer = e.allocate(numRows * length, type);
  }

  void bind(Kernel &block) {
    bool isShared = length <= kMaxSharedWinners;
    start = isShared ? e.index(0) : block.block * length;
    if (isShared)
      buffer = block.allocateShared(length, type);
  }
  Expr load(Expr slot) const { return e.load(buffer, start + slot.toIndex()); }
  void store(Expr value, Expr slot) const {
    e.store(value, buffer, start + slot.toIndex());
  }

private:
  Emitter &e;
  int64_t length;
  Type type;
  Expr buffer, start;
};

class TopKSchedule {
public:
  TopKSchedule(Emitter &e, const TopKSearch &search)
      : e(e), search(search), k(search.k), rows(search.rows),
        count(search.count), width(kAccessBytes / rows.getElementBytes()),
        columns(rows.getPitch().getConstant().value_or(kTypicalWidth)) {}

  void emit() {
    if (columns <= kMaxShortRow)
      return launchSelection(columns, {});
    // The square root makes the two selections equally long.
    int64_t balanced = llvm::PowerOf2Ceil(std::sqrt(columns / k));
    leafSize = std::clamp(balanced, kColumnsPerThread, width * kWarpSize);
    numLeaves = ceilDiv(count, leafSize);
    Expr leafKeys = e.allocate({rows.getNumRows(), numLeaves}, e.getI32Type());
    launchStream(leafKeys);
    launchSelection(std::max(columns / leafSize + 1, k * leafSize), leafKeys);
  }

private:
  Expr loadKeyOrExcluded(const RowSource::Reader &row, Expr column) {
    return e.whenElse(
        inRange(column, count.toI32()), [&] { return toKey(row.load(column)); },
        e.i32(kExcludedKey));
  }

  /// The keys of one vector of columns, which may reach past the real ones.
  Expr loadVectorOfKeys(const RowSource::Reader &row, Expr first) {
    auto loadAligned = [&] {
      // Clamping in place of a branch lets a thread's loads overlap.
      Expr start = min(first, rows.getPitch() - width);
      Expr keys = toKey(row.load(start, width, /*isAligned=*/true));
      Expr real = clamp(count - first, 0, width).toI32();
      return select(e.lanes(width, e.getI32Type()) < real, keys, kExcludedKey);
    };
    auto loadEach = [&] {
      return e.makeVector(width, [&](int64_t lane) {
        return loadKeyOrExcluded(row, (first + lane).toI32());
      });
    };
    Expr isAligned = rows.getPitch() % width == 0;
    if (rows.hasGaps())
      isAligned = isAligned & (first + width <= count);
    Expr none = e.zero(VectorType::get(width, e.getI32Type()));
    return e.whenElse(isAligned, loadAligned,
                      e.whenElse(~isAligned, loadEach, none));
  }

  void launchStream(Expr leafKeys) {
    int64_t span = kStreamBlockSize * kColumnsPerThread;
    int64_t lanesPerLeaf = leafSize / width;
    Expr blocksPerRow = ceilDiv(count, span);
    auto body = [&](Kernel &block) {
      Exprs at = e.delinearize(block.block, {0, blocksPerRow});
      RowSource::Reader logits(rows, at[0]);
      Exprs firsts, vectors;
      for (int64_t step = 0; step < span; step += kStreamBlockSize * width) {
        firsts.push_back(at[1] * span + step + block.thread.toIndex() * width);
        vectors.push_back(loadVectorOfKeys(logits, firsts.back()));
      }
      for (auto [first, keys] : llvm::zip_equal(firsts, vectors)) {
        Expr best = e.emit<vector::ReductionOp>(vector::CombiningKind::MAXSI,
                                                Value(keys));
        for (int64_t distance = 1; distance < lanesPerLeaf; distance *= 2)
          best = max(best, block.shuffleXor(best, distance));
        Expr leaf = first / leafSize;
        e.when((block.lane % lanesPerLeaf == 0) & (leaf < numLeaves),
               [&] { e.store(best, leafKeys, {at[0], leaf}); });
      }
    };
    Kernel::launch(e, rows.getNumRows() * blocksPerRow, kStreamBlockSize, body);
  }

  void launchSelection(int64_t maxItems, std::optional<Expr> leafKeys) {
    RowList winners(e, rows.getNumRows(), k, e.getI64Type());
    RowList leaves(e, rows.getNumRows(), k, e.getI32Type());
    int64_t blockSize = std::clamp<int64_t>(
        llvm::PowerOf2Ceil(std::max(maxItems / 4, k)), kWarpSize, 1024);
    auto identity = [](Expr item) { return item; };

    Kernel::launch(e, rows.getNumRows(), blockSize, [&](Kernel &block) {
      Expr row = block.block, numItems = count.toI32();
      RowSource::Reader logits(rows, row);
      BlockSelect selection(e, block, maxItems);
      winners.bind(block);
      if (leafKeys) {
        leaves.bind(block);
        auto loadLeafKey = [&](Expr leaf) {
          return e.load(*leafKeys, {row, leaf.toIndex()});
        };
        numItems =
            leafSize *
            selection.run({numLeaves.toI32(), loadLeafKey, identity}, k,
                          [&](Expr slot, Expr best) {
                            leaves.store(getCandidatePosition(best), slot);
                          });
      }
      auto getColumn = [&](Expr item) {
        if (!leafKeys)
          return item;
        return leaves.load(item / leafSize) * leafSize + item % leafSize;
      };
      auto loadKey = [&](Expr item) {
        return loadKeyOrExcluded(logits, getColumn(item));
      };
      Expr numWinners = selection.run(
          {numItems, loadKey, getColumn}, k,
          [&](Expr slot, Expr best) { winners.store(best, slot); });
      block.forEach(
          k, [&](Expr slot) { storeInOrder(row, winners, numWinners, slot); });
    });
  }

  /// A winner's rank is the number of winners above it.
  void storeInOrder(Expr row, const RowList &winners, Expr numWinners,
                    Expr slot) {
    auto rankWinner = [&]() -> Exprs {
      Expr own = winners.load(slot);
      auto countAbove = [&](Expr other, ArrayRef<Expr> rank) -> Exprs {
        return {rank[0] + (winners.load(other) > own).toI32()};
      };
      return {e.loop(0, numWinners, 1, e.i32(0), countAbove)[0],
              select(getCandidateKey(own) == kExcludedKey, kNoCandidate, own)};
    };
    Exprs ranked =
        e.whenElse(slot < numWinners, rankWinner, {slot, e.i64(kNoCandidate)});
    search.output(row, ranked[0], ranked[1]);
  }

  Emitter &e;
  const TopKSearch &search;
  int64_t k;
  const RowSource &rows;
  /// The columns that are not excluded.
  Expr count;
  /// The columns in one access, and the most that a row is expected to have.
  int64_t width, columns;
  int64_t leafSize = 0;
  Expr numLeaves;
};
} // namespace

void tok::searchOnGPU(Scheduler &e, const TopKSearch &search) {
  TopKSchedule(e, search).emit();
}
