//===- Compiler.h - Compiling programs ----------------------------*- C -*-===//
//
// What tokir-compile does, as functions of libTokir.so. Any number of threads
// may compile at once.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_C_COMPILER_H
#define TOKIR_C_COMPILER_H

#include "mlir-c/Diagnostics.h"
#include "mlir-c/Support.h"
#include "tokir-c/ProgramABI.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Later versions may add fields at the end.
typedef struct {
  /// A note belongs to the diagnostic before it.
  MlirDiagnosticSeverity severity;
  MlirStringRef message;
  /// Empty, with a line and a column of 0, if there is no place in the source.
  MlirStringRef file;
  int64_t line;
  int64_t column;
} TokirDiagnostic;

/// Runs on the compiling thread. The strings last until it returns.
typedef void (*TokirDiagnosticCallback)(const TokirDiagnostic *diagnostic,
                                        void *userData);

/// This may grow. Set `structSize` to its `sizeof`, and the fields that you do
/// not use to zero. A null pointer to options gives the defaults.
typedef struct {
  size_t structSize;
  TokirTarget target;
  /// What messages call the source.
  const char *sourceName;
  /// These mean what tokir-compile's flags do.
  const char *cpu;
  const char *chip;
  const char *cudaRoot;
  const char *stageDirectory;
  bool noChecks;
  /// If null, diagnostics are printed to standard error.
  TokirDiagnosticCallback diagnosticCallback;
  void *diagnosticUserData;
  /// As tokir-compile's flag.
  bool dependentLaunch;
} TokirCompileOptions;

typedef enum {
  /// A library for `tokirProgramLoad`.
  TokirOutputShared,
  /// The host's LLVM IR, as text.
  TokirOutputLLVM,
  TokirOutputPTX,
  TokirOutputCubin
} TokirOutputKind;

/// Compiles `source`, which is MLIR text or bytecode. On success `callback`
/// receives the output, possibly in several parts.
TOKIR_EXPORT MlirLogicalResult tokirCompile(MlirStringRef source,
                                            const TokirCompileOptions *options,
                                            TokirOutputKind kind,
                                            MlirStringCallback callback,
                                            void *userData);

/// A program that was compiled into this process.
typedef struct {
  void *ptr;
} TokirJITProgram;

static inline bool tokirJITProgramIsNull(TokirJITProgram program) {
  return !program.ptr;
}

/// Like `tokirCompile`, but into memory, with no linker and no file. Returns a
/// null program after an error.
TOKIR_EXPORT TokirJITProgram
tokirJITProgramCreate(MlirStringRef source, const TokirCompileOptions *options);

/// What `tokirProgramCreate` takes. It lasts as long as `program`.
TOKIR_EXPORT const TokirProgramInfo *
tokirJITProgramGetInfo(TokirJITProgram program);

TOKIR_EXPORT void tokirJITProgramDestroy(TokirJITProgram program);

#ifdef __cplusplus
}
#endif

#endif // TOKIR_C_COMPILER_H
