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
static Exprs lowerToSelect(Emitter &e, OpT op,
                           function_ref<Expr(ArrayRef<Expr> at)> keeps) {
  return {e.map(op.getLogits(), op.getType().getElementType(),
                [&](ArrayRef<Expr> at, Expr logit) {
                  return select(keeps(at), logit,
                                e.constant(op.getFillValue()));
                })};
}

static Exprs lowerTokenMask(Emitter &e, TokenMaskOp op) {
  VocabWindow window(e, op, e.dim(op.getLogits(), -1));
  Expr count =
      clamp(e.dim(op.getBits(), -1) * 32 - window.offset, 0, window.realCount);
  // Vectors of i32 take half the work.
  int64_t words = op.getBits().getType().getShape().back();
  Type type = ShapedType::isStatic(words) && words < (1 << 25)
                  ? Type(e.getI32Type())
                  : e.getIndexType();
  return lowerToSelect(e, op, [&](ArrayRef<Expr> at) {
    Expr isReal = at.back() < count;
    auto testBit = [&] {
      // Clamping keeps the load in bounds without a branch for each column.
      Expr global = window.offset.to(type) +
                    min(at.back().to(type), (count - 1).to(type));
      Expr word =
          e.load(op.getBits(), append(at.drop_back(), (global >> 5).toIndex()));
      return isReal & (((word >> (global.toI32() & 31)) & 1) != 0);
    };
    return e.whenElse(count > 0, testBit, isReal);
  });
}

/// Whether a mask next to `op` can run in its kernel.
static bool takesMasks(Operation *op) {
  return op &&
         (op->hasTrait<OpTrait::Elementwise>() ||
          isa<linalg::LinalgOp, linalg::SoftmaxOp, CrossEntropyOp,
              GroupedTopKOp, LogProbsOp, SampleOp, TokenMaskOp, TopKOp>(op));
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
         !takesMasks(logits.getDefiningOp()) &&
         !takesMasks(getOnlyReader(op.getResult()));
}

static Exprs lowerVocabMask(Emitter &e, VocabMaskOp op) {
  Value logits = op.getLogits();
  Expr count = VocabWindow(e, op, e.dim(logits, -1)).realCount;
  if (!shouldFillTail(op))
    return lowerToSelect(e, op,
                         [&](ArrayRef<Expr> at) { return at.back() < count; });

  Exprs sizes = e.dims(logits), offsets(sizes.size(), 0);
  offsets.back() = count;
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
                [&](ArrayRef<Expr>, Expr c) {
                  return getTopKValue(c).to(
                      getElementTypeOrSelf(op.getValues()));
                }),
          e.map(best, e.getI32Type(), [&](ArrayRef<Expr>, Expr c) {
            return select(c == kNoCandidate, -1,
                          getCandidatePosition(c) + window.offset.toI32());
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
    Expr gradient = target.getGradient(in[0], in.drop_front(3), in[1],
                                       at.back() == target.getColumn());
    return select(target.isLive() & (at.back() < window.realCount), gradient,
                  0);
  };
  return {e.generate(e.dims(op.getLogits()), op.getType().getElementType(),
                     op.getOperands().drop_back(op.getShardIndices().size()),
                     body)};
}

void tok::populateLogitsLowerings(RewritePatternSet &patterns) {
  addLowering<VocabMaskOp, lowerVocabMask>(patterns);
  addLowering<TokenMaskOp, lowerTokenMask>(patterns);
  addLowering<TopKOp, lowerTopK>(patterns);
  addLowering<CrossEntropyOp, lowerCrossEntropy>(patterns);
  addLowering<CrossEntropyGradOp, lowerCrossEntropyGrad>(patterns);
}
