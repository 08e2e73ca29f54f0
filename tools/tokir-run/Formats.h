//===- Formats.h - The npy and safetensors formats --------------*- C++ -*-===//
//
// Readers point into the file's buffer where they can. Their errors continue a
// sentence that names the file.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_TOOLS_RUN_FORMATS_H
#define TOKIR_TOOLS_RUN_FORMATS_H

#include "Array.h"

#include "llvm/Support/raw_ostream.h"

namespace tokir::run {

/// npy has no names for the f8 types, so `expected` says what a lone byte is.
llvm::Expected<Array> readNpy(std::shared_ptr<llvm::MemoryBuffer> file,
                              TokirElementType expected);

void writeNpy(llvm::raw_ostream &os, const Array &array);

llvm::Expected<Array> readSafetensors(std::shared_ptr<llvm::MemoryBuffer> file,
                                      llvm::StringRef name);

struct NamedArray {
  std::string name;
  Array array;
};

void writeSafetensors(llvm::raw_ostream &os, llvm::ArrayRef<NamedArray> arrays);

} // namespace tokir::run

#endif // TOKIR_TOOLS_RUN_FORMATS_H
