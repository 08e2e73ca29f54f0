//===- PadAmounts.cpp - A tensor.pad that cannot be printed ---------------===//
//
// Upstream parses an amount of -2^63 as the mark of a dynamic amount, with no
// operand. Its verifier accepts that, and whatever reads the amounts crashes.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

static LogicalResult verifyAmounts(tensor::PadOp pad) {
  auto agree = [](ArrayRef<int64_t> amounts, ValueRange operands) {
    return llvm::count_if(amounts, ShapedType::isDynamic) ==
           static_cast<int64_t>(operands.size());
  };
  if (agree(pad.getStaticLow(), pad.getLow()) &&
      agree(pad.getStaticHigh(), pad.getHigh()))
    return success();
  // Not emitOpError, which would print the op.
  return emitError(
      pad.getLoc(),
      "'tensor.pad' op expects one operand for each dynamic amount");
}

LogicalResult tok::verifyPadAmounts(Operation *root) {
  auto verify = [](tensor::PadOp pad) -> WalkResult {
    return verifyAmounts(pad);
  };
  return failure(root->walk(verify).wasInterrupted());
}

namespace {
/// This interface is the only way to add to another dialect's verifier.
struct PadCheck
    : SymbolUserOpInterface::ExternalModel<PadCheck, tensor::PadOp> {
  LogicalResult verifySymbolUses(Operation *op, SymbolTableCollection &) const {
    return verifyAmounts(cast<tensor::PadOp>(op));
  }
};
} // namespace

void tok::registerPadAmountsVerifier(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    tensor::PadOp::attachInterface<PadCheck>(*context);
  });
}
