//===- UpstreamChecks.cpp - What upstream's verifiers miss ----------------===//

#include "UpstreamChecks.h"

#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

LogicalResult tok::verifyCollective(Operation *op) {
  auto name = op->getAttrOfType<FlatSymbolRefAttr>("grid");
  if (!name || !isa_and_present<shard::ShardDialect>(op->getDialect()))
    return success();
  auto grid = SymbolTable::lookupNearestSymbolFrom<shard::GridOp>(op, name);
  if (grid && grid.getShapeAttr() && llvm::is_contained(grid.getShape(), 0))
    return op->emitOpError("expects a grid with at least one rank");
  for (StringRef axisName : {"concat_axis", "gather_axis", "scatter_axis",
                             "slice_axis", "split_axis"}) {
    auto axis = op->getAttrOfType<IntegerAttr>(axisName);
    auto hasAxis = [&](Type type) {
      auto shaped = dyn_cast<ShapedType>(type);
      return shaped && shaped.hasRank() &&
             axis.getValue().ult(shaped.getRank());
    };
    if (axis && !(llvm::all_of(op->getOperandTypes(), hasAxis) &&
                  llvm::all_of(op->getResultTypes(), hasAxis)))
      return op->emitOpError("expects '")
             << axisName << "' to be a dimension of its operand and result";
  }
  return success();
}

namespace {
/// The literal -2^63 parses as the mark of a dynamic amount, with no operand.
/// This interface is the only way to add to another dialect's verifier.
struct PadCheck
    : SymbolUserOpInterface::ExternalModel<PadCheck, tensor::PadOp> {
  LogicalResult verifySymbolUses(Operation *op, SymbolTableCollection &) const {
    auto agree = [](ArrayRef<int64_t> amounts, ValueRange operands) {
      return llvm::count_if(amounts, ShapedType::isDynamic) ==
             static_cast<int64_t>(operands.size());
    };
    auto pad = cast<tensor::PadOp>(op);
    if (agree(pad.getStaticLow(), pad.getLow()) &&
        agree(pad.getStaticHigh(), pad.getHigh()))
      return success();
    // Not emitOpError, which would print the op.
    return emitError(
        op->getLoc(),
        "'tensor.pad' op expects one operand for each dynamic amount");
  }
};
} // namespace

void tok::registerUpstreamChecks(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    tensor::PadOp::attachInterface<PadCheck>(*context);
  });
}
