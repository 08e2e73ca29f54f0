//===- Logits.cpp - Masks, top-k and the loss -----------------------------===//

#include "Lowerings.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::tok;

//===----------------------------------------------------------------------===//
// Masks
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// TopKOp
//===----------------------------------------------------------------------===//

static Exprs lowerTopK(Emitter &e, TopKOp op) {
  VocabWindow window(e, op, e.dim(op.getInput(), -1));
  Expr candidates =
      e.map(op.getInput(), e.getI64Type(), [&](ArrayRef<Expr> at, Expr x) {
        return select(at.back() < window.realCount,
                      makeCandidate(toKey(x), at.back()), kNoCandidate);
      });
  Expr best = selectBest(e, candidates, op.getK());
  return {e.map(best, getElementTypeOrSelf(op.getValues()),
                [&](ArrayRef<Expr>, Expr c) { return getTopKValue(op, c); }),
          e.map(best, e.getI32Type(), [&](ArrayRef<Expr>, Expr c) {
            return getTopKIndex(window, c);
          })};
}

//===----------------------------------------------------------------------===//
// Cross entropy
//===----------------------------------------------------------------------===//

static Exprs lowerCrossEntropy(Emitter &e, CrossEntropyOp op) {
  VocabWindow window(e, op, e.dim(op.getLogits(), -1));
  SmallVector<Value> inputs =
      e.unwrap(sumLogits(e, op.getLogits(), window.realCount).toList());
  inputs.push_back(op.getTargets());
  return llvm::map_to_vector<4>(
      llvm::seq(op->getNumResults()), [&](unsigned i) {
        auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr> in) {
          auto loadLogit = [&](Expr column) {
            return e.load(op.getLogits(), append(at, column));
          };
          return LossTarget(op, window, in.back())
              .getLoss(LogitSums::from(in), loadLogit)[i];
        };
        return e.generate(e.dims(op.getTargets()), e.getF32Type(), inputs,
                          body);
      });
}

static Exprs lowerCrossEntropyGrad(Emitter &e, CrossEntropyGradOp op) {
  VocabWindow window(e, op, e.dim(op.getLogits(), -1));
  auto body = [&](ArrayRef<Expr> at, ArrayRef<Expr> in) {
    LossTarget target(op, window, in[2]);
    Expr gradient = target.getGradient(in[0], in[3], in[1],
                                       at.back() == target.getColumn());
    return select(target.isLive() & (at.back() < window.realCount), gradient,
                  0);
  };
  return {e.generate(
      e.dims(op.getLogits()), op.getType().getElementType(),
      {op.getGradLoss(), op.getLogits(), op.getTargets(), op.getLogsumexp()},
      body)};
}

void tok::populateLogitsLowerings(RewritePatternSet &patterns) {
  addLowering<VocabMaskOp, lowerVocabMask>(patterns);
  addLowering<TokenMaskOp, lowerToSelect<TokenMaskOp>>(patterns);
  addLowering<TopKOp, lowerTopK>(patterns);
  addLowering<CrossEntropyOp, lowerCrossEntropy>(patterns);
  addLowering<CrossEntropyGradOp, lowerCrossEntropyGrad>(patterns);
}
