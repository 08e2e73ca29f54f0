//===- Passes.h - Passes that rewrite tok ops -------------------*- C++ -*-===//

#ifndef TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_H
#define TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::tok {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tokir/Dialect/Tok/Transforms/Passes.h.inc"

} // namespace mlir::tok

#endif // TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_H
