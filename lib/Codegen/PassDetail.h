//===- PassDetail.h - The dialects that every step depends on ---*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_PASSDETAIL_H
#define TOKIR_LIB_CODEGEN_PASSDETAIL_H

#include "tokir/Codegen/Passes.h"
#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tok {

/// The ops of type `OpT` under `root`, outermost first, as a list that stays
/// valid while each is replaced.
template <typename OpT>
SmallVector<OpT> collect(Operation *root) {
  SmallVector<OpT> ops;
  root->walk<WalkOrder::PreOrder>([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The same from last to first, and so innermost first.
template <typename OpT>
SmallVector<OpT> collectBackwards(Operation *root) {
  SmallVector<OpT> ops = collect<OpT>(root);
  std::reverse(ops.begin(), ops.end());
  return ops;
}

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

#endif // TOKIR_LIB_CODEGEN_PASSDETAIL_H
