//===- OutlineKernels.cpp - One module of named kernels -------------------===//

#include "PassDetail.h"
#include "Program.h"

#include "mlir/Dialect/GPU/Utils/GPUUtils.h"

namespace mlir::tok {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// Something like `embedding_unpad_line12`, which is what a profiler shows.
static std::string describe(gpu::LaunchOp launch) {
  constexpr size_t kMaxParts = 3;
  SetVector<StringRef> parts;
  launch.walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::ConstantLike>())
      return;
    // A source may name its locations as it likes, and PTX must not see that.
    auto named = op->getLoc()->findInstanceOf<NameLoc>();
    StringRef name = named ? named.getName().strref() : "";
    if (RegisteredOperationName::lookup(name, op->getContext()) &&
        name.consume_front("tok."))
      parts.insert(name);
  });
  std::string name =
      parts.empty()
          ? "linalg"
          : llvm::join(parts.getArrayRef().take_front(kMaxParts), "_");
  if (auto file = launch.getLoc()->findInstanceOf<FileLineColLoc>())
    name += "_line" + std::to_string(file.getLine());
  return name;
}

/// What is cheaper to know inside the kernel than to pass.
static bool isWorthSinking(Operation *op) {
  return op->hasTrait<OpTrait::ConstantLike>() || isa<memref::DimOp>(op);
}

/// The allocation, argument or constant that `buffer` is a view of, or null if
/// that is known only at run time.
static Value findOrigin(Value buffer) {
  Operation *op = buffer.getDefiningOp();
  if (auto view = dyn_cast_if_present<ViewLikeOpInterface>(op))
    return findOrigin(view.getViewSource());
  if (isa_and_present<UnrealizedConversionCastOp>(op) &&
      op->getNumOperands() == 1)
    return findOrigin(op->getOperand(0));
  bool isKnown =
      op ? isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(op)
         : isa<func::FuncOp, gpu::LaunchOp>(
               buffer.getParentBlock()->getParentOp());
  return isKnown ? buffer : Value();
}

/// The origins of all that `launch` may write.
static DenseSet<Value> findWritten(gpu::LaunchOp launch) {
  DenseSet<Value> written;
  launch.getBody().walk([&](Operation *op) {
    if (op->getNumRegions() > 0 || (isa<MemoryEffectOpInterface>(op) &&
                                    !hasEffect<MemoryEffects::Write>(op)))
      return;
    for (Value operand : op->getOperands())
      if (isa<MemRefType>(operand.getType()))
        written.insert(findOrigin(operand));
  });
  return written;
}

static void markReadOnlyBuffers(gpu::LaunchOp launch, gpu::GPUFuncOp kernel,
                                ValueRange operands) {
  DenseSet<Value> written = findWritten(launch);
  if (written.contains(Value()))
    return;
  for (auto [i, operand] : llvm::enumerate(operands))
    if (Value origin = findOrigin(operand);
        isa<MemRefType>(operand.getType()) && origin &&
        !written.contains(origin))
      kernel.setArgAttr(i, LLVM::LLVMDialect::getReadonlyAttrName(),
                        UnitAttr::get(launch.getContext()));
}

static LogicalResult verifyCanOutline(ModuleOp module,
                                      ArrayRef<gpu::LaunchOp> launches) {
  if (module.lookupSymbol(kKernelModuleName))
    return emitError(launches.front()->getLoc(),
                     "this launch comes after the kernels were outlined");
  for (gpu::LaunchOp launch : launches)
    if (auto calls = collect<CallOpInterface>(launch); !calls.empty())
      return calls.front().emitOpError("needs --tok-inline-calls first");
  return success();
}

namespace {
struct OutlineKernels : tok::impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<gpu::LaunchOp> launches = collectOwn<gpu::LaunchOp>(module);
    if (launches.empty())
      return;
    if (failed(verifyCanOutline(module, launches)))
      return signalPassFailure();
    auto builder = OpBuilder::atBlockEnd(module.getBody());
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    auto kernels =
        gpu::GPUModuleOp::create(builder, module.getLoc(), kKernelModuleName);

    llvm::StringMap<unsigned> uses;
    for (gpu::LaunchOp launch : launches) {
      std::string name = describe(launch);
      if (unsigned earlier = uses[name]++)
        name += "_" + std::to_string(earlier + 1);
      if (failed(sinkOperationsIntoLaunchOp(launch, isWorthSinking)))
        return signalPassFailure();
      SmallVector<Value> operands;
      gpu::GPUFuncOp kernel = outlineKernelFunc(launch, name, operands);
      kernels.getBody()->push_back(kernel);
      markReadOnlyBuffers(launch, kernel, operands);

      builder.setInsertionPoint(launch);
      gpu::LaunchFuncOp::create(
          builder, launch.getLoc(), kernel, launch.getGridSizeOperandValues(),
          launch.getBlockSizeOperandValues(), Value(), operands);
      launch.erase();
    }
  }
};
} // namespace
