//===- tokir-lsp-server.cpp - mlir-lsp-server with the tok dialect --------===//

#include "Codegen/Workarounds/Workarounds.h"
#include "tokir/Pipelines/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "llvm/Support/LogicalResult.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::tok::registerDialects(registry);
  mlir::tok::registerPadAmountsVerifier(registry);
  return llvm::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
