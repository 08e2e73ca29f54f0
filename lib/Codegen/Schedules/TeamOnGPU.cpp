//===- TeamOnGPU.cpp - A block for each row -------------------------------===//
//
// A team is one block. Its threads take neighbouring 16-byte vectors from the
// first whole sector of a row on, so a row of odd length costs no more traffic
// than an aligned one.
//
//===----------------------------------------------------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Schedules/Team.h"

using namespace mlir;
using namespace mlir::tok;

/// Where the rows fill the chip anyway, or their length is dynamic.
static constexpr int64_t kUsualBlockSize = 256;
static constexpr int64_t kColumnsPerThread = 32;
static constexpr int64_t kSectorBytes = 32;

namespace {
class BlockTeam : public RowTeam {
public:
  BlockTeam(Emitter &e, Kernel &block) : e(e), block(block) {}

  Exprs sweep(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
              Step step) override {
    Vectors vectors = findVectors(row, begin, end);
    return sweepFrom(vectors.own, vectors, initial, step);
  }

  /// Keeps four loads of a thread in flight.
  Exprs fold(Row row, Expr begin, Expr end, ArrayRef<Expr> initial,
             Producer load, Add add) override {
    Vectors vectors = findVectors(row, begin, end);
    int64_t stride = block.blockSize * vectors.width;
    auto addFour = [&](Expr column, ArrayRef<Expr> state) {
      Exprs loaded = llvm::map_to_vector<4>(llvm::seq(4), [&](int64_t i) {
        return load(vectors.getPiece(column + i * stride));
      });
      Expr all = concatenate(concatenate(loaded[0], loaded[1]),
                             concatenate(loaded[2], loaded[3]));
      return append(add(all, state.drop_back()), column + 4 * stride);
    };
    Exprs state = e.loop(vectors.own, vectors.tail - 3 * stride, 4 * stride,
                         append(initial, vectors.own), addFour);
    Expr next = state.pop_back_val();
    return sweepFrom(next, vectors, state,
                     [&](Piece piece, ArrayRef<Expr> state) {
                       return add(load(piece), state);
                     });
  }

  Exprs share(Expr count, ArrayRef<Expr> initial,
              function_ref<Exprs(Expr, ArrayRef<Expr>)> step) override {
    return e.loop(block.thread.toIndex(), count, block.blockSize, initial,
                  step);
  }

  Exprs allMerge(ArrayRef<Expr> initial, Merge merge) override {
    Exprs state = mergeAcrossLanes(Exprs(initial), kWarpSize, merge);
    int64_t warps = block.blockSize / kWarpSize;
    if (warps == 1)
      return state;
    Exprs shared = llvm::map_to_vector<4>(state, [&](Expr value) {
      return block.allocateShared(warps, value.getType());
    });
    e.when(block.lane == 0, [&] {
      for (auto [value, buffer] : llvm::zip_equal(state, shared))
        e.store(value, buffer, (block.thread / kWarpSize).toIndex());
    });
    block.barrier();
    state = llvm::map_to_vector<4>(shared, [&](Expr buffer) {
      return e.load(buffer, (block.lane % warps).toIndex());
    });
    return mergeAcrossLanes(state, warps, merge);
  }

  Exprs broadcast(function_ref<Exprs()> load) override {
    Exprs shared;
    once([&] {
      for (Expr value : load()) {
        shared.push_back(block.allocateShared(1, value.getType()));
        e.store(value, shared.back(), {0});
      }
    });
    block.barrier();
    return llvm::map_to_vector<4>(
        shared, [&](Expr buffer) { return e.load(buffer, {0}); });
  }

  void once(function_ref<void()> body) override {
    e.when(block.thread == 0, body);
  }

  void synchronize() override { block.barrier(); }

  Expr exchange(Expr value, Value buffer, ArrayRef<Expr> indices) override {
    return block.atomicExchange(value, buffer, indices);
  }

private:
  /// The whole vectors among the columns from `begin` to `end`.
  struct Vectors {
    Piece getPiece(Expr column) const {
      return {row, column, width, /*isAligned=*/true};
    }

    Row row;
    int64_t width;
    Expr begin, end;
    /// The columns at which they start and end, and this thread's first.
    Expr first, tail, own;
  };

  Vectors findVectors(Row row, Expr begin, Expr end) {
    int64_t width = kAccessBytes / row.elementBytes;
    int64_t sector = kSectorBytes / row.elementBytes;
    Expr offset = (row.pitch % sector).getConstant() == 0
                      ? begin
                      : row.getStart() + begin;
    Expr first = min(begin + (-offset & (sector - 1)), end);
    return {row,
            width,
            begin,
            end,
            first,
            end - (end - first) % width,
            first + block.thread.toIndex() * width};
  }

  /// Covers this thread's vectors from `column` on, and its element of the
  /// rest.
  Exprs sweepFrom(Expr column, const Vectors &vectors, ArrayRef<Expr> initial,
                  Step step) {
    Exprs state = e.loop(column, vectors.tail, block.blockSize * vectors.width,
                         initial, [&](Expr column, ArrayRef<Expr> state) {
                           return step(vectors.getPiece(column), state);
                         });
    Expr covered = vectors.tail - vectors.first;
    if ((vectors.end - vectors.begin - covered).getConstant() == 0)
      return state;
    // Fewer elements than a warp has lanes lie before and after the vectors.
    Expr edge = vectors.begin + block.thread.toIndex();
    edge = select(edge < vectors.first, edge, edge + covered);
    return e.whenElse(
        edge < vectors.end, [&] { return step({vectors.row, edge}, state); },
        state);
  }

  Expr concatenate(Expr lhs, Expr rhs) {
    return e.emit<vector::ShuffleOp>(
        Value(lhs), Value(rhs), llvm::to_vector(llvm::seq(2 * getWidth(lhs))));
  }

  /// Merges within each group of `lanes` neighbours.
  Exprs mergeAcrossLanes(Exprs state, int64_t lanes, Merge merge) {
    for (int64_t mask = lanes / 2; mask > 0; mask /= 2)
      state = merge(state, llvm::map_to_vector<4>(state, [&](Expr value) {
                      return block.shuffleXor(value, mask);
                    }));
    return state;
  }

  Emitter &e;
  Kernel &block;
};
} // namespace

std::unique_ptr<RowTeam> tok::makeTeam(Emitter &e, Kernel &block) {
  return std::make_unique<BlockTeam>(e, block);
}

void tok::giveRowsToBlocks(Emitter &e, Expr rows, Expr columns, RowBody body) {
  int64_t threads = kUsualBlockSize;
  if (std::optional<int64_t> known = columns.getConstant())
    threads = std::clamp<int64_t>(
        llvm::bit_floor<uint64_t>(*known / kColumnsPerThread), kWarpSize,
        rows.getConstant() >= kBusyBlocks ? kUsualBlockSize : kMaxBlockSize);
  Kernel::launch(e, rows, threads, [&](Kernel &block) {
    BlockTeam team(e, block);
    body(team, block.block);
  });
}
