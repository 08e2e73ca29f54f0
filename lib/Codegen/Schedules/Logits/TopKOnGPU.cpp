//===- TopKOnGPU.cpp - Top-k on a GPU -------------------------------------===//
//
// The k best columns lie in the k best *leaves*, which are short runs of
// neighbours. The first launch streams the logits once, over the whole device,
// and writes each leaf's best key. In the second, a block for each row selects
// about k leaves. Few of their columns reach the worst of those keys, so it
// sorts all that do. Short rows need only the second launch.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Schedules/Logits/BlockSelect.h"
#include "Schedules/Logits/BlockSort.h"
#include "Schedules/Logits/Logits.h"

using namespace mlir;
using namespace mlir::tok;

/// Blocks this small spread even one row of a vocabulary over an H100.
static constexpr int64_t kStreamBlockSize = 128;
static constexpr int64_t kStreamColumnsPerThread = 8;
static constexpr int64_t kMaxShortRow = 4096;
/// The winners that are sorted at once. A larger `k` takes several such
/// *pages*.
static constexpr int64_t kMaxPage = 4096;
static constexpr int64_t kMaxSharedLeaves = 1280;
/// What every chip gives a block.
static constexpr int64_t kSharedBytes = 48 << 10;
/// The keys in a group of leaves, or of columns that are loaded one by one.
static constexpr int64_t kGroupWidth = 4;
/// What the schedule is tuned for where the width is dynamic.
static constexpr int64_t kTypicalWidth = 1 << 17;

/// How many may be selected where `wanted` are needed. The slack lets a search
/// stop after two bytes of the keys.
static int64_t addSlack(int64_t wanted) {
  int64_t slack = std::max(wanted / 4, std::min<int64_t>(3 * wanted + 29, 192));
  return std::min<int64_t>(wanted + slack, std::numeric_limits<int32_t>::max());
}

/// Pairs a vector of keys with the positions `first`, `first + step` and so on.
static Exprs makeCandidates(Expr keys, Expr first, Expr step) {
  Expr firstLow = makeCandidate(keys.getEmitter().i32(0), first).toI32();
  return llvm::map_to_vector<4>(llvm::seq(getWidth(keys)), [&](int64_t lane) {
    // The low half of a candidate falls as its position grows.
    return joinHalves(keys.getEmitter().extract(keys, lane),
                      firstLow - step * lane);
  });
}

namespace {
/// Keeps the first groups of keys in shared memory. A thread takes the same
/// groups in every pass, so this needs no barrier.
class KeyCache {
public:
  using Load = function_ref<Expr(Expr group)>;

  KeyCache(Emitter &e, Kernel &block, Expr numGroups, int64_t capacity,
           int64_t width, Load loadKeys)
      : e(e), loadKeys(loadKeys), capacity(capacity), width(width),
        holdsAll((numGroups <= capacity).getConstant().value_or(0) != 0),
        buffer(block.allocateShared(capacity * width, e.getI32Type())) {
    block.forEach(min(numGroups, capacity), [&](Expr group) {
      e.storeVector(loadKeys(group), buffer, (group * width).toIndex(),
                    /*isAligned=*/true);
    });
  }

  Expr load(Expr group) const {
    auto loadCached = [&] {
      return e.loadVector(buffer, (group * width).toIndex(), width,
                          /*isAligned=*/true);
    };
    if (holdsAll)
      return loadCached();
    Expr cached = e.whenElse(group < capacity, loadCached,
                             e.zero(VectorType::get(width, e.getI32Type())));
    return e.whenElse(
        group >= capacity, [&] { return loadKeys(group); }, cached);
  }

private:
  Emitter &e;
  Load loadKeys;
  int64_t capacity, width;
  bool holdsAll;
  Expr buffer;
};

class TopKSchedule {
public:
  TopKSchedule(Emitter &e, const TopKSearch &search)
      : e(e), search(search), k(search.k), rows(search.rows),
        count(search.count), width(kAccessBytes / rows.getElementBytes()),
        columns(rows.getPitch().getConstant().value_or(kTypicalWidth)),
        loadsVectors(!rows.hasGaps() &&
                     (rows.getPitch() % width).getConstant() == 0),
        groupWidth(loadsVectors ? width : kGroupWidth),
        maxWinners(addSlack(std::min(k, kMaxPage))) {}

  void emit() {
    if (columns <= kMaxShortRow)
      return launchSelection(columns,
                             [&](Block &block) { searchShortRow(block); });
    // The square root makes the leaves as many as the columns of the best.
    int64_t balanced = llvm::PowerOf2Ceil(std::sqrt(columns / k));
    leafSize = std::clamp(balanced, kStreamColumnsPerThread, width * kWarpSize);
    leafKeys = e.allocate(
        {rows.getNumRows(), ceilDiv(count, kSpan) * (kSpan / leafSize)},
        e.getI32Type());
    launchStream();

    maxLeaves = addSlack(k);
    if (maxLeaves > kMaxSharedLeaves)
      spilledLeaves = e.allocate(rows.getNumRows() * maxLeaves, e.getI32Type());
    if (k > kMaxPage)
      ranked = e.allocate({rows.getNumRows(), k}, e.getI64Type());
    launchSelection(std::max(columns / leafSize, k * leafSize),
                    [&](Block &block) { searchLongRow(block); });
  }

private:
  /// The columns that one block streams.
  static constexpr int64_t kSpan = kStreamBlockSize * kStreamColumnsPerThread;

  /// What the block that selects for one row works with.
  struct Block {
    Kernel &kernel;
    RowSource::Reader logits;
    BlockSelect selection;
    /// In shared memory.
    Expr winners;
  };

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

  /// The keys of `groupWidth` columns that lie `step` apart. With vectors, that
  /// is 1.
  Expr loadGroupOfKeys(const RowSource::Reader &row, Expr first, Expr step) {
    if (loadsVectors)
      return loadVectorOfKeys(row, first.toIndex());
    return e.makeVector(groupWidth, [&](int64_t lane) {
      Expr column = (first + step * lane).toIndex();
      return select(column < count, toKey(row.load(min(column, count - 1))),
                    kExcludedKey);
    });
  }

  /// The first column and the step of one of `numGroups` groups. Either way,
  /// neighbouring threads load neighbouring columns.
  Exprs locateGroup(Expr group, Expr numGroups) {
    if (loadsVectors)
      return {group * groupWidth, e.i32(1)};
    return {group, numGroups};
  }

  void launchStream() {
    int64_t lanesPerLeaf = leafSize / width;
    Expr blocksPerRow = ceilDiv(count, kSpan);
    auto body = [&](Kernel &block) {
      Exprs at = e.delinearize(block.block, {0, blocksPerRow});
      RowSource::Reader logits(rows, at[0]);
      Exprs firsts, vectors;
      for (int64_t step = 0; step < kSpan; step += kStreamBlockSize * width) {
        firsts.push_back(at[1] * kSpan + step + block.thread.toIndex() * width);
        vectors.push_back(loadVectorOfKeys(logits, firsts.back()));
      }
      for (auto [first, keys] : llvm::zip_equal(firsts, vectors)) {
        Expr best = e.emit<vector::ReductionOp>(vector::CombiningKind::MAXSI,
                                                Value(keys));
        for (int64_t distance = 1; distance < lanesPerLeaf; distance *= 2)
          best = max(best, block.shuffleXor(best, distance));
        Expr leaf = first / leafSize;
        e.when(block.lane % lanesPerLeaf == 0,
               [&] { e.store(best, leafKeys, {at[0], leaf}); });
      }
    };
    Kernel::launch(e, rows.getNumRows() * blocksPerRow, kStreamBlockSize, body);
  }

  /// The first `k` columns beat any later -inf, so the many that a mask leaves
  /// need not be told apart. The bound is the end of a leaf, as their positions
  /// are.
  Expr getFloor() {
    Expr lowest = toKey(e.f32(-kInfinity));
    return makeCandidate(lowest, e.i32((k - 1) | (leafSize - 1)));
  }

  void launchSelection(int64_t maxItems, function_ref<void(Block &)> body) {
    int64_t perThread = llvm::divideCeil(maxWinners, kMaxBlockSize);
    // Each warp searches every histogram, so more of them must be worth it.
    int64_t threads =
        std::max<int64_t>({std::min<int64_t>(maxItems / 4, 320),
                           std::min<int64_t>(maxItems / 16, 512),
                           llvm::divideCeilSigned(maxWinners, perThread)});
    Kernel::launch(e, rows.getNumRows(), getBlockSizeFor(e.index(threads)),
                   [&](Kernel &kernel) {
                     Block block{
                         kernel,
                         {rows, kernel.block},
                         {e, kernel, getFloor()},
                         kernel.allocateShared(maxWinners, e.getI64Type())};
                     // Even if there is no winner, LLVM may read this slot
                     // ahead of its guard.
                     e.when(kernel.thread == 0,
                            [&] { e.store(kNoCandidate, block.winners, {0}); });
                     body(block);
                   });
  }

  /// The groups of `keysPerGroup` that fit beside the winners and the leaves.
  int64_t getCacheCapacity(int64_t keys, int64_t keysPerGroup) const {
    int64_t leaves = spilledLeaves ? 0 : maxLeaves;
    int64_t room =
        (kSharedBytes - BlockSelect::kSharedBytes - 8 * maxWinners) / 4 -
        leaves - 16;
    return std::max<int64_t>(
        std::min(llvm::divideCeilSigned(keys, keysPerGroup),
                 room / keysPerGroup),
        1);
  }

  Expr gatherWinners(Block &block, const CandidateGroups &items,
                     Expr threshold) {
    return block.selection.gather(
        items, threshold, [&](Expr slot, Expr candidate) {
          e.when(slot < maxWinners,
                 [&] { e.store(candidate, block.winners, slot.toIndex()); });
        });
  }

  /// Sorts the winners, and shows `body` the first `wanted` with their ranks.
  void forEachWinner(Block &block, Expr numWinners, Expr wanted,
                     function_ref<void(Expr rank, Expr candidate)> body) {
    sortInBlock(e, block.kernel, block.winners, numWinners);
    block.kernel.forEach(wanted, [&](Expr rank) {
      body(rank, loadWinner(block, numWinners, rank));
    });
  }

  Expr loadWinner(Block &block, Expr numWinners, Expr rank) {
    return e.whenElse(
        rank < numWinners,
        [&] { return e.load(block.winners, rank.toIndex()); },
        e.i64(kNoCandidate));
  }

  void outputWinners(Block &block, Expr numWinners) {
    forEachWinner(block, numWinners, k, [&](Expr rank, Expr candidate) {
      search.output(block.kernel.block, rank, candidate);
    });
  }

  void searchShortRow(Block &block) {
    Expr numGroups = ceilDiv(count, groupWidth).toI32();
    auto loadKeys = [&](Expr group) {
      Exprs at = locateGroup(group, numGroups);
      return loadGroupOfKeys(block.logits, at[0], at[1]);
    };
    KeyCache cache(e, block.kernel, numGroups,
                   getCacheCapacity(columns, groupWidth), groupWidth, loadKeys);
    auto load = [&](Expr group) {
      Exprs at = locateGroup(group, numGroups);
      return makeCandidates(cache.load(group), at[0], at[1]);
    };
    block.selection.reset();
    Expr threshold = block.selection.findThreshold(
        {numGroups, load}, count.toI32(), e.i32(k), maxWinners);
    outputWinners(block, gatherWinners(block, {numGroups, load}, threshold));
  }

  /// The leaves that a block has selected.
  struct Leaves {
    /// The first column of each stands in `list`, from `start` on.
    Expr list, start, count;
    /// At least `k` of their columns reach it, or else all do.
    Expr threshold;
  };

  /// A leaf's position is its last column. Its candidate is then no better than
  /// that of its best column.
  Leaves selectLeaves(Block &block) {
    Expr row = block.kernel.block, numLeaves = ceilDiv(count, leafSize).toI32();
    Expr numGroups = ceilDiv(numLeaves, kGroupWidth);
    auto loadKeys = [&](Expr group) {
      return e.loadVector(leafKeys, {row, (group * kGroupWidth).toIndex()},
                          kGroupWidth, /*isAligned=*/true);
    };
    KeyCache cache(
        e, block.kernel, numGroups,
        getCacheCapacity(llvm::divideCeil(columns, leafSize), kGroupWidth),
        kGroupWidth, loadKeys);
    auto load = [&](Expr group) {
      return makeCandidates(cache.load(group),
                            group * (kGroupWidth * leafSize) + (leafSize - 1),
                            e.i32(leafSize));
    };
    Leaves leaves;
    leaves.list = spilledLeaves
                      ? e(spilledLeaves)
                      : block.kernel.allocateShared(maxLeaves, e.getI32Type());
    leaves.start = spilledLeaves ? row * maxLeaves : e.index(0);
    block.selection.reset();
    leaves.threshold = block.selection.findThreshold(
        {numGroups, load}, numLeaves, e.i32(k), maxLeaves);
    leaves.count = block.selection.gather(
        {numGroups, load}, leaves.threshold, [&](Expr slot, Expr leaf) {
          e.store(getCandidatePosition(leaf) - (leafSize - 1), leaves.list,
                  leaves.start + slot.toIndex());
        });
    return leaves;
  }

  /// Gathers at least the `wanted` best columns below `ceiling`.
  Expr gatherColumns(Block &block, const Leaves &leaves, Expr wanted,
                     std::optional<Expr> ceiling) {
    int64_t groupsPerLeaf = leafSize / groupWidth;
    auto load = [&](Expr group) {
      Exprs at = locateGroup(group % groupsPerLeaf, e.i32(groupsPerLeaf));
      Expr first =
          at[0] +
          e.load(leaves.list, leaves.start + (group / groupsPerLeaf).toIndex());
      Exprs candidates = makeCandidates(
          loadGroupOfKeys(block.logits, first, at[1]), first, at[1]);
      for (Expr &candidate : candidates)
        candidate = ceiling
                        ? select(candidate < *ceiling, candidate, kNoCandidate)
                        : candidate;
      return candidates;
    };
    CandidateGroups items{leaves.count * groupsPerLeaf, load};
    Expr found = gatherWinners(block, items, leaves.threshold);
    // Where the best columns crowd into few leaves, they need a selection too.
    auto selectAgain = [&] {
      block.kernel.barrier();
      block.selection.reset();
      return gatherWinners(
          block, items,
          block.selection.findThreshold(items, found, wanted, maxWinners));
    };
    return e.whenElse(found > maxWinners, selectAgain, found);
  }

  void searchLongRow(Block &block) {
    Leaves leaves = selectLeaves(block);
    if (k <= kMaxPage)
      return outputWinners(
          block, gatherColumns(block, leaves, e.i32(k), std::nullopt));

    Expr row = block.kernel.block;
    auto rankPage = [&](Expr first, ArrayRef<Expr> ceiling) -> Exprs {
      Expr wanted = min(k - first, kMaxPage).toI32();
      Expr found = gatherColumns(block, leaves, wanted, ceiling[0]);
      forEachWinner(block, found, wanted, [&](Expr rank, Expr candidate) {
        e.store(candidate, ranked, {row, first + rank.toIndex()});
      });
      Expr worst = loadWinner(block, found, wanted - 1);
      block.selection.reset();
      return {worst};
    };
    e.loop(0, k, kMaxPage, e.i64(kCandidateCeiling), rankPage);
    block.kernel.forEach(k, [&](Expr rank) {
      search.output(row, rank, e.load(ranked, {row, rank.toIndex()}));
    });
  }

  Emitter &e;
  const TopKSearch &search;
  int64_t k;
  const RowSource &rows;
  /// The columns that are not excluded.
  Expr count;
  /// The columns in one access, and the most that a row is expected to have.
  int64_t width, columns;
  /// How the selection loads a group of columns.
  bool loadsVectors;
  int64_t groupWidth;
  int64_t maxWinners, maxLeaves = 0, leafSize = 1;
  /// In global memory. The last two are null unless shared memory is too small.
  Value leafKeys, spilledLeaves, ranked;
};
} // namespace

void tok::searchOnGPU(Scheduler &e, const TopKSearch &search) {
  TopKSchedule(e, search).emit();
}
