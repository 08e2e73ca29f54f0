//===- CheapMath.h - Fewer instructions than upstream takes -----*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_GPU_CHEAPMATH_H
#define TOKIR_LIB_CODEGEN_GPU_CHEAPMATH_H

#include "mlir/IR/Operation.h"

namespace mlir::tok {

/// Gives some float ops in `kernels` a form that suits NVIDIA's chips.
void useCheapMath(Operation *kernels);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_GPU_CHEAPMATH_H
