//===- Embedding.cpp - A lookup's row, and a row's norm -------------------===//

#include "Dialect/Tok/Utils/Embedding.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::tok;

Codebook Codebooks::operator[](Expr channel) const {
  Emitter &e = channel.getEmitter();
  Codebook codebook;
  if (bases)
    codebook.base = e.load(bases, channel).toIndex();
  if (sizes)
    codebook.size = e.load(sizes, channel).toIndex();
  return codebook;
}

LocalRow tok::findLocalRow(Operation *op, const VocabWindow &window,
                           std::optional<int64_t> padId, Expr id,
                           const Codebook &codebook) {
  std::string message = "id {} is outside the vocabulary";
  if (std::optional<int64_t> size = window.vocabSize.getConstant())
    message += " of " + std::to_string(*size) + " rows";
  Expr isPad = padId ? id == *padId : id.getEmitter().i1(false);
  Expr limit = max(window.vocabSize - codebook.base, 0);
  if (codebook.size) {
    message = "id {} is outside its codebook";
    limit = min(limit, *codebook.size);
  }
  Expr isInside = inRange(id, limit);
  // For narrow rows these tests are most of the work, so none is repeated.
  Expr isOwned = check(op, isPad | isInside, id, message) & isInside;
  if (padId >= 0)
    isOwned = isOwned & ~isPad;
  Expr row = id + codebook.base - window.offset;
  bool isWhole = window.offset.getConstant() == 0 &&
                 Value(window.realCount) == Value(window.vocabSize);
  return {row, isWhole ? isOwned : isOwned & inRange(row, window.realCount)};
}

//===----------------------------------------------------------------------===//
// Max-norm
//===----------------------------------------------------------------------===//

static Expr power(Expr base, double exponent) {
  if (exponent == 1)
    return base;
  if (exponent == 2)
    return base * base;
  if (exponent == 0.5)
    return sqrt(base);
  Emitter &e = base.getEmitter();
  return e.emit<math::PowFOp>(Value(base),
                              Value(Expr(exponent).as(e, base.getType())));
}

shard::ReductionKind RowNorm::getReduction() const {
  if (!std::isinf(order))
    return shard::ReductionKind::Sum;
  return order > 0 ? shard::ReductionKind::Max : shard::ReductionKind::Min;
}

Expr RowNorm::getIdentity(Emitter &e) const {
  return e.f32(order == -kInfinity ? kInfinity : 0);
}

Expr RowNorm::getTerm(Expr element) const {
  Expr size = abs(element.toF32());
  if (order == 0)
    return select(size == 0, size, 1.0);
  return std::isinf(order) ? size : power(size, order);
}

Expr RowNorm::combine(Expr lhs, Expr rhs) const {
  if (!std::isinf(order))
    return lhs + rhs;
  return order > 0 ? max(lhs, rhs) : min(lhs, rhs);
}

Expr RowNorm::finish(Expr combined) const {
  return order == 0 || std::isinf(order) ? combined
                                         : power(combined, 1 / order);
}
