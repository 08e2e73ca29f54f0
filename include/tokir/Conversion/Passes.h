//===- Passes.h - Conversions out of the tok dialect ------------*- C++ -*-===//

#ifndef TOKIR_CONVERSION_PASSES_H
#define TOKIR_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::tok {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tokir/Conversion/Passes.h.inc"

} // namespace mlir::tok

#endif // TOKIR_CONVERSION_PASSES_H
