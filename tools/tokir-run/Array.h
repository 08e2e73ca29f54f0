//===- Array.h - A whole tensor on the host ---------------------*- C++ -*-===//
//
// What the file formats read and write, and its conversion to an argument.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_TOOLS_RUN_ARRAY_H
#define TOKIR_TOOLS_RUN_ARRAY_H

#include "tokir-c/Runtime.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tokir::run {

template <typename... Values>
llvm::Error fail(const char *format, const Values &...values) {
  return llvm::createStringError(llvm::formatv(format, values...).str());
}

/// Elements without gaps between them, in the host's byte order.
struct Array {
  /// Leaves `data` empty.
  static llvm::Expected<Array> create(TokirElementType type,
                                      llvm::ArrayRef<int64_t> shape,
                                      bool isColumnMajor = false);
  /// Views one of the runtime's results.
  static Array view(const DLTensor &tensor, TokirElementType type);

  int64_t getElementBytes() const {
    return tokirElementTypeGetDLDataType(type).bits / 8;
  }
  int64_t getBytes() const { return numElements * getElementBytes(); }
  /// "tensor<2x3xf32>".
  std::string formatType() const;
  /// The element at `position` in memory, as a number.
  std::string formatElement(int64_t position) const;
  /// Valid while this array stays where it is.
  DLTensor toDLTensor();

  /// Gives the array new, uninitialised memory.
  llvm::Expected<char *> allocate();

  TokirElementType type = TokirTypeI8;
  llvm::SmallVector<int64_t> shape;
  /// In elements.
  llvm::SmallVector<int64_t> strides;
  int64_t numElements = 1;
  const char *data = nullptr;
  /// What `data` points into. Null for a view.
  std::shared_ptr<llvm::MemoryBuffer> storage;
  /// The elements were converted from those of a file.
  bool isCopy = false;
};

/// The type as the program's source spells it.
std::string formatType(const TokirValueInfo &value);

/// Checks `array` against `argument`, and converts integers that fit. As with
/// the readers, an error's message continues a sentence that names the file.
llvm::Expected<Array> convertToArgument(Array array,
                                        const TokirValueInfo &argument);

} // namespace tokir::run

#endif // TOKIR_TOOLS_RUN_ARRAY_H
