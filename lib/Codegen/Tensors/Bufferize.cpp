//===- Bufferize.cpp - From tensors to buffers ----------------------------===//

#include "PassDetail.h"
#include "Program.h"
#include "Tensors/Rewrites.h"
#include "tokir-c/ProgramABI.h"

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"

namespace mlir::tok {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;
using namespace mlir::bufferization;

/// Replaces our attributes, which need tensors, with bufferization's.
static void protectArguments(func::FuncOp function) {
  Builder b(function);
  for (BlockArgument argument : function.getArguments()) {
    unsigned index = argument.getArgNumber();
    auto isDonated = function.getArgAttr(index, TokDialect::kDonateAttrName);
    function.setArgAttrs(index, b.getDictionaryAttr({}));
    if (isa<TensorType>(argument.getType()))
      function.setArgAttr(index, BufferizationDialect::kWritableAttrName,
                          b.getBoolAttr(isDonated != nullptr));
  }
  function.removeResAttrsAttr();
  function->removeAttr(TokDialect::kPartitionedAttrName);
}

/// Upstream accepts an output shape that disagrees with the type, on what is
/// static or on a size, but cannot lower it.
static void alignOutputShape(tensor::ExpandShapeOp expand) {
  Emitter e(expand);
  ArrayRef<int64_t> shape = expand.getType().getShape();
  SmallVector<OpFoldResult> sizes =
      getMixedValues(expand.getStaticOutputShape(), expand.getOutputShape(), e);
  SmallVector<Value> dynamicSizes;
  for (auto [size, given] : llvm::zip_equal(shape, sizes))
    if (ShapedType::isDynamic(size))
      dynamicSizes.push_back(e(given));
  expand.setStaticOutputShape(shape);
  expand.getOutputShapeMutable().assign(dynamicSizes);
}

/// Upstream takes `strided<[?, 1]>` for a packed layout and merely casts it,
/// although the rows of such a view may lie further apart than they are long.
static void packView(memref::CastOp cast) {
  auto from = dyn_cast<MemRefType>(cast.getSource().getType());
  auto to = dyn_cast<MemRefType>(cast.getType());
  if (!from || !to || from.getLayout().isIdentity() ||
      !to.getLayout().isIdentity() || from.getRank() < 2 ||
      from.areTrailingDimsContiguous(from.getRank()))
    return;
  Emitter e(cast);
  Value packed = e.allocate(e.dims(cast.getSource()), to.getElementType());
  memref::CopyOp::create(e, cast.getSource(), packed);
  cast.getSourceMutable().set(packed);
}

namespace {
struct Bufferize : tok::impl::BufferizePassBase<Bufferize> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto function : module.getOps<func::FuncOp>())
      protectArguments(function);
    for (auto grid : llvm::make_early_inc_range(module.getOps<shard::GridOp>()))
      if (SymbolTable::symbolKnownUseEmpty(grid, module))
        grid.erase();
    // Folding may have found more sizes of 0.
    dropEmptyOps(module);
    for (auto expand : collect<tensor::ExpandShapeOp>(module))
      alignOutputShape(expand);
    // A user's own parallel loops run in order, like the rest of the host code.
    IRRewriter rewriter(&getContext());
    for (auto loop : collectBackwards<scf::ParallelOp>(module)) {
      if (loop->hasAttr(kTasksAttrName))
        continue;
      rewriter.setInsertionPoint(loop);
      if (failed(scf::parallelForToNestedFors(rewriter, loop))) {
        loop.emitOpError("cannot be compiled: use linalg or scf.for");
        return signalPassFailure();
      }
    }

    OneShotBufferizationOptions options;
    options.bufferizeFunctionBoundaries = true;
    options.setFunctionBoundaryTypeConversion(
        LayoutMapOption::IdentityLayoutMap);
    options.allowReturnAllocsFromLoops = true;
    options.bufferAlignment = TOKIR_TENSOR_ALIGNMENT;
    BufferizationState state;
    if (failed(runOneShotModuleBufferize(module, options, state)))
      return signalPassFailure();
    for (auto cast : collect<memref::CastOp>(module))
      packView(cast);
    for (auto function : module.getOps<func::FuncOp>())
      function.removeArgAttrsAttr();
  }
};
} // namespace
