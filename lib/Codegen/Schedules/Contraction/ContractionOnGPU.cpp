//===- ContractionOnGPU.cpp - Matrix products on a GPU --------------------===//
//
// A warp sums a tile of 32 columns in registers, straight from global memory
// and with no barrier. A *group* of four lanes shares four columns, and its
// members take neighbouring 16 bytes along `k`, so the weights are read in
// whole sectors. Operands of one 16-bit type go through `mma.sync`.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/Contraction/Contraction.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::tok;

static constexpr int64_t kGroupSize = 4;
static constexpr int64_t kNumGroups = kWarpSize / kGroupSize;
static constexpr int64_t kColumnsPerGroup = 4;
static constexpr int64_t kTileColumns = kNumGroups * kColumnsPerGroup;
static_assert(kColumnGranule % kTileColumns == 0);
/// The rows of one `mma.sync`, and so of the smallest tile.
static constexpr int64_t kMmaRows = 8;
/// Either gives a lane 64 sums.
static constexpr int64_t kManyRowsWithTensorCores = 64;
static constexpr int64_t kManyRowsWithout = 16;

static bool usesTensorCores(const Contraction &product) {
  return product.leftType == product.weightType &&
         isa<Float16Type, BFloat16Type>(product.leftType);
}

namespace {
class WarpTile {
public:
  WarpTile(const Contraction &product, Kernel &warp, int64_t height, Expr batch,
           Expr firstRow, Expr firstColumn, Expr end)
      : product(product), e(product.e), warp(warp),
        hasTensorCores(usesTensorCores(product)), height(height),
        width(hasTensorCores ? 8 : 4), batch(batch), firstRow(firstRow),
        end(end), group((warp.lane / kGroupSize).toIndex()),
        member((warp.lane % kGroupSize).toIndex()),
        column(firstColumn + group * kColumnsPerGroup) {}

  void emit(const Epilogue &epilogue) {
    // Tensor cores hand each group's row to the other lanes.
    for (int64_t i = 0; i < height; i += hasTensorCores ? kNumGroups : 1) {
      Expr row = hasTensorCores ? firstRow + i + group : firstRow + i;
      left.push_back(product.readLeft(batch, min(row, product.numRows - 1)));
    }
    for (int64_t j : llvm::seq(kColumnsPerGroup))
      weights.push_back(
          product.readWeightsAlongK(batch, min(column + j, end - 1)));

    Expr isAligned = product.depth % width == 0;
    if (!product.hasWeightsAlongK)
      isAligned = isAligned & (product.numColumns % kColumnsPerGroup == 0);
    int64_t step = kGroupSize * width;
    Expr tail = select(isAligned, product.depth - product.depth % step, 0);
    Exprs sums(kColumnsPerGroup *
                   (hasTensorCores ? height / kGroupSize : height),
               e.f32(0));
    auto sum = [&](Expr from, Expr to, bool inVectors) {
      if ((to - from).getConstant() != 0)
        sums = e.loop(from, to, step, sums, [&](Expr k, ArrayRef<Expr> before) {
          return add(k + member * width, inVectors, before);
        });
    };
    sum(e.index(0), tail, /*inVectors=*/true);
    sum(tail, product.depth, /*inVectors=*/false);

    if (!hasTensorCores)
      sums = shareAmongGroup(sums);
    for (int64_t i : llvm::seq(height / kGroupSize)) {
      Expr row = hasTensorCores ? i / 2 * kMmaRows + i % 2 + member * 2
                                : i * kGroupSize + member;
      store(epilogue, firstRow + row,
            ArrayRef(sums).slice(i * kColumnsPerGroup, kColumnsPerGroup));
    }
  }

private:
  /// This lane's elements from `k` on, with zeros past the end.
  Expr loadAlongK(const ColumnCode &code, Type type, Expr k, bool inVectors) {
    if (inVectors)
      return product.load(code, k, width, /*isAligned=*/true);
    return e.makeVector(width, [&](int64_t i) {
      return e.whenElse(
          k + i < product.depth, [&] { return product.load(code, k + i); },
          e.zero(type));
    });
  }

  /// A vector along `k` for each of the group's columns.
  Exprs loadWeights(Expr k, bool inVectors) {
    auto loadIf = [&](Expr exists, int64_t count, function_ref<Expr()> load) {
      return e.whenElse(exists, load,
                        e.zero(VectorType::get(count, product.weightType)));
    };
    if (product.hasWeightsAlongK || !inVectors)
      return llvm::map_to_vector<4>(
          llvm::seq(kColumnsPerGroup), [&](int64_t j) {
            return loadIf(column + j < end, width, [&] {
              return loadAlongK(weights[j], product.weightType, k, inVectors);
            });
          });
    Exprs across = llvm::map_to_vector<4>(llvm::seq(width), [&](int64_t i) {
      return loadIf(column < end, kColumnsPerGroup, [&] {
        return product.load(product.readWeightsAlongN(batch, k + i), column,
                            kColumnsPerGroup, /*isAligned=*/true);
      });
    });
    return llvm::map_to_vector<4>(llvm::seq(kColumnsPerGroup), [&](int64_t j) {
      return e.makeVector(width,
                          [&](int64_t i) { return e.extract(across[i], j); });
    });
  }

  /// `sums` has the group's columns for one row after the other.
  Exprs add(Expr k, bool inVectors, ArrayRef<Expr> before) {
    Exprs own = loadWeights(k, inVectors), sums(before);
    Exprs rows = llvm::map_to_vector<4>(left, [&](const ColumnCode &code) {
      return loadAlongK(code, product.leftType, k, inVectors);
    });
    if (hasTensorCores)
      addWithTensorCores(rows, own, sums);
    else
      addWithout(rows, own, sums);
    return sums;
  }

  void addWithout(ArrayRef<Expr> rows, ArrayRef<Expr> own,
                  MutableArrayRef<Expr> sums) {
    for (auto [slot, sum] : llvm::enumerate(sums))
      for (int64_t i : llvm::seq(width)) {
        Value value = e.extract(rows[slot / kColumnsPerGroup], i).toF32();
        Value weight = e.extract(own[slot % kColumnsPerGroup], i).toF32();
        sum = e.emit<LLVM::FMAOp>(value, weight, Value(sum));
      }
  }

  /// The pairs of 16-bit elements, as `mma.sync` takes them.
  SmallVector<Value, 4> getRegisters(Value values) {
    Expr words = e.emit<LLVM::BitcastOp>(
        VectorType::get(width / 2, e.getI32Type()), values);
    return llvm::map_to_vector<4>(
        llvm::seq(width / 2), [&](int64_t i) -> Value {
          Value word = e.extract(words, i);
          if (product.leftType.isBF16())
            return word;
          return LLVM::BitcastOp::create(e, VectorType::get(2, e.getF16Type()),
                                         word);
        });
  }

  /// The weights are the instruction's 16 x 16 operand, so that it wastes
  /// nothing on 8 rows. A sum does not mind which `k` a register stands for, if
  /// both operands agree, so a lane keeps the 16 bytes that it loaded.
  void addWithTensorCores(ArrayRef<Expr> rows, ArrayRef<Expr> own,
                          MutableArrayRef<Expr> sums) {
    // With an instruction between its registers, LLVM would split a load.
    auto toRegisters = [&](Expr values) { return getRegisters(values); };
    auto w = llvm::map_to_vector(own, toRegisters);
    for (ArrayRef<Value> x : llvm::map_to_vector(rows, toRegisters)) {
      for (int64_t i : {0, 2})
        for (int64_t j : {0, 2})
          // For each of two columns, the lane has two rows.
          emitMMA({w[j][i], w[j + 1][i], w[j][i + 1], w[j + 1][i + 1]},
                  x.slice(i, 2),
                  {&sums[j], &sums[j + kColumnsPerGroup], &sums[j + 1],
                   &sums[j + 1 + kColumnsPerGroup]});
      sums = sums.drop_front(2 * kColumnsPerGroup);
    }
  }

  void emitMMA(ArrayRef<Value> a, ArrayRef<Value> b, ArrayRef<Expr *> sums) {
    auto type =
        product.leftType.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
    auto c = llvm::map_to_vector(sums, [](Expr *sum) { return Value(*sum); });
    auto resultType = LLVM::LLVMStructType::getLiteral(
        e.getContext(), SmallVector<Type>(c.size(), e.getF32Type()));
    Value d = NVVM::MmaOp::create(
        e, resultType, a, b, c, ArrayRef<int64_t>{16, 8, 16}, std::nullopt,
        std::nullopt, std::array{type, type},
        std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
    for (auto [i, sum] : llvm::enumerate(sums))
      *sum = e.emit<LLVM::ExtractValueOp>(d, ArrayRef<int64_t>(i));
  }

  /// Adds up the group's partial sums, and leaves each lane every fourth row.
  Exprs shareAmongGroup(Exprs sums) {
    for (int64_t bit = 1; bit < kGroupSize; bit *= 2) {
      Expr keepsOdd = (warp.lane & bit) != 0;
      Exprs kept;
      for (size_t row = 0; row < sums.size(); row += 2 * kColumnsPerGroup)
        for (int64_t j : llvm::seq(kColumnsPerGroup)) {
          Expr even = sums[row + j], odd = sums[row + kColumnsPerGroup + j];
          Expr given = warp.shuffleXor(select(keepsOdd, even, odd), bit);
          kept.push_back(select(keepsOdd, odd, even) + given);
        }
      sums = kept;
    }
    return sums;
  }

  void store(const Epilogue &epilogue, Expr row, ArrayRef<Expr> sums) {
    e.when(row < product.numRows, [&] {
      Epilogue::Writer writer = product.startRow(epilogue, batch, row);
      auto storeVector = [&] {
        writer.store(
            column,
            e.makeVector(kColumnsPerGroup, [&](int64_t j) { return sums[j]; }),
            /*isAligned=*/true);
      };
      auto storeElements = [&] {
        // The sums move up, since registers cannot be indexed.
        e.loop(column, end, 1, sums, [&](Expr n, ArrayRef<Expr> rest) {
          writer.store(n, rest.front());
          return append(rest.drop_front(), rest.front());
        });
      };
      e.choose(column + kColumnsPerGroup <= end, storeVector, storeElements);
    });
  }

  const Contraction &product;
  Scheduler &e;
  Kernel &warp;
  bool hasTensorCores;
  /// The tile's rows, and the elements along `k` that a lane loads at once.
  int64_t height, width;
  Expr batch, firstRow, end;
  Expr group, member;
  /// The first of the group's columns.
  Expr column;
  std::vector<ColumnCode> left, weights;
};
} // namespace

void tok::multiplyOnGPU(const Contraction &product, const Epilogue &epilogue,
                        Expr begin, Expr end) {
  Scheduler &e = product.e;
  auto launch = [&](int64_t height, int64_t warpsPerBlock) {
    // A block's warps differ in their rows first, and so share their weights.
    Exprs tiles = {product.numBatches, ceilDiv(end - begin, kTileColumns),
                   ceilDiv(product.numRows, height)};
    Expr numTiles = e.product(tiles);
    Kernel::launch(e, ceilDiv(numTiles, warpsPerBlock),
                   warpsPerBlock * kWarpSize, [&](Kernel &warp) {
                     Expr tile = warp.globalThread / kWarpSize;
                     e.when(tile < numTiles, [&] {
                       Exprs at = e.delinearize(tile, tiles);
                       WarpTile(product, warp, height, at[0], at[2] * height,
                                begin + at[1] * kTileColumns, end)
                           .emit(epilogue);
                     });
                   });
  };
  e.choose(
      product.numRows <= kMmaRows,
      [&] { launch(kMmaRows, /*warpsPerBlock=*/2); },
      [&] {
        launch(usesTensorCores(product) ? kManyRowsWithTensorCores
                                        : kManyRowsWithout,
               /*warpsPerBlock=*/4);
      });
}
