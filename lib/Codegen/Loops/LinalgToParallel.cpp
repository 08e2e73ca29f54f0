//===- LinalgToParallel.cpp - One loop nest for each op -------------------===//

#include "PassDetail.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::tok {
#define GEN_PASS_DEF_LINALGTOPARALLELPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

namespace {
/// Lowers one linalg op in which each point of the parallel loops has an
/// element of every output to itself.
class NestBuilder {
public:
  NestBuilder(linalg::LinalgOp op, ArrayRef<unsigned> parallelLoops)
      : op(op), e(op), parallelLoops(parallelLoops),
        position(op.getNumLoops()) {
    op.getReductionDims(reductionLoops);
    for (Range range : op.createLoopRanges(e, e.getLoc()))
      sizes.push_back(e(range.size));
  }

  void build() {
    SmallVector<Value> fills = llvm::map_to_vector(
        op.getDpsInitsMutable(), [&](OpOperand &out) { return takeFill(out); });
    Exprs space = llvm::map_to_vector<4>(
        parallelLoops, [&](unsigned loop) { return sizes[loop]; });
    e.parallel(space, [&](ArrayRef<Expr> point) {
      for (auto [loop, index] : llvm::zip_equal(parallelLoops, point))
        position[loop] = index;
      for (unsigned loop : reductionLoops)
        position[loop] = e.index(0);

      Exprs state;
      for (auto [output, fill] : llvm::zip(op.getDpsInitsMutable(), fills))
        state.push_back(fill ? e(fill) : read(output));
      state = reduce(reductionLoops, state);
      for (auto [output, value] : llvm::zip(op.getDpsInitsMutable(), state))
        e.store(value, output.get(), getIndices(output));
    });
  }

private:
  /// If `output` is a new buffer that only a fill has touched, drops the fill
  /// and returns its value.
  Value takeFill(OpOperand &output) {
    if (!output.get().getDefiningOp<memref::AllocOp>())
      return {};
    linalg::FillOp fill;
    for (OpOperand &use : output.get().getUses()) {
      Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
      if (&use == &output || (user && op->isBeforeInBlock(user)))
        continue;
      if (fill || user == op || !isa_and_present<linalg::FillOp>(user))
        return {};
      fill = cast<linalg::FillOp>(user);
    }
    if (!fill || fill.value().getType() != getElementTypeOrSelf(output.get()))
      return {};
    Value value = fill.value();
    fill.erase();
    return value;
  }

  Exprs getIndices(OpOperand &operand) {
    return e.wrap(*affine::expandAffineMap(e, e.getLoc(),
                                           op.getMatchingIndexingMap(&operand),
                                           e.unwrap(position)));
  }

  Expr read(OpOperand &operand) {
    return op.isScalar(&operand) ? e(operand.get())
                                 : e.load(operand.get(), getIndices(operand));
  }

  Exprs reduce(ArrayRef<unsigned> loops, ArrayRef<Expr> state) {
    if (loops.empty())
      return emitBody(state);
    return e.loop(0, sizes[loops.front()], 1, state,
                  [&](Expr index, ArrayRef<Expr> partial) {
                    position[loops.front()] = index;
                    return reduce(loops.drop_front(), partial);
                  });
  }

  Exprs emitBody(ArrayRef<Expr> state) {
    IRMapping mapping;
    for (OpOperand *input : op.getDpsInputOperands())
      mapping.map(op.getMatchingBlockArgument(input), Value(read(*input)));
    mapping.map(op.getRegionOutputArgs(), e.unwrap(state));
    for (Operation &nested : op.getBlock()->without_terminator()) {
      if (auto index = dyn_cast<linalg::IndexOp>(nested))
        mapping.map(index.getResult(), Value(position[index.getDim()]));
      else
        e.clone(nested, mapping);
    }
    return llvm::map_to_vector<4>(
        op.getBlock()->getTerminator()->getOperands(),
        [&](Value value) { return e(mapping.lookupOrDefault(value)); });
  }

  linalg::LinalgOp op;
  Emitter e;
  ArrayRef<unsigned> parallelLoops;
  SmallVector<unsigned> reductionLoops;
  Exprs sizes, position;
};
} // namespace

/// The loops that index the outputs, in the first one's order. Fails if outputs
/// differ in these, or if an iteration could depend on another's element.
static FailureOr<SmallVector<unsigned>> getParallelLoops(linalg::LinalgOp op) {
  SmallVector<unsigned> declared, loops;
  op.getParallelDims(declared);
  for (OpOperand &output : llvm::reverse(op.getDpsInitsMutable())) {
    AffineMap map = op.getMatchingIndexingMap(&output);
    if (!map.isProjectedPermutation())
      return failure();
    loops =
        llvm::map_to_vector(llvm::seq(map.getNumResults()),
                            [&](unsigned i) { return map.getDimPosition(i); });
    if (!std::is_permutation(loops.begin(), loops.end(), declared.begin(),
                             declared.end()))
      return failure();
  }
  return loops;
}

static void replaceCopy(memref::CopyOp copy) {
  Emitter e(copy);
  if (copy.getSource() != copy.getTarget())
    e.parallel(e.dims(copy.getSource()), [&](ArrayRef<Expr> at) {
      e.store(e.load(copy.getSource(), at), copy.getTarget(), at);
    });
  copy.erase();
}

static LogicalResult verifyNoAllocation(linalg::LinalgOp op) {
  auto isOnBuffers = [&](Operation *nested) {
    return nested != op && isa<linalg::LinalgOp, memref::AllocOp>(nested);
  };
  if (llvm::any_of(collect<Operation *>(op), isOnBuffers))
    return op.emitOpError("cannot be compiled: its body creates tensors");
  return success();
}

namespace {
struct LinalgToParallel
    : tok::impl::LinalgToParallelPassBase<LinalgToParallel> {
  void runOnOperation() override {
    SmallVector<linalg::LinalgOp> ops =
        collect<linalg::LinalgOp>(getOperation());
    for (linalg::LinalgOp op : ops)
      if (failed(verifyNoAllocation(op)))
        return signalPassFailure();
    // Fills go last, since their readers may take them over.
    llvm::erase_if(ops, llvm::IsaPred<linalg::FillOp>);
    llvm::for_each(ops, [&](linalg::LinalgOp op) { lower(op); });
    for (auto fill : collect<linalg::FillOp>(getOperation()))
      lower(fill);
    llvm::for_each(collect<memref::CopyOp>(getOperation()), replaceCopy);
  }

  void lower(linalg::LinalgOp op) {
    if (!op.hasPureBufferSemantics()) {
      op.emitOpError("must be bufferized first");
      return signalPassFailure();
    }
    IRRewriter rewriter(op);
    FailureOr<SmallVector<unsigned>> loops = getParallelLoops(op);
    if (succeeded(loops))
      NestBuilder(op, *loops).build();
    else if (failed(linalg::linalgOpToLoops(rewriter, op)))
      return signalPassFailure();
    op.erase();
  }
};
} // namespace
