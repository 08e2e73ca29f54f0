//===- CompileFlags.cpp - Flags of the tools that compile -----------------===//

#include "CompileFlags.h"

using namespace llvm;
using mlir::tok::CompileOptions;
using tokir::CompileFlags;

CompileFlags::CompileFlags(cl::OptionCategory &category)
    : chip("chip", cl::cat(category), cl::value_desc("sm_NN"),
           cl::init(CompileOptions().chip), cl::desc("The GPU to build for")),
      cudaRoot("cuda-root", cl::cat(category), cl::value_desc("folder"),
               cl::desc("The folder with bin/ptxas and nvvm/libdevice")),
      dependentLaunch(
          "dependent-launch", cl::cat(category),
          cl::desc("Let each GPU kernel start while the one before it ends")),
      noChecks("no-checks", cl::cat(category),
               cl::desc("Do not report bad ids and indices")),
      noRaise("no-raise", cl::cat(category),
              cl::desc("Leave the idioms of front ends as they are")),
      stageDirectory("stage-dir", cl::cat(category), cl::value_desc("folder"),
                     cl::desc("Write the IR after each stage there")) {}

CompileOptions CompileFlags::getOptions(mlir::tok::Target target) const {
  CompileOptions options;
  options.target = target;
  options.chip = chip;
  options.cudaRoot = cudaRoot;
  options.dependentLaunch = dependentLaunch;
  options.checks = !noChecks;
  options.raise = !noRaise;
  options.stageDirectory = stageDirectory;
  return options;
}
