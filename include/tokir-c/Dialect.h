//===- Dialect.h - The tok dialect in a host's MLIR ---------------*- C -*-===//
//
// For hosts that use MLIR's own C API. The functions are in libTokir.so.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_C_DIALECT_H
#define TOKIR_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The dialect alone, which is enough to build, parse and print its ops.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Tok, tok);

/// Adds all that our passes need: the dialect, the sharding rules, and
/// upstream's dialects and extensions.
MLIR_CAPI_EXPORTED void tokirRegisterAllDialects(MlirDialectRegistry registry);

/// Makes our passes and pipelines known to `mlirParsePassPipeline`. Later calls
/// do nothing.
MLIR_CAPI_EXPORTED void tokirRegisterAllPasses(void);

#ifdef __cplusplus
}
#endif

#endif // TOKIR_C_DIALECT_H
