//===- SerializeKernels.cpp - PTX, and a cubin ----------------------------===//

#include "PassDetail.h"
#include "System/Subprocess.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/ScopedPrinter.h"

namespace mlir::tok {
#define GEN_PASS_DEF_SERIALIZEKERNELSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

std::string tok::findCudaRoot(StringRef requested) {
  if (!requested.empty())
    return requested.str();
  if (const char *named = std::getenv("TOKIR_CUDA_ROOT"); named && *named)
    return named;
  return llvm::sys::fs::is_directory(TOKIR_CUDA_ROOT) ? TOKIR_CUDA_ROOT : "";
}

/// Upstream leaves a call of a function that it did not find in the PTX.
static LogicalResult verifyLinked(gpu::GPUModuleOp kernels, StringRef ptx) {
  if (!ptx.contains(".extern .func"))
    return success();
  SmallVector<LLVM::CallOp> calls = collect<LLVM::CallOp>(kernels);
  Location loc = calls.empty() ? kernels.getLoc() : calls.front().getLoc();
  return emitError(loc, "this needs CUDA's libdevice, which was not found: "
                        "name the folder with nvvm/libdevice as the CUDA root");
}

/// LLVM links a call to a function of another type without a word.
static LogicalResult verifyCallTypes(gpu::GPUModuleOp kernels,
                                     llvm::Module &linked) {
  for (LLVM::CallOp call : collect<LLVM::CallOp>(kernels)) {
    llvm::Function *callee = linked.getFunction(call.getCallee().value_or(""));
    if (!callee)
      continue;
    for (llvm::User *user : callee->users()) {
      auto *site = dyn_cast<llvm::CallBase>(user);
      if (site && site->getFunctionType() != callee->getFunctionType())
        return emitError(call.getLoc(), "this calls libdevice's ")
               << callee->getName() << " as "
               << llvm::to_string(*site->getFunctionType()) << ", but it is "
               << llvm::to_string(*callee->getFunctionType());
    }
  }
  return success();
}

namespace {
struct SerializeKernels
    : tok::impl::SerializeKernelsPassBase<SerializeKernels> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registerBuiltinDialectTranslation(registry);
    registerGPUDialectTranslation(registry);
    registerLLVMDialectTranslation(registry);
    registerNVVMDialectTranslation(registry);
  }

  void runOnOperation() override {
    for (auto kernels : collect<gpu::GPUModuleOp>(getOperation()))
      if (failed(serialize(kernels)))
        return signalPassFailure();
  }

  LogicalResult serialize(gpu::GPUModuleOp kernels) {
    ArrayAttr targets = kernels.getTargetsAttr();
    auto target =
        targets ? dyn_cast<NVVM::NVVMTargetAttr>(targets[0]) : nullptr;
    if (!target)
      return kernels.emitOpError("needs --tok-kernels-to-nvvm first");
    std::string root = findCudaRoot(cudaRoot);
    if (!root.empty() && !llvm::sys::fs::is_directory(root))
      return emitError(kernels.getLoc())
             << "the CUDA root '" << root << "' is not a folder";
    LogicalResult calls = success();
    auto afterLinking = [&](llvm::Module &linked) {
      calls = verifyCallTypes(kernels, linked);
    };
    std::optional<SmallVector<char, 0>> text =
        cast<gpu::TargetAttrInterface>(target).serializeToObject(
            kernels, gpu::TargetOptions(root, {}, {}, {},
                                        gpu::CompilationTarget::Assembly, {},
                                        {}, afterLinking));
    if (failed(calls))
      return failure();
    if (!text)
      return emitError(kernels.getLoc(), "cannot compile the kernels to PTX");
    StringRef ptx = StringRef(text->data(), text->size()).rtrim('\0');
    if (failed(verifyLinked(kernels, ptx)))
      return failure();

    OpBuilder b(kernels);
    SmallVector<Attribute> objects;
    auto add = [&](gpu::CompilationTarget format, StringRef bytes) {
      objects.push_back(b.getAttr<gpu::ObjectAttr>(
          target, format, b.getStringAttr(bytes), nullptr, nullptr));
    };
    add(gpu::CompilationTarget::Assembly, ptx);
    if (cubin) {
      llvm::Expected<std::string> binary =
          assemble(ptx, target.getChip(), root);
      if (!binary)
        return emitError(kernels.getLoc(), llvm::toString(binary.takeError()));
      add(gpu::CompilationTarget::Binary, *binary);
    }
    gpu::BinaryOp::create(b, kernels.getLoc(), kernels.getName(), nullptr,
                          objects);
    kernels.erase();
    return success();
  }

  /// Upstream can run ptxas too, but would first compile the kernels again.
  static llvm::Expected<std::string> assemble(StringRef ptx, StringRef chip,
                                              StringRef root) {
    return runFilter(root.empty() ? "ptxas" : (root + "/bin/ptxas").str(), ptx,
                     "ptx", {"-arch", chip, "-O3"});
  }
};
} // namespace
