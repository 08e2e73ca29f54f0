//===- Passes.h - The steps of code generation ------------------*- C++ -*-===//

#ifndef TOKIR_CODEGEN_PASSES_H
#define TOKIR_CODEGEN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::tok {

/// How far GPU kernels are taken.
enum class KernelFormat { NVVM, PTX, Cubin };

/// `requested`, or else $TOKIR_CUDA_ROOT, or else the CUDA folder that the
/// build found, or else nothing.
std::string findCudaRoot(StringRef requested);

/// What `--tok-serialize-kernels` left in `module`; empty if it has no kernels.
StringRef getKernelCode(ModuleOp module, KernelFormat format);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tokir/Codegen/Passes.h.inc"

} // namespace mlir::tok

#endif // TOKIR_CODEGEN_PASSES_H
