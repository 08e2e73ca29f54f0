//===- Bufferize.cpp - From tensors to buffers ----------------------------===//

#include "PassDetail.h"
#include "Program.h"
#include "Tensors/CutUpdateChains.h"
#include "Tensors/Rewrites.h"
#include "Workarounds/Workarounds.h"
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

namespace {
struct Bufferize : tok::impl::BufferizePassBase<Bufferize> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(verifyLowerable(module)))
      return signalPassFailure();
    for (auto function : module.getOps<func::FuncOp>())
      protectArguments(function);
    for (auto grid : llvm::make_early_inc_range(module.getOps<shard::GridOp>()))
      if (SymbolTable::symbolKnownUseEmpty(grid, module))
        grid.erase();
    // Folding may have found more sizes of 0.
    dropEmptyOps(module);
    alignOutputShapes(module);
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
    cutUpdateChains(module, options);
    BufferizationState state;
    if (failed(runOneShotModuleBufferize(module, options, state)))
      return signalPassFailure();
    packViews(module);
    for (auto function : module.getOps<func::FuncOp>())
      function.removeArgAttrsAttr();
  }
};
} // namespace
