//===- Pipelines.cpp - From a source program to each target ---------------===//

#include "tokir/Pipelines/Pipelines.h"

#include "tokir/Conversion/Passes.h"
#include "tokir/Dialect/Tok/Transforms/Passes.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
/// Adds the stages that the pipelines are made of.
class StageBuilder {
public:
  template <typename Options>
  StageBuilder(OpPassManager &manager, const Options &options)
      : manager(manager), checks(options.checks), raises(options.raise),
        stageDirectory(options.stageDirectory) {}

  void addCPUStages(const std::string &cpu) {
    addShardingStages();
    prepareEntries();
    add(createReadTablesInPlacePass());
    addLoopStages(createScheduleForCPUPass({cpu}));
    add(createMapToTasksPass({cpu}));
    add(createLowerChecksPass());
    add(createLowerCollectivesPass());
    add(createLowerExternalCallsPass());
    // Before the clean-up, which would fold a loop over one task into its
    // parent.
    add(createOutlineTasksPass());
    cleanUp();
    endStage("tasks");
    addHostStage(/*isOnGPU=*/false);
  }

  void addGPUStages() {
    addShardingStages();
    prepareEntries();
    addLoopStages(createScheduleForGPUPass());
    add(createMapToThreadsPass());
    add(createLowerChecksPass());
    add(createLowerCollectivesPass());
    add(createLowerExternalCallsPass());
    cleanUp();
    add(createMoveScalarsToDevicePass());
    add(createOutlineKernelsPass());
    cleanUp();
    endStage("gpu");
  }

  void addNVVMStages(const LowerToNVVMOptions &options) {
    add(createKernelsToNVVMPass({options.chip, options.dependentLaunch}));
    endStage("nvvm");
    if (options.emit != KernelFormat::NVVM)
      add(createSerializeKernelsPass(
          {options.emit == KernelFormat::Cubin, options.cudaRoot}));
    addHostStage(/*isOnGPU=*/true);
  }

private:
  void addShardingStages() {
    add(createInlineCallsPass({/*keepSharded=*/true}));
    add(createInlineGlobalsPass());
    if (raises)
      add(createRaisePass());
    add(createSimplifyPass());
    endStage("simplified");
    add(createShardPropagatePass());
    endStage("propagated");
    add(createShardPartitionPass());
    add(createInlineCallsPass());
    endStage("partitioned");
  }

  void prepareEntries() {
    add(createPrepareExternalCallsPass());
    add(createDeclareEntriesPass());
    add(createLowerAffinePass());
    add(createGuardPass());
    add(createCanonicalizerPass());
  }

  /// No CSE runs here before bufferization: it would make results share one
  /// `tensor.empty`, and merge reads of a buffer across a write.
  void addLoopStages(std::unique_ptr<Pass> tunedSchedules) {
    add(std::move(tunedSchedules));
    add(createTokToLinalgPass({checks}));
    add(createFusePass());
    add(createPrepareCollectivesPass());
    endStage("linalg");

    add(createBufferizePass());
    add(memref::createExpandOpsPass());
    cleanUp();
    add(createFreeBuffersPass());
    add(createLinalgToParallelPass());
    cleanUp();
    endStage("loops");
  }

  void addHostStage(bool isOnGPU) {
    add(createExpandMathPass());
    add(createHostToLLVMPass({isOnGPU}));
    endStage("llvm");
  }

  void cleanUp() {
    add(createLowerAffinePass());
    add(createCanonicalizePass());
    add(createCSEPass());
  }

  void add(std::unique_ptr<Pass> pass) { manager.addPass(std::move(pass)); }

  void endStage(StringRef name) {
    if (!stageDirectory.empty())
      add(createSaveStagePass(
          {stageDirectory, (Twine(++numStages) + "-" + name + ".mlir").str()}));
  }

  OpPassManager &manager;
  bool checks, raises;
  std::string stageDirectory;
  unsigned numStages = 0;
};
} // namespace

template <typename Options>
static void buildPipeline(OpPassManager &manager, const Options &options,
                          function_ref<void(StageBuilder &)> addStages) {
  OpPassManager own(ModuleOp::getOperationName());
  StageBuilder builder(options.wholeModule ? manager : own, options);
  addStages(builder);
  if (!options.wholeModule)
    manager.addPass(createOnOwnFunctionsPass(
        {{std::move(own)},
         SmallVector<std::string>(options.entries.begin(),
                                  options.entries.end())}));
}

void tok::buildLowerToCPUPipeline(OpPassManager &manager,
                                  const LowerToCPUOptions &options) {
  buildPipeline(manager, options, [&](StageBuilder &builder) {
    builder.addCPUStages(options.cpu);
  });
}

void tok::buildLowerToGPUPipeline(OpPassManager &manager,
                                  const LowerToGPUOptions &options) {
  buildPipeline(manager, options,
                [](StageBuilder &builder) { builder.addGPUStages(); });
}

void tok::buildLowerToNVVMPipeline(OpPassManager &manager,
                                   const LowerToNVVMOptions &options) {
  buildPipeline(manager, options, [&](StageBuilder &builder) {
    builder.addGPUStages();
    builder.addNVVMStages(options);
  });
}
