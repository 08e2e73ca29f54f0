//===- Embedding.h - What lookups and their gradients do --------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_EMBEDDING_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_EMBEDDING_H

#include "Dialect/Tok/Utils/Formulas.h"
#include "Dialect/Tok/Utils/Sort.h"

namespace mlir::tok {

struct LocalRow {
  Expr row;
  /// The id is good, is no pad, and names a row of the window.
  Expr isOwned;
};

/// The rows that one channel's ids name. By default, that is all of them.
struct Codebook {
  Expr base = 0;
  std::optional<Expr> size;
};

/// An op's codebooks. Reads of them fold away where the channel is a constant.
class Codebooks {
public:
  Codebooks() = default;
  template <typename OpT>
  Codebooks(Emitter &e, OpT op) {
    if (std::optional<ArrayRef<int64_t>> offsets = op.getCodebookOffsets())
      bases = e.constant(e.getI64TensorAttr(*offsets));
    if (!op.getCodebookSizes().empty())
      sizes = e.constant(e.getI64TensorAttr(op.getCodebookSizes()));
  }

  Codebook operator[](Expr channel) const;

private:
  Value bases, sizes;
};

/// Checks the index `id`, and finds its row of `codebook` in `window`.
LocalRow findLocalRow(Operation *op, const VocabWindow &window,
                      std::optional<int64_t> padId, Expr id,
                      const Codebook &codebook);

//===----------------------------------------------------------------------===//
// Gradients
//===----------------------------------------------------------------------===//

Exprs buildTableGrad(Emitter &e, EmbeddingGradOp op, SortFn sort);
Exprs buildTableGrad(Emitter &e, CodebookSumGradOp op, SortFn sort);
Exprs buildTableGrad(Emitter &e, EmbeddingSparseGradOp op, SortFn sort);

/// Row n of the result is the sum of `weights[t, k] * grad[t, :]` over the ids
/// whose key in `rows` is n.
Expr sumWeightedByRow(Emitter &e, Value grad, Value weights,
                      int64_t idsPerToken, const Sorted &rows, Expr numRows);

//===----------------------------------------------------------------------===//
// Max-norm
//===----------------------------------------------------------------------===//

/// A row's norm is `finish` of its elements' terms, combined in any order.
class RowNorm {
public:
  explicit RowNorm(EmbeddingRenormOp op)
      : order(op.getNormType()), limit(op.getMaxNorm()) {}

  shard::ReductionKind getReduction() const;
  Expr getIdentity(Emitter &e) const;
  Expr getTerm(Expr element) const;
  Expr combine(Expr lhs, Expr rhs) const;
  Expr finish(Expr combined) const;

  Expr isTooLarge(Expr norm) const { return norm > limit; }
  Expr getScale(Expr norm) const { return limit / (norm + 1e-7); }

private:
  double order, limit;
};

/// The local rows that the ids name, with the number of rows for the other ids.
Sorted sortNamedRows(Emitter &e, EmbeddingRenormOp op, SortFn sort);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_EMBEDDING_H
