//===- OutputFiles.h - Writing files whole or not at all --------*- C++ -*-===//

#ifndef TOKIR_LIB_SYSTEM_OUTPUTFILES_H
#define TOKIR_LIB_SYSTEM_OUTPUTFILES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <string>

namespace mlir::tok {

/// A file that is still to be written.
struct OutputFile {
  /// `bytes` must outlive the result.
  static OutputFile holding(llvm::StringRef path, llvm::StringRef bytes) {
    return {path.str(), [bytes](llvm::raw_ostream &os) { os << bytes; }};
  }

  std::string path;
  std::function<void(llvm::raw_ostream &)> write;
};

/// Replaces no file until all have been written in full. A link stays a link,
/// and a file keeps its permissions.
llvm::Error writeFiles(llvm::ArrayRef<OutputFile> files);

/// Writes straight to the file, for one that nobody reads after a failure.
llvm::Error writeScratchFile(const OutputFile &file);

/// Reports what could not be written to `llvm::outs()`.
llvm::Error flushStandardOutput();

/// Follows links, so that each file has one name, even one that is yet to be.
std::string resolvePath(llvm::StringRef path);

/// Whether `path` is standard output, a pipe or a device.
bool isStream(llvm::StringRef path);

} // namespace mlir::tok

#endif // TOKIR_LIB_SYSTEM_OUTPUTFILES_H
