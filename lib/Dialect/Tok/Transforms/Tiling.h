//===- Tiling.h - TilingInterface for the row-wise ops ----------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_TRANSFORMS_TILING_H
#define TOKIR_LIB_DIALECT_TOK_TRANSFORMS_TILING_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::tok {

void registerTilingModels(DialectRegistry &registry);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_TRANSFORMS_TILING_H
