//===- Dialect.cpp - The tok dialect in a host's MLIR ---------------------===//

#include "tokir-c/Dialect.h"

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Pipelines/Registration.h"

#include "mlir/CAPI/Registration.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"

#include <mutex>

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Tok, tok, mlir::tok::TokDialect)

void tokirRegisterAllDialects(MlirDialectRegistry registry) {
  mlir::registerAllDialects(*unwrap(registry));
  mlir::registerAllExtensions(*unwrap(registry));
  mlir::tok::registerDialects(*unwrap(registry));
}

void tokirRegisterAllPasses() {
  static std::once_flag once;
  std::call_once(once, mlir::tok::registerPassesAndPipelines);
}
