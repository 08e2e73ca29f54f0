//===- CollectiveChecks.cpp - Collectives of a rank's program -------------===//

#include "CollectiveChecks.h"

#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"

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
