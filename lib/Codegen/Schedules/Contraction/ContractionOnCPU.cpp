//===- ContractionOnCPU.cpp - Matrix products on a CPU --------------------===//
//
// A task sums one tile of the result, in either of two ways.
//
// A few rows wait for memory. They take dot products with the weights, which
// stream through once, in their own type and layout.
//
// Many rows wait for arithmetic. A *panel* of the weights is copied into the
// first-level cache, as f32 with neighbouring columns side by side, and a tile
// of registers runs over it for each few rows. The next panel is prefetched
// meanwhile. Weights whose columns lie side by side always go this way.
//
//===----------------------------------------------------------------------===//

#include "CPU/Tasks.h"
#include "PassDetail.h"
#include "Schedules/Contraction/Contraction.h"
#include "Schedules/Transpose.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

/// With the limits below, a task's scratch stays in a second-level cache.
static constexpr int64_t kMaxTileRows = 128;
static constexpr int64_t kMaxTileSums = kMaxTileRows * 384;
static constexpr int64_t kFewRows = 8;
/// Tiles are narrowed until their number is a multiple of this, so that threads
/// finish together.
static constexpr int64_t kTaskMultiple = 8;

/// A panel this deep stays in the first-level cache.
static constexpr int64_t kPanelDepth = 192;
/// With few rows, a shallow panel lets the weights' rows stream side by side.
static constexpr int64_t kShallowPanelDepth = 8;
static constexpr int64_t kVectorsPerPanel = 3;
/// The runs of the next panel that a register tile prefetches as it works.
static constexpr int64_t kRunsPerTile = 3;

static constexpr int64_t kDotDepth = 4096;
/// Of 16 vector registers, the others hold operands.
static constexpr int64_t kDotSums = 12;
static constexpr int64_t kMaxDotStreams = 4;
static constexpr int64_t kDotLookAheadBytes = 512;

static Expr addProduct(Expr lhs, Expr rhs, Expr sum) {
  if (!isa<VectorType>(sum.getType()))
    return sum + lhs * rhs;
  Emitter &e = sum.getEmitter();
  return e.emit<vector::FMAOp>(Value(lhs.as(e, sum.getType())), Value(rhs),
                               Value(sum));
}

namespace {
/// The part of the result that one task sums in its scratch, and then stores.
class Tile {
public:
  Tile(const Contraction &product, Expr batch, Expr firstRow, Expr rows,
       Expr firstColumn, Expr columns, Expr maxColumns)
      : product(product), e(product.e), lanes(e.machine.lanes), batch(batch),
        firstRow(firstRow), rows(rows), firstColumn(firstColumn),
        columns(columns), pitch(maxColumns + 2 * lanes),
        sums(allocateScratch(e, kMaxTileSums + kMaxTileRows * 2 * lanes,
                             e.getF32Type())),
        zeros(e.zero(VectorType::get(lanes, e.getF32Type()))) {}

  /// Sums dot products of `height` rows with a few of the weights' rows.
  void sumDots(int64_t height) {
    int64_t width = std::min<int64_t>(kDotSums / height, kMaxDotStreams);
    Expr left =
        allocateScratch(e, {kFewRows, kDotDepth + lanes}, e.getF32Type());
    clear(height);
    e.loop(0, product.depth, kDotDepth, [&](Expr firstK) {
      Expr depth = min(product.depth - firstK, kDotDepth);
      stageLeft(left, height, firstK, depth);
      // Each column of the register tile walks through its own part of the
      // weights, since long streams far apart use the memory best.
      Expr span = ceilDiv(columns, width);
      e.loop(0, span, 1, [&](Expr first) {
        Exprs own = llvm::map_to_vector<4>(
            llvm::seq(width), [&](int64_t j) { return first + j * span; });
        e.loop(0, rows, height, [&](Expr row) {
          addDots(left, row, height, own, firstK, depth);
        });
      });
    });
  }

  /// Sums outer products of the rows with panels of the weights.
  void sumPanels() {
    int64_t height = lanes > 8 ? 8 : 4, width = kVectorsPerPanel * lanes;
    int64_t maxDepth = kPanelDepth * 8 / std::max<int64_t>(lanes, 8);
    Expr left = allocateScratch(e, {kMaxTileRows, maxDepth}, e.getF32Type());
    Expr panel = allocateScratch(e, {maxDepth, width}, e.getF32Type());
    int64_t lastColumns =
        (product.numColumns.getConstant().value_or(0) + width - 1) % width + 1;
    int64_t lastVectors = llvm::divideCeil(lastColumns, lanes);
    Expr step = e.index(maxDepth);
    if (!product.hasWeightsAlongK)
      step = select(product.numRows <= kFewRows, kShallowPanelDepth, step);
    clear(height);
    e.loop(0, product.depth, step, [&](Expr firstK) {
      Expr depth = min(product.depth - firstK, step);
      if (!isLeftInPlace())
        stageLeft(left, height, firstK, depth);
      e.loop(0, columns, width, [&](Expr column) {
        if (product.hasWeightsAlongK)
          stageByTransposing(panel, column, firstK, depth);
        else
          stageByCopying(panel, firstColumn + column, firstK, depth);
        Expr isLast = column + width >= columns;
        Expr nextColumn =
            firstColumn + select(isLast, e.index(0), column + width);
        Expr nextK = select(isLast, firstK + step, firstK);
        e.loop(0, rows, height, [&](Expr row) {
          Prefetcher next = splitPanel(nextColumn, width, nextK, step,
                                       row / height, ceilDiv(rows, height));
          auto add = [&](int64_t vectors) {
            addOuterProducts(left, row, height, panel, column, vectors, firstK,
                             depth, next);
          };
          Expr isNarrow = e.i1(lastVectors < kVectorsPerPanel) &
                          (columns - column <= lastVectors * lanes);
          e.choose(
              isNarrow, [&] { add(lastVectors); },
              [&] { add(kVectorsPerPanel); });
        });
      });
    });
  }

  void store(const Epilogue &epilogue) {
    e.loop(0, rows, 1, [&](Expr row) {
      Epilogue::Writer writer =
          product.startRow(epilogue, batch, firstRow + row);
      inVectors(columns, [&](Expr column, int64_t width) {
        writer.store(firstColumn + column,
                     load(sums, row * pitch + column, width));
      });
    });
  }

private:
  /// Covers `count` with whole vectors, and then with single elements.
  void inVectors(Expr count, function_ref<void(Expr, int64_t width)> body) {
    Expr tail = count - count % lanes;
    e.loop(0, tail, lanes, [&](Expr i) { body(i, lanes); });
    e.loop(tail, count, 1, [&](Expr i) { body(i, 1); });
  }
  Expr load(Expr scratch, ArrayRef<Expr> at, int64_t width) {
    return width == 1 ? e.load(scratch, at)
                      : e.loadVector(scratch, at, width, /*isAligned=*/true);
  }
  void store(Expr values, Expr scratch, ArrayRef<Expr> at) {
    if (getWidth(values) == 1)
      return e.store(values, scratch, at);
    e.storeVector(values, scratch, at, /*isAligned=*/true);
  }

  // A register tile that hangs over the edge repeats the last row or column.
  Expr padRows(int64_t height) { return ceilDiv(rows, height) * height; }
  Expr clampColumn(Expr n) { return min(n, product.numColumns - 1); }

  ColumnCode readLeft(Expr row) {
    return product.readLeft(batch, firstRow + min(row, rows - 1));
  }
  bool isLeftInPlace() const {
    return product.hasPlainLeft && product.leftType.isF32();
  }

  void clear(int64_t height) {
    e.loop(0, padRows(height) * pitch, lanes,
           [&](Expr i) { store(zeros, sums, i); });
  }

  /// Copies a block of the left operand, as f32.
  void stageLeft(Expr left, int64_t height, Expr firstK, Expr depth) {
    e.loop(0, padRows(height), 1, [&](Expr row) {
      ColumnCode code = readLeft(row);
      inVectors(depth, [&](Expr k, int64_t width) {
        store(product.load(code, firstK + k, width).toF32(), left, {row, k});
      });
    });
  }

  std::vector<ColumnCode> readWeights(ArrayRef<Expr> own) {
    std::vector<ColumnCode> codes;
    for (Expr column : own)
      codes.push_back(
          product.readWeightsAlongK(batch, clampColumn(firstColumn + column)));
    return codes;
  }

  void addDots(Expr left, Expr row, int64_t height, ArrayRef<Expr> own,
               Expr firstK, Expr depth) {
    std::vector<ColumnCode> weights = readWeights(own);
    int64_t width = own.size();
    auto add = [&](Expr k, int64_t count, ArrayRef<Expr> before) {
      Exprs factors =
          llvm::map_to_vector<4>(weights, [&](const ColumnCode &code) {
            return product.load(code, firstK + k, count).toF32();
          });
      Exprs after;
      for (int64_t i : llvm::seq(height)) {
        Expr values = load(left, {row + i, k}, count);
        for (Expr weight : factors)
          after.push_back(addProduct(values, weight, before[after.size()]));
      }
      return after;
    };

    // The passes over these weights share the prefetching of the next ones.
    int64_t line = getLineLength();
    Expr lines = depth - depth % line, vectors = depth - depth % lanes;
    Expr passBits = (rows > height).toIndex();
    Expr ahead = firstK +
                 kDotLookAheadBytes / getStorageBytes(product.weightType) +
                 passBits * (row / height + 1) * (depth >> 1);
    Exprs dots = e.loop(0, lines, line, Exprs(height * width, zeros),
                        [&](Expr k, ArrayRef<Expr> before) {
                          for (const ColumnCode &code : weights)
                            product.prefetch(code, ahead + (k >> passBits));
                          Exprs after(before);
                          for (int64_t i = 0; i < line; i += lanes)
                            after = add(k + i, lanes, after);
                          return after;
                        });
    dots =
        e.loop(lines, vectors, lanes, dots, [&](Expr k, ArrayRef<Expr> before) {
          return add(k, lanes, before);
        });
    for (Expr &dot : dots)
      dot = combineLanes(dot, [](Expr lhs, Expr rhs) { return lhs + rhs; });
    dots = e.loop(vectors, depth, 1, dots, [&](Expr k, ArrayRef<Expr> before) {
      return add(k, 1, before);
    });
    for (auto [i, dot] : llvm::enumerate(dots)) {
      Expr at = (row + i / width) * pitch + own[i % width];
      e.store(e.load(sums, at) + dot, sums, at);
    }
  }

  void stageByTransposing(Expr panel, Expr first, Expr firstK, Expr depth) {
    e.loop(0, e.dim(panel, 1), lanes, [&](Expr column) {
      std::vector<ColumnCode> weights = readWeights(llvm::map_to_vector<4>(
          llvm::seq(lanes), [&](int64_t j) { return first + column + j; }));
      inVectors(depth, [&](Expr k, int64_t width) {
        Exprs square =
            llvm::map_to_vector<4>(weights, [&](const ColumnCode &code) {
              return product.load(code, firstK + k, width).toF32();
            });
        if (width == 1)
          return store(
              e.makeVector(lanes, [&](int64_t i) { return square[i]; }), panel,
              {k, column});
        for (auto [i, values] : llvm::enumerate(transpose(e, square)))
          store(values, panel, {k + i, column});
      });
    });
  }

  void stageByCopying(Expr panel, Expr n, Expr firstK, Expr depth) {
    int64_t width = kVectorsPerPanel * lanes;
    auto forEachK = [&](function_ref<void(Expr, const ColumnCode &)> body) {
      e.loop(0, depth, 1, [&](Expr k) {
        body(k, product.readWeightsAlongN(batch, firstK + k));
      });
    };
    auto copyVectors = [&](Expr k, const ColumnCode &code) {
      for (int64_t column = 0; column < width; column += lanes)
        store(product.load(code, n + column, lanes).toF32(), panel,
              {k, column});
    };
    auto copyElements = [&](Expr k, const ColumnCode &code) {
      e.loop(0, width, 1, [&](Expr column) {
        store(product.load(code, clampColumn(n + column)).toF32(), panel,
              {k, column});
      });
    };
    e.choose(
        n + width <= product.numColumns, [&] { forEachK(copyVectors); },
        [&] { forEachK(copyElements); });
  }

  /// Runs of the next panel's weights, which lie side by side in memory.
  struct Prefetcher {
    std::vector<ColumnCode> runs;
    Expr start, length;
  };

  /// One of `numParts` parts of a panel. A register tile asks for a few runs as
  /// it works, since a burst of requests would stall it. Any more go at once.
  Prefetcher splitPanel(Expr n, int64_t width, Expr firstK, Expr depth,
                        Expr part, Expr numParts) {
    bool isAlongK = product.hasWeightsAlongK;
    Expr numRuns = isAlongK ? e.index(width) : depth;
    Prefetcher next{
        {}, isAlongK ? firstK : n, isAlongK ? depth : e.index(width)};
    auto readRun = [&](Expr run) {
      return isAlongK ? product.readWeightsAlongK(batch, clampColumn(n + run))
                      : product.readWeightsAlongN(
                            batch, min(firstK + run, product.depth - 1));
    };
    Expr share = ceilDiv(numRuns, numParts), first = part * share,
         end = min(first + share, numRuns);
    for (int64_t i : llvm::seq(isAlongK ? kRunsPerTile : 0))
      next.runs.push_back(readRun(min(first + i, end - 1)));
    e.loop(first + next.runs.size(), end, 1, [&](Expr run) {
      ColumnCode code = readRun(run);
      e.loop(0, next.length, getLineLength(),
             [&](Expr i) { product.prefetch(code, next.start + i); });
    });
    return next;
  }

  int64_t getLineLength() const {
    return kCacheLineBytes / getStorageBytes(product.weightType);
  }

  void addOuterProducts(Expr left, Expr row, int64_t height, Expr panel,
                        Expr column, int64_t vectors, Expr firstK, Expr depth,
                        const Prefetcher &next) {
    std::vector<ColumnCode> inPlace;
    for (int64_t i : llvm::seq(isLeftInPlace() ? height : 0))
      inPlace.push_back(readLeft(row + i));
    auto add = [&](Expr k, ArrayRef<Expr> before) {
      Exprs weights =
          llvm::map_to_vector<4>(llvm::seq(vectors), [&](int64_t j) {
            return load(panel, {k, j * lanes}, lanes);
          });
      Exprs after;
      for (int64_t i : llvm::seq(height)) {
        Expr value = isLeftInPlace() ? product.load(inPlace[i], firstK + k)
                                     : e.load(left, {row + i, k});
        for (Expr weight : weights)
          after.push_back(addProduct(value, weight, before[after.size()]));
      }
      return after;
    };
    auto addLine = [&](Expr k, ArrayRef<Expr> before) {
      for (const ColumnCode &run : next.runs)
        product.prefetch(run, next.start + k);
      return e.loop(k, min(k + getLineLength(), depth), 1, before, add);
    };
    Exprs products = e.loop(0, depth, getLineLength(),
                            Exprs(height * vectors, zeros), addLine);
    for (auto [i, values] : llvm::enumerate(products)) {
      Expr at = (row + i / vectors) * pitch + column + i % vectors * lanes;
      store(load(sums, at, lanes) + values, sums, at);
    }
  }

  const Contraction &product;
  Scheduler &e;
  int64_t lanes;
  Expr batch, firstRow, rows, firstColumn, columns;
  /// The distance between the rows of `sums`, with room for overhanging
  /// columns.
  Expr pitch;
  Expr sums, zeros;
};
} // namespace

void tok::multiplyOnCPU(const Contraction &product, const Epilogue &epilogue,
                        Expr begin, Expr end) {
  Scheduler &e = product.e;
  Expr rows = product.numRows, hasFewRows = rows <= kFewRows;
  Expr rowTiles = ceilDiv(rows, kMaxTileRows);
  // No sum depends on how the columns are cut.
  int64_t granule = kVectorsPerPanel * e.machine.lanes;
  Expr widest =
      select(hasFewRows & e.i1(!product.hasWeightsAlongK),
             e.index(kMaxTileSums / kFewRows), kMaxTileSums / kMaxTileRows);
  Expr unit = ceilDiv(kTaskMultiple, max(product.numBatches * rowTiles, 1));
  Expr wanted = max(ceilDiv(end - begin, widest * unit), 1) * unit;
  Expr pitch = max(ceilDiv(end - begin, wanted * granule), 1) * granule;
  Exprs tiles = {product.numBatches, ceilDiv(end - begin, pitch), rowTiles};

  auto emit = [&](function_ref<void(Tile &)> sum) {
    Expr cost =
        ceilDiv(min(rows, kMaxTileRows), kFewRows) * pitch * product.depth;
    emitTasks(e, e.product(tiles), cost, [&](Expr firstTile, Expr endTile) {
      e.loop(firstTile, endTile, 1, [&](Expr index) {
        Exprs at = e.delinearize(index, tiles);
        Expr m = at[2] * kMaxTileRows, n = begin + at[1] * pitch;
        Expr height =
            rowTiles.getConstant() == 1 ? rows : min(rows - m, kMaxTileRows);
        Tile tile(product, at[0], m, height, n, min(end - n, pitch), pitch);
        sum(tile);
        tile.store(epilogue);
      });
    });
  };
  auto emitDots = [&](int64_t height) {
    emit([&](Tile &tile) { tile.sumDots(height); });
  };
  auto emitFewRows = [&] {
    // At most two passes, of equal height.
    if (std::optional<int64_t> known = rows.getConstant())
      return emitDots(*known <= kFewRows / 2 ? std::max<int64_t>(*known, 1)
                                             : (*known + 1) / 2);
    e.choose(rows == 1, [&] { emitDots(1); }, [&] { emitDots(kFewRows / 2); });
  };
  e.choose(hasFewRows & e.i1(product.hasWeightsAlongK), emitFewRows,
           [&] { emit([](Tile &tile) { tile.sumPanels(); }); });
}
