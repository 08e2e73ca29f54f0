//===- Sums.cpp - Sums of lookups as tok.codebook_sum ---------------------===//

#include "Bodies.h"
#include "Idioms.h"
#include "Support/Elements.h"
#include "Support/Tensors.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::LinalgOp;

/// A kernel unrolls its codebooks. A longer sum pools a sequence.
constexpr int64_t kMaxCodebooks = 64;

/// The only user of `producer`, if that has no other input, and yields an `OpT`
/// of its elements.
template <typename OpT>
static LinalgOp getUserThatOnly(Operation *producer) {
  auto user = dyn_cast_if_present<LinalgOp>(getOnlyUser(producer));
  if (!user || user->getNumOperands() != 2 || user->getNumResults() != 1 ||
      user->getOperand(0).getDefiningOp() != producer)
    return nullptr;
  Block *body = user.getBlock();
  auto step = body->getTerminator()->getOperand(0).getDefiningOp<OpT>();
  return step && llvm::hasNItems(*body, 2) &&
                 std::is_permutation(step->operand_begin(), step->operand_end(),
                                     body->args_begin())
             ? user
             : nullptr;
}

/// The op that only converts the elements of `producer` to `type`.
template <typename OpT>
static LinalgOp getConversion(Operation *producer, Type type) {
  LinalgOp user = getUserThatOnly<OpT>(producer);
  return user && !user.getBlock()->front().hasAttr("roundingmode") &&
                 getElementTypeOrSelf(user->getResult(0)) == type &&
                 llvm::all_of(user.getIndexingMapsArray(),
                              [](AffineMap map) { return map.isIdentity(); })
             ? user
             : nullptr;
}

/// The dimension of its input that `sum` drops, if it keeps the others in
/// order.
static std::optional<int64_t> getSummedDim(LinalgOp sum) {
  SmallVector<AffineMap> maps = sum.getIndexingMapsArray();
  if (maps[0].isPermutation())
    for (int64_t dim : llvm::seq(maps[0].getNumResults()))
      if (maps[0].dropResult(dim) == maps[1])
        return dim;
  return std::nullopt;
}

/// Moves dimension `dim` to the end.
static Value moveLast(Emitter &e, Value ids, int64_t dim) {
  auto order = llvm::to_vector(llvm::seq(getRank(ids)));
  if (dim == order.back())
    return ids;
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  Exprs sizes =
      llvm::map_to_vector<4>(order, [&](int64_t d) { return e.dim(ids, d); });
  Value init = e.empty(sizes, getElementTypeOrSelf(ids));
  return linalg::TransposeOp::create(e, ids, init, order)->getResult(0);
}

void tok::raiseSum(EmbeddingOp lookup) {
  // The op sums in f32 and rounds once, so the source must do the same.
  Emitter e(lookup);
  Type type = lookup.getType().getElementType();
  bool isNarrow = type.isF16() || type.isBF16();
  Operation *terms =
      isNarrow
          ? getConversion<arith::ExtFOp>(lookup, e.getF32Type()).getOperation()
          : lookup.getOperation();
  if (!terms || !(isNarrow || type.isF32()) || lookup.getShardOffset())
    return;
  auto groups = getGroupsOfIds(getOnlyUser(terms));
  LinalgOp sum =
      getUserThatOnly<arith::AddFOp>(groups ? getOnlyUser(terms) : terms);
  if (!sum)
    return;
  LinalgOp last = isNarrow ? getConversion<arith::TruncFOp>(sum, type) : sum;
  TypedAttr initial = getUniformConstant(sum.getDpsInits()[0]);
  std::optional<int64_t> dim = getSummedDim(sum);
  ArrayRef<int64_t> shape =
      getTensorType(sum->getOperand(0)).getShape().drop_back();
  if (!last || !isZero(initial) || !dim || *dim >= int64_t(shape.size()) ||
      shape[*dim] < 1 || shape[*dim] > kMaxCodebooks)
    return;

  e.setInsertionPoint(last);
  Value ids = lookup.getIds();
  ids = moveLast(e, groups ? e.collapse(ids, *groups) : ids, *dim);
  // The op always has a pad_id. Where the source has none, no id may equal it.
  constexpr int64_t kNoId = std::numeric_limits<int64_t>::min();
  if (!lookup.getPadId() && getElementTypeOrSelf(ids).isInteger(64))
    ids = e.map(ids, e.getI64Type(),
                [](ArrayRef<Expr>, Expr id) { return max(id, kNoId + 1); });
  auto raised = CodebookSumOp::create(e, lookup.getTable(), ids);
  raised.setPadId(lookup.getPadId().value_or(kNoId));
  raised.setVocabSize(lookup.getVocabSize());
  // A sum that starts from +0 is never -0.
  Value result = e.map(raised, type, [&](ArrayRef<Expr>, Expr x) {
    return e.emit<arith::AddFOp>(Value(x), Value(e.zero(type)));
  });
  IRRewriter(e).replaceOp(
      last, Value(e.castTo(result, last->getResult(0).getType())));
}
