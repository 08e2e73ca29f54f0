//===- Masks.cpp - Vocabulary masks as selects and fills ------------------===//

#include "Lowerings.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::tok;

template <typename OpT>
static Exprs lowerToSelect(Emitter &e, OpT op) {
  ColumnMask mask(e, op);
  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr> logit) {
    return mask.apply(logit[0], at.back(), [&](Expr word) {
      return e.load(mask.getBits(), append(at.drop_back(), word));
    });
  };
  return {e.generate(e.dims(op.getLogits()), op.getType().getElementType(),
                     op.getLogits(), body)};
}

static bool isElementwise(Operation *op) {
  if (auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op))
    return linalgOp.isAllParallelLoops();
  return op && (op->hasTrait<OpTrait::Elementwise>() || isa<TokenMaskOp>(op));
}

static bool isBorrowedArgument(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  if (!argument)
    return false;
  auto function =
      dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return function && argument.getOwner()->isEntryBlock() &&
         !function.getArgAttr(argument.getArgNumber(),
                              TokDialect::kDonateAttrName);
}

/// Writing only the tail pays if the logits can be overwritten, unless there is
/// a neighbour in whose kernel the mask is free.
static bool shouldFillTail(VocabMaskOp op) {
  Value logits = op.getLogits();
  return getOnlyReader(logits) == op && !isBorrowedArgument(logits) &&
         !isElementwise(logits.getDefiningOp()) &&
         !isElementwise(getOnlyReader(op.getResult()));
}

static Exprs lowerVocabMask(Emitter &e, VocabMaskOp op) {
  if (!shouldFillTail(op))
    return lowerToSelect(e, op);

  Value logits = op.getLogits();
  Exprs sizes = e.dims(logits), offsets(sizes.size(), 0);
  offsets.back() = VocabWindow(e, op, sizes.back()).realCount;
  sizes.back() = sizes.back() - offsets.back();
  if (sizes.back().getConstant() == 0)
    return {e(logits)};

  Value fill = e.constant(op.getFillValue());
  Value tail = e.extractSlice(logits, offsets, sizes);
  Value filled = linalg::FillOp::create(e, fill, tail).getResult(0);
  return {e.insertSlice(filled, logits, offsets, sizes)};
}

void tok::populateMaskLowerings(RewritePatternSet &patterns) {
  addLowering<VocabMaskOp, lowerVocabMask>(patterns);
  addLowering<TokenMaskOp, lowerToSelect<TokenMaskOp>>(patterns);
}
