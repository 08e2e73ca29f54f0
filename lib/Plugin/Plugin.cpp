//===- Plugin.cpp - The dialect and the passes, for the stock mlir-opt ----===//

#include "tokir-c/Dialect.h"
#include "tokir/Pipelines/Registration.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tokir", TOKIR_VERSION,
          [](DialectRegistry *registry) {
            tok::registerDialects(*registry);
            tokirRegisterAllPasses();
          }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "tokir", TOKIR_VERSION,
          tokirRegisterAllPasses};
}
