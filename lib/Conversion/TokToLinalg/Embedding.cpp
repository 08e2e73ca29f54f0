//===- Embedding.cpp - Lookups as gathers ---------------------------------===//
//
// A row is read under a branch, never multiplied by a mask: a row that the
// shard does not own costs no traffic, and a NaN in it reaches nothing.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Tok/Utils/Embedding.h"
#include "Lowerings.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
/// The table of one lookup op, or a shard of it.
class Table {
public:
  template <typename OpT>
  Table(Emitter &e, OpT op)
      : e(e), op(op), table(op.getTable()), padId(op.getPadId()),
        window(e, op, e.dim(table, 0)) {}

  /// The element at `column` of the id's row; zero if there is none here.
  Expr lookUp(Expr id, const Codebook &codebook, Expr column) const {
    LocalRow found = findLocalRow(op, window, padId, id.toIndex(), codebook);
    return e.whenElse(
        found.isOwned, [&] { return e.load(table, {found.row, column}); },
        e.zero(getElementTypeOrSelf(table)));
  }

private:
  Emitter &e;
  Operation *op;
  Value table;
  std::optional<int64_t> padId;
  VocabWindow window;
};
} // namespace

static Exprs lowerEmbedding(Emitter &e, EmbeddingOp op) {
  Table table(e, op);
  Exprs sizes = append(e.dims(op.getIds()), e.dim(op.getTable(), 1));
  return {e.generate(sizes, op.getType().getElementType(), op.getIds(),
                     [&](ArrayRef<Expr> at, ArrayRef<Expr> id) {
                       return table.lookUp(id[0], {}, at.back());
                     })};
}

static Exprs lowerCodebookSum(Emitter &e, CodebookSumOp op) {
  Table table(e, op);
  int64_t count = op.getNumCodebooks();
  Type type = op.getType().getElementType();
  Codebooks codebooks(e, op);

  auto sum = [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
    auto lookUp = [&](Expr channel) {
      Expr id = e.load(op.getIds(), append(at.drop_back(), channel));
      return table.lookUp(id, codebooks[channel], at.back());
    };
    return sumLookups(e, count, lookUp).to(type);
  };

  Exprs sizes = e.dims(op.getIds());
  sizes.back() = e.dim(op.getTable(), 1);
  return {e.generate(sizes, type, {}, sum)};
}

template <typename OpT>
static Exprs lowerTableGrad(Emitter &e, OpT op) {
  return buildTableGrad(e, op, sortByDigits);
}

static Exprs lowerRenorm(Emitter &e, EmbeddingRenormOp op) {
  RowNorm norm(op);
  Exprs sizes = e.dims(op.getTable());
  Sorted rows = sortNamedRows(e, op, sortByDigits);

  auto measure = [&](Expr table, Expr position) {
    if (op.getNorms())
      return loadFlat(op.getNorms(), rows.getOrigin(position));
    Expr row = rows.getKey(position);
    auto add = [&](Expr column, ArrayRef<Expr> terms) -> Exprs {
      return {
          norm.combine(terms[0], norm.getTerm(e.load(table, {row, column})))};
    };
    return norm.finish(e.loop(0, sizes[1], 1, norm.getIdentity(e), add)[0]);
  };
  auto limitRow = [&](Expr table, Expr position) {
    Expr row = rows.getKey(position), size = measure(table, position);
    Expr scale = norm.getScale(size);
    auto shrink = [&](Expr column, ArrayRef<Expr> state) -> Exprs {
      Expr element = e.load(state[0], {row, column});
      return {e.insert((element.toF32() * scale).to(element.getType()),
                       state[0], {row, column})};
    };
    Expr end = select(norm.isTooLarge(size), sizes[1], 0);
    return e.loop(0, end, 1, table, shrink)[0];
  };
  auto visit = [&](Expr position, ArrayRef<Expr> table) -> Exprs {
    return {e.whenElse(
        rows.isFirstBelow(position, sizes[0]),
        [&] { return limitRow(table[0], position); }, table[0])};
  };
  return e.loop(0, rows.count, 1, e(Value(op.getTable())), visit);
}

void tok::populateEmbeddingLowerings(RewritePatternSet &patterns) {
  addLowering<EmbeddingOp, lowerEmbedding>(patterns);
  addLowering<CodebookSumOp, lowerCodebookSum>(patterns);
  addLowering<EmbeddingGradOp, lowerTableGrad>(patterns);
  addLowering<CodebookSumGradOp, lowerTableGrad>(patterns);
  addLowering<EmbeddingSparseGradOp, lowerTableGrad>(patterns);
  addLowering<EmbeddingRenormOp, lowerRenorm>(patterns);
}
