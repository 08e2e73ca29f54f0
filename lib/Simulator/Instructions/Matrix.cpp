//===- Matrix.cpp - Matrix products on tensor cores -----------------------===//
//
// `mma` computes D = A * B + C for a 16 x K matrix A and a K x 8 matrix B, all
// spread over the registers of one warp. Each matrix is cut into 8 x 8 tiles,
// and every tile is spread in the same way: lane `l` holds two neighbours in
// row `l / 4`, from column `l % 4 * 2` on. B's tiles are held transposed.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Decoder.h"

using namespace tokir::sim;

constexpr unsigned tileSize = 8, numRows = 2 * tileSize, maxDepth = 16;
constexpr LaneMask wholeWarp = ~LaneMask{0};

static unsigned getTileRow(unsigned lane) { return lane / 4; }
static unsigned getTileColumn(unsigned lane) { return lane % 4 * 2; }

/// The value of each bit pattern of a 16-bit float.
using ValueTable = std::vector<float>;

static ValueTable tabulate(std::string_view typeName) {
  const Type &type = *lookupType(typeName);
  ValueTable values(size_t{1} << type.bits);
  for (size_t bits = 0; bits < values.size(); ++bits)
    values[bits] = static_cast<float>(type.toDouble(bits));
  return values;
}

/// Takes the type that A and B share.
static const ValueTable &takeFactorType(Decoder &decoder) {
  std::string_view name = decoder.require("f16 bf16");
  decoder.takeType(name);
  static const ValueTable f16 = tabulate("f16"), bf16 = tabulate("bf16");
  return name == "f16" ? f16 : bf16;
}

static std::vector<Operand> getFragment(Decoder &decoder, unsigned index,
                                        unsigned size) {
  std::vector<Operand> registers = decoder.getElements(index);
  if (registers.size() != size)
    reject(format("operand %u has %zu registers, but needs %u", index + 1,
                  registers.size(), size));
  return registers;
}

namespace {
struct MatrixProduct {
  void operator()(Warp &warp, LaneMask lanes) const;

  const ValueTable *values;
  /// A register of A or B holds a tile. A's go down the rows first.
  std::vector<Register> a, b;
  /// C and D have two registers for each tile, the upper tile's first.
  std::vector<Register> c, d;
};
} // namespace

void MatrixProduct::operator()(Warp &warp, LaneMask lanes) const {
  if (!warp.gather(lanes, wholeWarp, "matrix product"))
    return;
  if (lanes != wholeWarp)
    fail(CUDA_ERROR_LAUNCH_FAILED,
         "divergent matrix product: the warp has only %d threads",
         __builtin_popcount(lanes));

  // Compilers do not vectorize loops while the rounding mode may change.
  using TileRow =
      double __attribute__((vector_size(tileSize * sizeof(double))));
  double left[numRows][maxDepth];
  TileRow right[maxDepth], sums[numRows];
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    unsigned row = getTileRow(lane);
    for (unsigned half = 0; half < 2; ++half) {
      unsigned column = getTileColumn(lane) + half;
      auto unpack = [&](Register pair) {
        return (*values)[warp[pair][lane] >> 16 * half & lowBits(16)];
      };
      for (unsigned tile = 0; tile < a.size(); ++tile)
        left[tile % 2 * tileSize + row][tile / 2 * tileSize + column] =
            unpack(a[tile]);
      for (unsigned tile = 0; tile < b.size(); ++tile)
        right[tile * tileSize + column][row] = unpack(b[tile]);
      for (unsigned tile = 0; tile < 2; ++tile)
        sums[tile * tileSize + row][column] =
            f32Type.toDouble(warp[c[2 * tile + half]][lane]);
    }
  }

  for (unsigned row = 0; row < numRows; ++row)
    for (size_t k = 0; k < b.size() * tileSize; ++k)
      sums[row] += left[row][k] * right[k];

  for (unsigned i = 0; i < d.size(); ++i)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      warp[d[i]][lane] =
          f32Type.fromDouble(sums[i / 2 * tileSize + getTileRow(lane)]
                                 [getTileColumn(lane) + i % 2]);
}

static Action decodeMatrixProduct(Decoder &decoder) {
  decoder.require("sync");
  decoder.require("aligned");
  unsigned depthTiles =
      decoder.require("m16n8k8 m16n8k16") == "m16n8k8" ? 1 : 2;
  if (decoder.require("row col") != "row")
    reject("the layouts must be .row.col");
  decoder.require("col");
  decoder.takeType("f32");
  const ValueTable &values = takeFactorType(decoder);
  decoder.takeType("f32");
  return MatrixProduct{
      &values,
      decoder.getSources(getFragment(decoder, 1, 2 * depthTiles), u32Type),
      decoder.getSources(getFragment(decoder, 2, depthTiles), u32Type),
      decoder.getSources(getFragment(decoder, 3, 4), f32Type),
      decoder.getResults(getFragment(decoder, 0, 4))};
}

InstructionTable tokir::sim::getMatrixInstructions() {
  return {{"mma", decodeMatrixProduct}};
}
