//===- HoistUnpad.h - Packs a batch before the work on it -------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_TRANSFORMS_HOISTUNPAD_H
#define TOKIR_LIB_DIALECT_TOK_TRANSFORMS_HOISTUNPAD_H

#include "tokir/Dialect/Tok/IR/Tok.h"

namespace mlir::tok {

/// Where it pays, recomputes the input of `unpad` on the packed slots alone and
/// replaces its uses. The old ops are left for the caller to remove.
void hoistUnpad(UnpadOp unpad);

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_TRANSFORMS_HOISTUNPAD_H
