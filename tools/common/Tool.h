//===- Tool.h - How every tool starts and fails -----------------*- C++ -*-===//

#ifndef TOKIR_TOOLS_COMMON_TOOL_H
#define TOKIR_TOOLS_COMMON_TOOL_H

#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tokir {

/// Like `llvm::InitLLVM`, but running out of memory or past a file's size limit
/// is an error, not a crash.
class Tool {
public:
  Tool(const char *name, int &argc, char **&argv);

  /// Prints `error`, if it is one, and returns the exit status.
  int finish(llvm::Error error) const;

private:
  llvm::InitLLVM init;
  const char *name;
};

/// Adds our version to LLVM's, for `--version`.
void registerVersion();

/// `path` may be `-`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readProgram(llvm::StringRef path);

} // namespace tokir

#endif // TOKIR_TOOLS_COMMON_TOOL_H
