//===- Tensor.h - Element types and strided tensors -------------*- C++ -*-===//
//
// The runtime's own view of a tensor, and its translation from and to DLPack.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_TENSOR_H
#define TOKIR_LIB_RUNTIME_TENSOR_H

#include "Error.h"
#include "Shape.h"

#include <cstdint>
#include <memory>
#include <vector>

namespace tokir::runtime {

/// Memory that is released with its last owner.
using Buffer = std::shared_ptr<char>;

constexpr DLDevice hostDLDevice = {kDLCPU, 0};

int64_t getElementBytes(TokirElementType type);

/// The element type that DLPack's `type` stands for, if programs have it.
std::optional<TokirElementType> getElementType(DLDataType type);

std::string formatType(DLDataType type);

/// "8x?x4", or "0-d".
std::string formatShape(const Shape &shape);

/// Throws for a negative size, and for a product that overflows.
int64_t countBytes(const Shape &shape, int64_t elementBytes);

inline int64_t divideCeil(int64_t a, int64_t b) { return a / b + (a % b != 0); }

inline bool isAligned(const void *data) {
  return reinterpret_cast<uintptr_t>(data) % TOKIR_TENSOR_ALIGNMENT == 0;
}

struct Tensor {
  static Tensor packed(const void *data, TokirElementType type, Shape shape);
  static Tensor packed(Buffer owner, TokirElementType type, Shape shape);
  static Tensor view(const DLTensor &tensor);

  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  /// The size of a packed copy.
  int64_t getBytes() const { return countBytes(shape, getElementBytes(type)); }
  bool isPacked() const;
  /// Whether compiled code can use this memory as it is.
  bool isPackedAndAligned() const { return isPacked() && isAligned(data); }
  /// Compares the address ranges, so interleaved views count as overlapping.
  bool mayOverlap(const Tensor &other) const;
  Tensor slice(const Shape &offsets, Shape sizes) const;

  char *data = nullptr;
  TokirElementType type = TokirTypeI8;
  Shape shape;
  /// In bytes.
  Shape strides;
  /// Null for a view of the caller's memory.
  Buffer owner;
};

struct ManagedTensorDeleter {
  void operator()(DLManagedTensor *tensor) const { tensor->deleter(tensor); }
};
using ManagedTensor = std::unique_ptr<DLManagedTensor, ManagedTensorDeleter>;

/// Hands a packed tensor over to DLPack.
ManagedTensor exportTensor(Tensor tensor, DLDevice device);

/// Fills a packed host tensor with what reads as a NaN in every floating-point
/// type, and as the largest signed integer.
void poison(const Tensor &tensor);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_TENSOR_H
