//===- Compilation.h - One source on its way to machine code ----*- C++ -*-===//

#ifndef TOKIR_LIB_PIPELINES_COMPILATION_H
#define TOKIR_LIB_PIPELINES_COMPILATION_H

#include "tokir/Codegen/Passes.h"
#include "tokir/Pipelines/Compiler.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::tok {

/// Each step reports its own errors.
class Compilation {
public:
  Compilation(std::unique_ptr<llvm::MemoryBuffer> source,
              const CompileOptions &options, raw_ostream &diagnostics);

  /// Parses the source and runs the target's pipeline.
  LogicalResult lower(KernelFormat kernelFormat);

  /// Gives the program a symbol of its own, and returns the C header that
  /// declares it. This may follow `lower`.
  std::string declare(StringRef name);

  // One of these comes last.
  FailureOr<std::string> emitKernels(KernelFormat format);
  FailureOr<std::string> emitLLVM();
  FailureOr<std::string> emitObject();

  /// Reports an error that has no place in the source.
  LogicalResult fail(const Twine &message);

private:
  void nameArguments();
  FailureOr<std::string> emitHostCode(bool isObject);

  /// Until `lower` moves it to `sources`.
  std::unique_ptr<llvm::MemoryBuffer> source;
  const CompileOptions &options;
  llvm::SourceMgr sources;
  MLIRContext context;
  SourceMgrDiagnosticHandler handler;
  raw_ostream &diagnostics;
  OwningOpRef<ModuleOp> module;
  std::string symbol;
  DenseMap<Location, llvm::StringSet<>> warnings;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_PIPELINES_COMPILATION_H
