//===- Registration.cpp - Making tokir known to MLIR ----------------------===//

#include "tokir/Pipelines/Registration.h"

#include "tokir/Conversion/Passes.h"
#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Dialect/Tok/Transforms/Passes.h"
#include "tokir/Sharding/Passes.h"

using namespace mlir;

void tok::registerDialects(DialectRegistry &registry) {
  registry.insert<TokDialect>();
  registerShardingRules(registry);
}

void tok::registerPassesAndPipelines() {
  registerConversionPasses();
  registerShardingPasses();
  registerTransformPasses();
}
