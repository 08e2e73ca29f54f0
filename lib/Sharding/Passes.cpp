//===- Passes.cpp - Registration of the sharding passes -------------------===//

#include "tokir/Sharding/Passes.h"

#include "Rules/Rules.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
namespace generated {
#define GEN_PASS_REGISTRATION
#include "tokir/Sharding/Passes.h.inc"
} // namespace generated
} // namespace

void tok::buildShardPipeline(OpPassManager &manager) {
  manager.addPass(createShardPropagatePass());
  manager.addPass(createShardPartitionPass());
}

void tok::registerShardingRules(DialectRegistry &registry) {
  registerDispatchRules(registry);
  registerElementwiseRules(registry);
  registerEmbeddingRules(registry);
  registerLinalgRules(registry);
  registerLogProbsRules(registry);
  registerLogitsRules(registry);
  registerPackingRules(registry);
  registerReshapeRules(registry);
  registerRoutingRules(registry);
  registerSamplingRules(registry);
  registerSliceRules(registry);
  registerSoftmaxRule(registry);
}

void tok::registerShardingPasses() {
  generated::registerShardingPasses();
  PassPipelineRegistration<>("tok-shard", "Propagate shardings, then partition",
                             buildShardPipeline);
}
