//===- CompileFlags.h - Flags of the tools that compile ---------*- C++ -*-===//

#ifndef TOKIR_TOOLS_COMMON_COMPILEFLAGS_H
#define TOKIR_TOOLS_COMMON_COMPILEFLAGS_H

#include "tokir/Pipelines/Compiler.h"

#include "llvm/Support/CommandLine.h"

namespace tokir {

/// What tokir-compile and tokir-run both take.
struct CompileFlags {
  explicit CompileFlags(llvm::cl::OptionCategory &category);

  mlir::tok::CompileOptions getOptions(mlir::tok::Target target) const;

  llvm::cl::opt<std::string> chip;
  llvm::cl::opt<std::string> cudaRoot;
  llvm::cl::opt<bool> dependentLaunch;
  llvm::cl::opt<bool> noChecks;
  llvm::cl::opt<bool> noRaise;
  llvm::cl::opt<std::string> stageDirectory;
};

} // namespace tokir

#endif // TOKIR_TOOLS_COMMON_COMPILEFLAGS_H
