//===- Pipelines.cpp - From a source program to each target ---------------===//

#include "tokir/Pipelines/Pipelines.h"

#include "System/OutputFiles.h"
#include "tokir/Conversion/Passes.h"
#include "tokir/Dialect/Tok/Transforms/Passes.h"
#include "tokir/Sharding/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;
using namespace mlir::tok;

namespace {
/// Writes the module to a file.
struct SaveStage : PassWrapper<SaveStage, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SaveStage)

  SaveStage(std::string folder, std::string name)
      : folder(std::move(folder)), name(std::move(name)) {}

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (llvm::Error error = save()) {
      emitError(UnknownLoc::get(&getContext()), toString(std::move(error)));
      signalPassFailure();
    }
  }

  llvm::Error save() {
    if (std::error_code failure = llvm::sys::fs::create_directories(folder))
      return llvm::createStringError("cannot write the stages to '" + folder +
                                     "': " + failure.message());
    auto print = [&](raw_ostream &os) { getOperation().print(os); };
    return writeFiles(OutputFile{folder + "/" + name, print});
  }

  std::string folder, name;
};

/// Adds the stages that the pipelines are made of.
class StageBuilder {
public:
  template <typename Options>
  StageBuilder(OpPassManager &manager, const Options &options)
      : manager(manager), checks(options.checks),
        stageDirectory(options.stageDirectory) {}

  void addCPUStages(const std::string &cpu) {
    addShardingStages();
    prepareEntries();
    add(createReadTablesInPlacePass());
    addLoopStages(createScheduleForCPUPass({cpu}));
    add(createMapToTasksPass({cpu}));
    add(createLowerChecksPass());
    add(createLowerCollectivesPass());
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
    add(createSimplifyPass());
    endStage("simplified");
    add(createShardPropagatePass());
    endStage("propagated");
    add(createShardPartitionPass());
    add(createInlineCallsPass());
    endStage("partitioned");
  }

  void prepareEntries() {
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
      add(std::make_unique<SaveStage>(
          stageDirectory, (Twine(++numStages) + "-" + name + ".mlir").str()));
  }

  OpPassManager &manager;
  bool checks;
  std::string stageDirectory;
  unsigned numStages = 0;
};
} // namespace

void tok::buildLowerToCPUPipeline(OpPassManager &manager,
                                  const LowerToCPUOptions &options) {
  StageBuilder(manager, options).addCPUStages(options.cpu);
}

void tok::buildLowerToGPUPipeline(OpPassManager &manager,
                                  const LowerToGPUOptions &options) {
  StageBuilder(manager, options).addGPUStages();
}

void tok::buildLowerToNVVMPipeline(OpPassManager &manager,
                                   const LowerToNVVMOptions &options) {
  StageBuilder builder(manager, options);
  builder.addGPUStages();
  builder.addNVVMStages(options);
}
