//===- NegativeStrides.cpp - Reversed slices in LLVM code -----------------===//
//
// Upstream's LLVM code for an access promises that no stride is negative, which
// is false for a reversed slice.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

void tok::allowNegativeStrides(Operation *root) {
  root->walk([](Operation *op) {
    if (auto address = dyn_cast<LLVM::GEPOp>(op))
      address.setNoWrapFlags(address.getNoWrapFlags() &
                             ~LLVM::GEPNoWrapFlags::nuw);
    else if (auto term = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op))
      term.setOverflowFlags(term.getOverflowFlags() &
                            ~LLVM::IntegerOverflowFlags::nuw);
  });
}
