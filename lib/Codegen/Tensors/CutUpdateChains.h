//===- CutUpdateChains.h - Long chains of updates ---------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_TENSORS_CUTUPDATECHAINS_H
#define TOKIR_LIB_CODEGEN_TENSORS_CUTUPDATECHAINS_H

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"

namespace mlir::tok {

/// Makes long chains of in-place updates quick to bufferize. It must come just
/// before bufferization, since folding would undo it.
void cutUpdateChains(Operation *root,
                     const bufferization::BufferizationOptions &options);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_TENSORS_CUTUPDATECHAINS_H
