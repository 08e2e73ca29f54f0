//===- Registration.cpp - Making tokir known to MLIR ----------------------===//

#include "tokir/Pipelines/Registration.h"

#include "Codegen/Host/Exchange.h"
#include "Dialect/Tok/Transforms/Tiling.h"
#include "tokir/Conversion/Passes.h"
#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Dialect/Tok/Transforms/Passes.h"
#include "tokir/Pipelines/Pipelines.h"
#include "tokir/Sharding/Passes.h"

using namespace mlir;

void tok::registerDialects(DialectRegistry &registry) {
  registry.insert<TokDialect, rt::TokRuntimeDialect>();
  registerShardingRules(registry);
  registerTilingModels(registry);
}

void tok::registerPassesAndPipelines() {
  registerCodegenPasses();
  registerConversionPasses();
  registerShardingPasses();
  registerTransformPasses();
  PassPipelineRegistration<LowerToCPUOptions>(
      "tok-lower-to-cpu", "Compile a source program for the CPU",
      buildLowerToCPUPipeline);
  PassPipelineRegistration<LowerToGPUOptions>(
      "tok-lower-to-gpu", "Compile a source program to the gpu dialect",
      buildLowerToGPUPipeline);
  PassPipelineRegistration<LowerToNVVMOptions>(
      "tok-lower-to-nvvm", "Compile a source program for an NVIDIA GPU",
      buildLowerToNVVMPipeline);
}
