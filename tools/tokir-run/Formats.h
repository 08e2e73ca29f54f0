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

#include <map>

namespace tokir::run {

/// `expected` says which f8 type a byte is, where the file does not.
llvm::Expected<Array> readNpy(std::shared_ptr<llvm::MemoryBuffer> file,
                              TokirElementType expected);

void writeNpy(llvm::raw_ostream &os, const Array &array);

llvm::Expected<Array> readSafetensors(std::shared_ptr<llvm::MemoryBuffer> file,
                                      llvm::StringRef name);

using PartsByName = std::map<std::string, std::string>;

/// Reads which file holds each tensor of a checkpoint that comes in parts.
llvm::Expected<PartsByName> readSafetensorsIndex(llvm::StringRef text);

/// The first few of a file's tensors, for a message.
std::string listNames(llvm::SmallVector<llvm::StringRef> names);

struct NamedArray {
  std::string name;
  Array array;
};

void writeSafetensors(llvm::raw_ostream &os, llvm::ArrayRef<NamedArray> arrays);

} // namespace tokir::run

#endif // TOKIR_TOOLS_RUN_FORMATS_H
