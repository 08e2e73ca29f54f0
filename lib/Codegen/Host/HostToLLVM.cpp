//===- HostToLLVM.cpp - Host code in the LLVM dialect ---------------------===//

#include "Host/HostLowering.h"
#include "PassDetail.h"
#include "Program.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tok {
#define GEN_PASS_DEF_HOSTTOLLVMPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static LogicalResult convert(ModuleOp module, LLVMTypeConverter &converter) {
  MLIRContext *context = module.getContext();
  lowerExpansions(module);
  loadBoolsAsBytes(module);
  // These patterns fold as they build, which the conversion would not notice.
  RewritePatternSet expansions(context);
  memref::populateExpandStridedMetadataPatterns(expansions);
  if (failed(applyPatternsGreedily(module, std::move(expansions))))
    return failure();

  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLibmConversionPatterns(patterns, /*benefit=*/0);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);

  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp, gpu::BinaryOp, gpu::GPUModuleOp>();
  target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
  if (failed(applyFullConversion(module, target, std::move(patterns))))
    return failure();
  reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(module));
  allowNegativeStrides(module);
  return success();
}

/// Weights in a mapped file may lie at any address. This costs nothing where
/// they are aligned, and LLVM finds the alignment of the stack again.
static void allowUnalignedLoads(ModuleOp module) {
  module.walk([](LLVM::LoadOp load) { load.setAlignment(1); });
  module.walk([](LLVM::MaskedLoadOp load) { load.setAlignment(1); });
}

/// Hands the range of tasks that `call` runs to the runtime's threads.
static void dispatchTasks(LLVM::CallOp call, LLVM::LLVMFuncOp task,
                          RuntimeCalls &runtime) {
  Emitter e(call);
  Type pointer = getPointerType(e.getContext()), i64 = e.getI64Type();
  ValueRange captures = call.getArgOperands().drop_front(2);
  auto closureType = LLVM::LLVMStructType::getLiteral(
      e.getContext(), llvm::to_vector(captures.getTypes()));
  auto getField = [&](Value closure, int32_t index) -> Value {
    return LLVM::GEPOp::create(e, pointer, closureType, closure,
                               ArrayRef<LLVM::GEPArg>{0, index});
  };

  e.setInsertionPointAfter(task);
  auto thunk = LLVM::LLVMFuncOp::create(
      e, (task.getName() + ".thunk").str(),
      LLVM::LLVMFunctionType::get(e.getType<LLVM::LLVMVoidType>(),
                                  {i64, i64, pointer}),
      LLVM::Linkage::Internal);
  Block *body = thunk.addEntryBlock(e);
  e.setInsertionPointToStart(body);
  SmallVector<Value> arguments(body->getArguments().take_front(2));
  for (auto [index, capture] : llvm::enumerate(captures))
    arguments.push_back(LLVM::LoadOp::create(
        e, capture.getType(), getField(body->getArgument(2), index)));
  LLVM::CallOp::create(e, task, arguments);
  LLVM::ReturnOp::create(e, ValueRange());

  e.setInsertionPoint(call);
  Expr closure = stackSlot(e, closureType);
  for (auto [index, capture] : llvm::enumerate(captures))
    LLVM::StoreOp::create(e, capture, getField(closure, index));
  runtime.call(
      e, "tokirRtParallelFor",
      {e.emit<LLVM::AddressOfOp>(thunk), closure, e(call.getArgOperands()[1])});
  call.erase();
  task->removeAttr(kTasksAttrName);
}

/// Whether the code after a call of `callee` may rely on what it did.
static bool mustSucceed(StringRef callee) {
  return callee.starts_with("tokirRt") &&
         !llvm::is_contained({"tokirRtFree", "tokirRtGetBadDataRecord",
                              "tokirRtGetRank", "tokirRtLaunch",
                              "tokirRtLaunchEarly", "tokirRtSetResult"},
                             callee);
}

static LogicalResult returnIfFailed(LLVM::CallOp call, RuntimeCalls &runtime) {
  auto function = call->getParentOfType<LLVM::LLVMFuncOp>();
  if (!function.getResultTypes().empty())
    return emitError(
        function.getLoc(),
        "a function that may fail needs --tok-declare-entries first");
  Block *block = call->getBlock();
  Block *rest = block->splitBlock(call->getNextNode());
  Emitter e(call);
  Block *exit = e.createBlock(rest);
  LLVM::ReturnOp::create(e, ValueRange());

  e.setInsertionPointToEnd(block);
  Value status = runtime.call(e, "tokirRtHasFailed", {}, e.getI64Type());
  Value hasFailed =
      LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::ne, status,
                           LLVM::ConstantOp::create(e, e.getI64Type(), 0));
  LLVM::CondBrOp::create(e, hasFailed, exit, rest);
  return success();
}

namespace {
struct HostToLLVM : tok::impl::HostToLLVMPassBase<HostToLLVM> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(verifyBufferized(module)))
      return signalPassFailure();
    LLVMTypeConverter converter(&getContext());
    moveBF16AsBits(converter);
    {
      RuntimeCalls runtime(module);
      bindToRuntime(module, runtime, converter, onGPU);
    }
    if (failed(convert(module, converter)))
      return signalPassFailure();
    if (!onGPU)
      allowUnalignedLoads(module);

    RuntimeCalls runtime(module);
    SymbolTable symbols(module);
    for (auto function : llvm::to_vector(module.getOps<LLVM::LLVMFuncOp>())) {
      if (function.isExternal())
        continue;
      function.setLinkage(LLVM::Linkage::Internal);
      // Backwards, so that each split moves few ops.
      for (auto call : collectBackwards<LLVM::CallOp>(function)) {
        auto callee =
            symbols.lookup<LLVM::LLVMFuncOp>(call.getCallee().value_or(""));
        if (callee && callee->hasAttr(kTasksAttrName))
          dispatchTasks(call, callee, runtime);
        else if (callee && mustSucceed(callee.getName()) &&
                 failed(returnIfFailed(call, runtime)))
          return signalPassFailure();
      }
    }
  }
};
} // namespace
