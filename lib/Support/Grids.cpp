//===- Grids.cpp - The grids that a program can run on --------------------===//

#include "Support/Grids.h"

#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::tok;

LogicalResult tok::verifyGrid(shard::GridOp grid) {
  if (ShapedType::isDynamicShape(grid.getShape()))
    return grid.emitError("expected a grid of static shape");
  int64_t numRanks = 1;
  for (int64_t size : grid.getShape()) {
    numRanks = llvm::checkedMul(numRanks, size).value_or(0);
    if (numRanks < 1 || !llvm::isInt<32>(numRanks))
      return grid.emitError("expected a grid of 1 to 2147483647 ranks");
  }
  return success();
}
