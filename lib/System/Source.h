//===- Source.h - Making a source file fit for the parser -------*- C++ -*-===//

#ifndef TOKIR_LIB_SYSTEM_SOURCE_H
#define TOKIR_LIB_SYSTEM_SOURCE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::tok {

/// Turns text with a byte-order mark, in UTF-8 or UTF-16, into the plain UTF-8
/// that MLIR's parser takes, and refuses text that would crash it.
/// Bytecode is returned as it is.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
prepareSource(std::unique_ptr<llvm::MemoryBuffer> source);

/// For a program with ops of a dialect that tokir does not compile.
constexpr llvm::StringLiteral kFrontEndAdvice =
    "docs/frontends.md shows how to export a model that tokir can compile";

/// Whether `message` is the parser's, about an op of a dialect that it lacks.
inline bool isAboutUnknownDialect(llvm::StringRef message) {
  return message.contains("not found for custom op") ||
         message.contains("unregistered dialect");
}

} // namespace mlir::tok

#endif // TOKIR_LIB_SYSTEM_SOURCE_H
