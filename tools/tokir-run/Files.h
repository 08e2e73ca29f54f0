//===- Files.h - The files that a run reads and writes ----------*- C++ -*-===//
//
// A tensor is named as `x.npy` or as `x.safetensors:name`, and an input also as
// `x.safetensors.index.json:name`.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_TOOLS_RUN_FILES_H
#define TOKIR_TOOLS_RUN_FILES_H

#include "Formats.h"
#include "System/OutputFiles.h"

namespace tokir::run {

/// Reads an input for each of the entry's arguments.
llvm::Expected<std::vector<Array>>
readArguments(const TokirEntryInfo &entry, llvm::ArrayRef<std::string> inputs);

/// Finds what is wrong with the outputs before any time is spent on them.
llvm::Error checkOutputs(const TokirEntryInfo &entry,
                         llvm::ArrayRef<std::string> outputs);

/// Refuses to write over a file that the run reads, except that a result may
/// replace an npy input.
llvm::Error checkReplacements(llvm::StringRef program,
                              llvm::ArrayRef<std::string> inputs,
                              llvm::ArrayRef<std::string> outputs,
                              llvm::StringRef stats);

/// Sorts the results into files. Several may share a safetensors file.
std::vector<mlir::tok::OutputFile>
planOutputs(llvm::ArrayRef<std::string> outputs, llvm::ArrayRef<Array> results);

} // namespace tokir::run

#endif // TOKIR_TOOLS_RUN_FILES_H
