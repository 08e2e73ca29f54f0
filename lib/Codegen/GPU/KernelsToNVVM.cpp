//===- KernelsToNVVM.cpp - Kernels for one chip ---------------------------===//

#include "GPU/Kernel.h"
#include "PassDetail.h"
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
    auto target =
        NVVM::NVVMTargetAttr::get(&getContext(), /*optLevel=*/3,
                                  "nvptx64-nvidia-cuda", chip, known->second);
    OpPassManager conversion = buildConversion();
    for (auto kernels : getOperation().getOps<gpu::GPUModuleOp>()) {
      loadBoolsAsBytes(kernels);
      kernels.setTargetsAttr(b.getArrayAttr(target));
      if (failed(runPipeline(conversion, kernels)) ||
          failed(verifyConverted(kernels)))
        return signalPassFailure();
      allowNegativeStrides(kernels);
      // Left open, LLVM assumes more alignment of shared memory than it
      // declares.
      for (auto shared : kernels.getOps<LLVM::GlobalOp>())
        shared.setAlignment(kAccessBytes);
    }
  }
};
} // namespace
