//===- Transpose.cpp - A square of CPU vectors, transposed ----------------===//

#include "Schedules/Transpose.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::tok;

Exprs tok::transpose(Emitter &e, Exprs rows) {
  int64_t width = rows.size();
  // Swaps the two blocks off the diagonal of each square of 2 * span.
  for (int64_t span = width / 2; span > 0; span /= 2)
    for (int64_t top : llvm::seq(width)) {
      if (top & span)
        continue;
      Value upper = rows[top], lower = rows[top + span];
      for (int64_t half : {int64_t{0}, span}) {
        auto mask = llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
          return (lane & ~span) + half + (lane & span ? width : 0);
        });
        rows[top + half] = e.emit<vector::ShuffleOp>(upper, lower, mask);
      }
    }
  return rows;
}
