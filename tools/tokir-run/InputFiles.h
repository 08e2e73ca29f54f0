//===- InputFiles.h - Mapping files that others may change ------*- C++ -*-===//
//
// Reading a mapped page past a file's end is a SIGBUS, and reading a file that
// is being rewritten mixes old and new elements. Both become errors here.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_TOOLS_RUN_INPUTFILES_H
#define TOKIR_TOOLS_RUN_INPUTFILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tokir::run {

/// If the file is mapped and later truncated, a read of what it has lost ends
/// the process with an error. No other thread may be reading an input.
llvm::ErrorOr<std::shared_ptr<llvm::MemoryBuffer>>
openInput(llvm::StringRef path);

/// Fails if a mapped input has been written since it was opened.
llvm::Error checkInputsAreUnchanged();

} // namespace tokir::run

#endif // TOKIR_TOOLS_RUN_INPUTFILES_H
