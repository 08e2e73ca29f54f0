//===- EmbeddingGradients.cpp - A table's gradient, by sorting ------------===//
//
// The ids are sorted by the row that they name, which gives each row a *run* of
// neighbouring positions. A row then gathers its own sum, so the result is
// written once, with no atomics and in an order that only the ids decide.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Tok/Utils/Embedding.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

/// Sorts the ids by their local row. Those that have none get `numRows`.
template <typename OpT>
static Sorted sortRows(Emitter &e, OpT op, Expr numRows, SortFn sort,
                       std::optional<int64_t> paddingIdx = std::nullopt,
                       int64_t idsPerToken = 1,
                       const Codebooks &codebooks = {}) {
  VocabWindow window(e, op, numRows);
  auto findRow = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    Expr id = loadFlat(op.getIds(), at[0]).toIndex();
    Codebook codebook = codebooks[at[0] % idsPerToken];
    auto [row, isOwned] = findLocalRow(op, window, op.getPadId(), id, codebook);
    if (paddingIdx) {
      Expr frozen = *paddingIdx < 0 ? window.vocabSize + *paddingIdx
                                    : e.index(*paddingIdx);
      isOwned = isOwned & (id + codebook.base != frozen);
    }
    return select(isOwned, row, numRows).toI64();
  };
  Expr count = e.product(e.dims(op.getIds()));
  return sort(e, e.generate(count, e.getI64Type(), {}, findRow), numRows);
}

Sorted tok::sortNamedRows(Emitter &e, EmbeddingRenormOp op, SortFn sort) {
  return sortRows(e, op, e.dim(op.getTable(), 0), sort);
}

namespace {
/// Sums the gradients of runs. One id may take most of a batch, so the
/// positions are cut into about sqrt(n) *chunks*, and those that lie within one
/// run are summed first. No sum then has more than a few times sqrt(n) terms.
class RunAdder {
public:
  RunAdder(Emitter &e, Value grad, int64_t idsPerToken, const Sorted &rows,
           Expr numRows, Value weights = {})
      : e(e), grad(collapseTokens(grad)), weights(weights),
        idsPerToken(idsPerToken), rows(rows), width(e.dim(grad, -1)),
        chunkBits(max((getBitWidth(rows.count) - 2) >> 1, kMinChunkBits)) {
    auto sumChunk = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
      Expr begin = at[0] << chunkBits, end = (at[0] + 1) << chunkBits;
      Expr row = rows.getKey(begin);
      Expr isInRun = (row < numRows) & (row == rows.getKey(end - 1));
      return addTokens(e.f32(0), begin, select(isInRun, end, begin), at[1]);
    };
    chunks = e.generate({rows.count >> chunkBits, width}, e.getF32Type(), {},
                        sumChunk);
  }

  /// Row i of the result is for the positions from `bounds[i]` to the next.
  Expr sumRuns(Value bounds, Expr numRuns, Type type, bool takesMean) {
    auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
      Expr begin = e.load(bounds, at[0]).toIndex();
      Expr end = e.load(bounds, at[0] + 1).toIndex();
      auto sum = [&] {
        Expr total = sumRun(begin, end, at[1]);
        return (takesMean ? total / countToF32(end - begin) : total).to(type);
      };
      return e.whenElse(begin < end, sum, e.zero(type));
    };
    return e.generate({numRuns, width}, type, {}, body);
  }

private:
  static constexpr int64_t kMinChunkBits = 4;

  /// Spares each term the divisions that would find its token.
  Value collapseTokens(Value tensor) {
    int64_t last = getRank(tensor) - 1;
    if (last <= 1)
      return tensor;
    return e.collapse(tensor, {llvm::to_vector<2>(llvm::seq(last)), {last}});
  }

  Expr addTokens(Expr total, Expr begin, Expr end, Expr column) {
    auto add = [&](Expr position, ArrayRef<Expr> sum) -> Exprs {
      Expr origin = rows.getOrigin(position);
      Exprs at = {origin / idsPerToken, column};
      Expr term = e.load(grad, ArrayRef(at).take_back(getRank(grad))).toF32();
      if (weights)
        term = term * e.load(weights, {at[0], origin % idsPerToken}).toF32();
      return {sum[0] + term};
    };
    return e.loop(begin, end, 1, total, add)[0];
  }

  Expr sumRun(Expr begin, Expr end, Expr column) {
    Expr firstChunk = ((begin - 1) >> chunkBits) + 1;
    Expr endChunk = max(end >> chunkBits, firstChunk);
    auto addChunk = [&](Expr chunk, ArrayRef<Expr> sum) -> Exprs {
      return {sum[0] + e.load(chunks, {chunk, column})};
    };
    Expr total =
        addTokens(e.f32(0), begin, min(firstChunk << chunkBits, end), column);
    total = e.loop(firstChunk, endChunk, 1, total, addChunk)[0];
    return addTokens(total, endChunk << chunkBits, end, column);
  }

  Emitter &e;
  Value grad, weights;
  int64_t idsPerToken;
  Sorted rows;
  Expr width, chunkBits, chunks;
};
} // namespace

/// Where the run of each row starts, and where the last one ends.
static Expr findRuns(Emitter &e, const Sorted &rows, Expr numRows) {
  return e.generate(numRows + 1, e.getI64Type(), {},
                    [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
                      return rows.countBelow(at[0]).toI64();
                    });
}

Expr tok::sumWeightedByRow(Emitter &e, Value grad, Value weights,
                           int64_t idsPerToken, const Sorted &rows,
                           Expr numRows) {
  Expr bounds = findRuns(e, rows, numRows);
  return RunAdder(e, grad, idsPerToken, rows, numRows, weights)
      .sumRuns(bounds, numRows, getElementTypeOrSelf(grad),
               /*takesMean=*/false);
}

template <typename OpT>
static Exprs buildDenseGrad(Emitter &e, OpT op, SortFn sort,
                            int64_t idsPerToken, const Codebooks &codebooks) {
  Expr numRows = e(op.getNumRows());
  Sorted rows = sortRows(e, op, numRows, sort, op.getPaddingIdx(), idsPerToken,
                         codebooks);
  Expr bounds = findRuns(e, rows, numRows);
  return {RunAdder(e, op.getGrad(), idsPerToken, rows, numRows)
              .sumRuns(bounds, numRows, op.getType().getElementType(),
                       op.getScaleGradByFreq())};
}

Exprs tok::buildTableGrad(Emitter &e, EmbeddingGradOp op, SortFn sort) {
  return buildDenseGrad(e, op, sort, 1, {});
}

Exprs tok::buildTableGrad(Emitter &e, CodebookSumGradOp op, SortFn sort) {
  return buildDenseGrad(e, op, sort, op.getIds().getType().getShape().back(),
                        Codebooks(e, op));
}

Exprs tok::buildTableGrad(Emitter &e, EmbeddingSparseGradOp op, SortFn sort) {
  Type i64 = e.getI64Type();
  auto generate = [&](ArrayRef<Expr> sizes,
                      function_ref<Expr(ArrayRef<Expr>)> body) {
    return e.generate(sizes, i64, {}, [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
      return body(at).toI64();
    });
  };
  Expr vocabSize = e.index(*op.getVocabSize());
  Sorted rows = sortRows(e, op, vocabSize, sort, op.getPaddingIdx());

  // A second sort brings the start of each run to the front.
  Expr isLater = generate(rows.count, [&](ArrayRef<Expr> at) {
    return ~rows.isFirstBelow(at[0], vocabSize);
  });
  Sorted starts = sort(e, isLater, e.index(1));
  Expr numRuns =
      generate({}, [&](ArrayRef<Expr>) { return starts.countBelow(1); });
  auto loadNumRuns = [&] { return e.load(numRuns, {}).toIndex(); };
  Expr capacity = getSegmentCapacity(e, op.getRows(), 1, loadNumRuns);

  Expr bounds = generate(capacity + 1, [&](ArrayRef<Expr> at) {
    return e.whenElse(
        at[0] < loadNumRuns(), [&] { return starts.getOrigin(at[0]); },
        rows.countBelow(vocabSize));
  });
  Expr touched = generate(capacity, [&](ArrayRef<Expr> at) {
    return e.whenElse(
        at[0] < clampToCapacity(op, loadNumRuns(), capacity),
        [&] { return rows.getKey(starts.getOrigin(at[0])); }, -1);
  });
  return {touched,
          RunAdder(e, op.getGrad(), 1, rows, vocabSize)
              .sumRuns(bounds, capacity, getElementTypeOrSelf(op.getValues()),
                       op.getScaleGradByFreq())};
}
