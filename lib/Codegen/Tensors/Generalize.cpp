//===- Generalize.cpp - Tensor ops as linalg.generic ----------------------===//

#include "Tensors/Rewrites.h"

#include "PassDetail.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::tok;

/// Upstream sums in the element type, where a bf16 total stops growing at 256.
static void computeInF32(linalg::SoftmaxOp softmax) {
  Type narrow = getElementTypeOrSelf(softmax.getOutput());
  if (!softmax.hasPureTensorSemantics() || !(narrow.isF16() || narrow.isBF16()))
    return;
  Emitter e(softmax);
  auto convert = [&](Value tensor, Type type) -> Value {
    return e.map(tensor, type,
                 [&](ArrayRef<Expr>, Expr x) { return x.to(type); });
  };
  Value logits = convert(softmax.getInput(), e.getF32Type());
  Value output = e.empty(e.dims(logits), e.getF32Type());
  auto wide = linalg::SoftmaxOp::create(e, output.getType(), logits, output,
                                        softmax.getDimension());
  IRRewriter(e).replaceOp(softmax,
                          e.castTo(e(convert(wide->getResult(0), narrow)),
                                   softmax->getResultTypes()));
}

static Value lowerBitcast(tensor::BitcastOp bitcast) {
  Emitter e(bitcast);
  Type type = bitcast.getType().getElementType();
  auto body = [&](ArrayRef<Expr>, Expr x) {
    Type bits = e.getIntegerType(type.getIntOrFloatBitWidth());
    return e.reinterpret(
        e.signless(x).bitcast(isa<FloatType>(type) ? type : bits), type);
  };
  return e.castTo(e.map(bitcast.getSource(), type, body), bitcast.getType());
}

static LogicalResult expand(Operation *op, RewriterBase &rewriter) {
  rewriter.setInsertionPoint(op);
  if (auto aggregate = dyn_cast<linalg::AggregatedOpInterface>(op)) {
    FailureOr<SmallVector<Value>> results =
        aggregate.decomposeOperation(rewriter);
    if (failed(results))
      return op->emitOpError("cannot be decomposed");
    rewriter.replaceOp(op, *results);
    return success();
  }
  SplatElementsAttr splat;
  if (matchPattern(op, m_Constant(&splat)) && splat.getNumElements() > 1 &&
      isa<TensorType>(splat.getType())) {
    Emitter e(op);
    rewriter.replaceOp(
        op, Value(e.filled(Exprs(splat.getType().getShape()),
                           e.constant(splat.getSplatValue<TypedAttr>()))));
  } else if (auto splat = dyn_cast<tensor::SplatOp>(op)) {
    Emitter e(op);
    Exprs sizes = e.wrap(
        getMixedValues(splat.getType().getShape(), splat.getDynamicSizes(), e));
    rewriter.replaceOp(op, e.castTo(e.filled(sizes, e(splat.getInput())),
                                    op->getResultTypes()));
  } else if (auto bitcast = dyn_cast<tensor::BitcastOp>(op);
             bitcast && bitcast.getSource().getType().hasRank()) {
    rewriter.replaceOp(op, lowerBitcast(bitcast));
  }
  return success();
}

/// Makes the combiners of a reduction recognisable, and safe to reorder: they
/// will meet identities such as the lowest integer, and sums in another order.
static void normalizeReduction(linalg::GenericOp op, RewriterBase &rewriter) {
  DominanceInfo dominance(op);
  eliminateCommonSubExpressions(rewriter, dominance, op);
  for (Value result : op.getRegionOutputArgs())
    for (Operation *user : result.getUsers())
      if (auto integer =
              dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(user))
        user->setAttr(integer.getIntegerOverflowAttrName(),
                      arith::IntegerOverflowFlagsAttr::get(
                          op.getContext(), arith::IntegerOverflowFlags::none));
}

void tok::generalizeElementwise(Operation *root) {
  // Upstream's pass for this would fold `x < x` to a constant with no size.
  RewritePatternSet patterns(root->getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  walkAndApplyPatterns(root, std::move(patterns));
}

LogicalResult tok::generalize(Operation *root) {
  generalizeElementwise(root);
  IRRewriter rewriter(root->getContext());
  for (auto softmax : collect<linalg::SoftmaxOp>(root)) {
    Type type = getElementTypeOrSelf(softmax.getInput());
    if (!isa<FloatType>(type) ||
        type != getElementTypeOrSelf(softmax.getOutput()))
      return softmax.emitOpError("expects operands of one float type");
    computeInF32(softmax);
  }
  for (Operation *op : collect<Operation *>(root))
    if (op->getNumRegions() == 0 && failed(expand(op, rewriter)))
      return failure();
  for (auto op : collect<linalg::LinalgOp>(root)) {
    rewriter.setInsertionPoint(op);
    if (!isa<linalg::FillOp>(op))
      (void)linalg::generalizeNamedOp(rewriter, op);
  }
  for (auto op : collect<linalg::GenericOp>(root))
    if (op.getNumReductionLoops() > 0)
      normalizeReduction(op, rewriter);
  return success();
}
