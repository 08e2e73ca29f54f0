//===- NegativeStrides.h - Reversed slices in LLVM code ---------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_NEGATIVESTRIDES_H
#define TOKIR_LIB_CODEGEN_NEGATIVESTRIDES_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::tok {

/// Upstream's LLVM code for an access promises that no stride is negative,
/// which is false for a reversed slice. This takes the promise back.
inline void allowNegativeStrides(Operation *root) {
  root->walk([](Operation *op) {
    if (auto address = dyn_cast<LLVM::GEPOp>(op))
      address.setNoWrapFlags(address.getNoWrapFlags() &
                             ~LLVM::GEPNoWrapFlags::nuw);
    else if (auto term = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op))
      term.setOverflowFlags(term.getOverflowFlags() &
                            ~LLVM::IntegerOverflowFlags::nuw);
  });
}

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_NEGATIVESTRIDES_H
