//===- Compiler.h - From a source file to code that runs --------*- C++ -*-===//
//
// The whole compiler behind a few functions. This header includes nothing of
// MLIR's, so tools that use it compile quickly.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_PIPELINES_COMPILER_H
#define TOKIR_PIPELINES_COMPILER_H

#include "tokir-c/ProgramABI.h"

#include "llvm/Support/LogicalResult.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <functional>
#include <memory>
#include <string>

namespace mlir {
class Diagnostic;
class PassManager;
} // namespace mlir

namespace mlir::tok {

enum class Target { CPU, CUDA };

struct CompileOptions {
  Target target = Target::CPU;
  /// The processor to build for, as LLVM names it. Host code that only launches
  /// GPU kernels runs on any processor of this machine's architecture.
  std::string cpu = "native";
  /// The GPU to build for.
  std::string chip = "sm_80";
  /// The folder with `bin/ptxas` and `nvvm/libdevice`. If empty, the one that
  /// the build found.
  std::string cudaRoot;
  /// Whether the program reports bad ids and indices.
  bool checks = true;
  /// If not empty, the folder that receives the IR after each stage.
  std::string stageDirectory;
  /// If set, it receives the diagnostics, which are then not printed.
  std::function<void(Diagnostic &)> diagnosticHandler;
  /// Whether each GPU kernel may start while the one before it ends.
  bool dependentLaunch = false;
  /// Whether the idioms of front ends become tok ops, as with `--tok-raise`.
  bool raise = true;
  /// If set, it sees the pipeline before that runs, and may add
  /// instrumentation.
  std::function<llvm::LogicalResult(PassManager &)> preparePasses;
};

enum class OutputKind { LLVM, PTX, Cubin, Shared };

/// Compiles `source`, which is MLIR text or bytecode, and writes the result to
/// `output`. Errors, warnings and remarks are printed to `diagnostics`.
llvm::LogicalResult compile(std::unique_ptr<llvm::MemoryBuffer> source,
                            const CompileOptions &options, OutputKind kind,
                            llvm::raw_ostream &output,
                            llvm::raw_ostream &diagnostics);

/// How every header that `compileLibrary` makes begins.
constexpr llvm::StringLiteral kHeaderFirstLine =
    "/* Written by tokir-compile. Do not edit. */\n";

struct Library {
  std::string sharedObject;
  std::string header;
};

/// Like `compile` to `OutputKind::Shared`, but the library can also be linked.
/// `fileName` is its soname, and gives it a symbol that its C header declares.
llvm::FailureOr<Library>
compileLibrary(std::unique_ptr<llvm::MemoryBuffer> source,
               const CompileOptions &options, llvm::StringRef fileName,
               llvm::raw_ostream &diagnostics);

/// A program that was compiled into this process.
class JITProgram {
public:
  virtual ~JITProgram();
  /// What the runtime needs to run the program; valid while this object lives.
  virtual const TokirProgramInfo *getInfo() const = 0;
};

/// Like `compile`, but into memory. Returns null after an error.
std::unique_ptr<JITProgram>
compileInProcess(std::unique_ptr<llvm::MemoryBuffer> source,
                 const CompileOptions &options, llvm::raw_ostream &diagnostics);

} // namespace mlir::tok

#endif // TOKIR_PIPELINES_COMPILER_H
