//===- KernelsToNVVM.cpp - Kernels for one chip ---------------------------===//

#include "GPU/CheapMath.h"
#include "GPU/Kernel.h"
#include "PassDetail.h"
#include "Program.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::tok {
#define GEN_PASS_DEF_KERNELSTONVVMPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// Each chip with the first PTX that knows it, which the most drivers accept,
/// but at least 8.3: before that, a load that LLVM widens looks like an
/// overrun.
static constexpr std::pair<StringLiteral, StringLiteral> kChips[] = {
    {"sm_80", "+ptx83"},  {"sm_86", "+ptx83"}, {"sm_87", "+ptx83"},
    {"sm_89", "+ptx83"},  {"sm_90", "+ptx83"}, {"sm_100", "+ptx86"},
    {"sm_103", "+ptx88"}, {"sm_120", "+ptx87"}};

/// Without it, LLVM takes an i64 for aligned to 4 bytes, and loads it in
/// halves.
static constexpr StringLiteral kDataLayout =
    "e-p6:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64";

/// Lets the next kernel be launched at once, and waits for the previous one.
static void overlapLaunches(gpu::GPUModuleOp kernels) {
  for (auto kernel : kernels.getOps<gpu::GPUFuncOp>()) {
    Emitter e(&kernel.front().front());
    for (auto action : {NVVM::GridDepActionKind::launch_dependents,
                        NVVM::GridDepActionKind::wait})
      NVVM::GriddepcontrolOp::create(e, action);
  }
}

/// LLVM then loads through the read-only cache, and may move the loads past
/// stores. Upstream drops `noalias` from a buffer, so it is added to pointers.
static void markReadOnlyPointers(gpu::GPUModuleOp kernels) {
  for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
    for (unsigned i : llvm::seq(kernel.getNumArguments()))
      if (Attribute unit =
              kernel.getArgAttr(i, LLVM::LLVMDialect::getReadonlyAttrName()))
        kernel.setArgAttr(i, LLVM::LLVMDialect::getNoAliasAttrName(), unit);
}

/// Otherwise ptxas may spill registers, to fit two blocks on a multiprocessor.
static void letLargeBlocksRunAlone(gpu::GPUModuleOp kernels) {
  for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>()) {
    auto threads = kernel->getAttrOfType<DenseI32ArrayAttr>(
        NVVM::NVVMDialect::getMaxntidAttrName());
    if (threads && threads[0] > kMaxBlockSize / 2)
      kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                      Builder(kernel).getI32IntegerAttr(1));
  }
}

static OpPassManager buildConversion() {
  OpPassManager manager(gpu::GPUModuleOp::getOperationName());
  ConvertGpuOpsToNVVMOpsOptions options;
  options.hasRedux = true;
  manager.addPass(createSCFToControlFlowPass());
  manager.addPass(createConvertGpuOpsToNVVMOps(options));
  // For what libdevice has no function, such as counting bits.
  manager.addPass(createConvertMathToLLVMPass());
  manager.addPass(createReconcileUnrealizedCastsPass());
  return manager;
}

static LogicalResult verifyConverted(gpu::GPUModuleOp kernels) {
  for (Operation *op : collect<Operation *>(kernels))
    if (op != kernels && !isa<UnrealizedConversionCastOp>(op) &&
        !isa<LLVM::LLVMDialect, NVVM::NVVMDialect>(op->getDialect()))
      return op->emitOpError("cannot be compiled for a GPU with the types ")
             << op->getOperandTypes();
  return success();
}

namespace {
struct KernelsToNVVM : tok::impl::KernelsToNVVMPassBase<KernelsToNVVM> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    buildConversion().getDependentDialects(registry);
  }

  void runOnOperation() override {
    const auto *known = llvm::find_if(
        kChips, [&](const auto &entry) { return entry.first == chip; });
    if (known == std::end(kChips)) {
      emitError(getOperation().getLoc())
          << "unknown chip '" << chip << "': expected one of "
          << llvm::join(llvm::make_first_range(kChips), ", ");
      return signalPassFailure();
    }
    Builder b(&getContext());
    if (dependentLaunch && StringRef(chip).starts_with("sm_8")) {
      emitError(getOperation().getLoc())
          << "a dependent launch needs sm_90 or later, but the chip is "
          << chip;
      return signalPassFailure();
    }
    if (dependentLaunch)
      getOperation()->setAttr(kDependentLaunchAttrName, b.getUnitAttr());
    auto target =
        NVVM::NVVMTargetAttr::get(&getContext(), /*optLevel=*/3,
                                  "nvptx64-nvidia-cuda", chip, known->second);
    OpPassManager conversion = buildConversion();
    for (auto kernels : getOperation().getOps<gpu::GPUModuleOp>()) {
      loadBoolsAsBytes(kernels);
      useCheapMath(kernels);
      if (dependentLaunch)
        overlapLaunches(kernels);
      kernels.setTargetsAttr(b.getArrayAttr(target));
      if (failed(runPipeline(conversion, kernels)) ||
          failed(verifyConverted(kernels)))
        return signalPassFailure();
      allowNegativeStrides(kernels);
      letLargeBlocksRunAlone(kernels);
      kernels->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                       b.getStringAttr(kDataLayout));
      // Such a load might also move ahead of the wait.
      if (!dependentLaunch)
        markReadOnlyPointers(kernels);
      // Left open, LLVM assumes more alignment of shared memory than it
      // declares.
      for (auto shared : kernels.getOps<LLVM::GlobalOp>())
        shared.setAlignment(kAccessBytes);
    }
  }
};
} // namespace
