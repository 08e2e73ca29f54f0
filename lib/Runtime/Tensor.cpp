//===- Tensor.cpp - Element types and strided tensors ---------------------===//
//
// Sizes here come from callers and from files, so their products are checked.
//
//===----------------------------------------------------------------------===//

#include "Tensor.h"

#include <algorithm>
#include <cstring>
#include <iterator>

using namespace tokir::runtime;

namespace {
struct TypeDescription {
  const char *name;
  uint8_t code;
  uint8_t bits;
};
} // namespace

/// In the order of `TokirElementType`.
static constexpr TypeDescription typeDescriptions[] = {
    {"i1", TokirDLBool, 8},
    {"i8", kDLInt, 8},
    {"i16", kDLInt, 16},
    {"i32", kDLInt, 32},
    {"i64", kDLInt, 64},
    {"ui8", kDLUInt, 8},
    {"ui16", kDLUInt, 16},
    {"ui32", kDLUInt, 32},
    {"ui64", kDLUInt, 64},
    {"f8E4M3FN", TokirDLFloat8E4M3FN, 8},
    {"f8E5M2", TokirDLFloat8E5M2, 8},
    {"f16", kDLFloat, 16},
    {"bf16", kDLBfloat, 16},
    {"f32", kDLFloat, 32},
    {"f64", kDLFloat, 64}};
static_assert(std::size(typeDescriptions) == TokirTypeF64 + 1);

DLDataType tokirElementTypeGetDLDataType(TokirElementType type) {
  return {typeDescriptions[type].code, typeDescriptions[type].bits, 1};
}

const char *tokirElementTypeGetName(TokirElementType type) {
  return typeDescriptions[type].name;
}

namespace tokir::runtime {

int64_t getElementBytes(TokirElementType type) {
  return typeDescriptions[type].bits / 8;
}

std::optional<TokirElementType> getElementType(DLDataType type) {
  for (const TypeDescription &known : typeDescriptions)
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1)
      return static_cast<TokirElementType>(&known - typeDescriptions);
  return std::nullopt;
}

std::string formatType(DLDataType type) {
  if (std::optional<TokirElementType> known = getElementType(type))
    return tokirElementTypeGetName(*known);
  return concat("the DLPack type (code ", +type.code, ", bits ", +type.bits,
                ", lanes ", type.lanes, ")");
}

std::string formatShape(const Shape &shape) {
  std::string text;
  for (int64_t size : shape) {
    text += text.empty() ? "" : "x";
    text += size == TOKIR_DYNAMIC_SIZE ? "?" : std::to_string(size);
  }
  return shape.empty() ? "0-d" : text;
}

int64_t countBytes(const Shape &shape, int64_t elementBytes) {
  // An empty tensor's other sizes must have a product too: it is a stride.
  int64_t bytes = elementBytes;
  bool isEmpty = false;
  for (int64_t size : shape) {
    if (size < 0)
      throw Error(TokirErrorInvalidValue, "a tensor cannot have the size ",
                  size);
    isEmpty |= size == 0;
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes))
      throw Error(TokirErrorOutOfMemory, "a tensor of shape ",
                  formatShape(shape), " is too large");
  }
  return isEmpty ? 0 : bytes;
}

Tensor Tensor::packed(const void *data, TokirElementType type, Shape shape) {
  int64_t stride = getElementBytes(type);
  countBytes(shape, stride);
  Shape strides(shape.size());
  for (size_t dim = shape.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= shape[dim];
  }
  return {static_cast<char *>(const_cast<void *>(data)), type, std::move(shape),
          std::move(strides), nullptr};
}

Tensor Tensor::packed(Buffer owner, TokirElementType type, Shape shape) {
  Tensor tensor = packed(owner.get(), type, std::move(shape));
  tensor.owner = std::move(owner);
  return tensor;
}

Tensor Tensor::view(const DLTensor &tensor) {
  std::optional<TokirElementType> type = getElementType(tensor.dtype);
  if (!type)
    throw Error(TokirErrorInvalidType, formatType(tensor.dtype),
                " is not supported");
  if (tensor.ndim < 0 || (tensor.ndim > 0 && !tensor.shape))
    throw Error(TokirErrorInvalidValue, "the tensor has no shape");
  Tensor result = packed(tensor.data, *type,
                         Shape(tensor.shape, tensor.shape + tensor.ndim));
  if (result.getBytes() == 0)
    return result;
  if (!tensor.data)
    throw Error(TokirErrorInvalidValue, "the tensor's data is null");
  result.data += tensor.byte_offset;
  for (int dim = 0; tensor.strides && dim < tensor.ndim; ++dim)
    if (tensor.shape[dim] != 1)
      result.strides[dim] = tensor.strides[dim] * getElementBytes(*type);
  return result;
}

bool Tensor::isPacked() const {
  int64_t expected = getElementBytes(type);
  for (size_t dim = shape.size(); dim-- > 0;) {
    if (shape[dim] != 1 && strides[dim] != expected)
      return getBytes() == 0;
    expected *= shape[dim];
  }
  return true;
}

/// The first address of a tensor that is not empty, and the one past its last.
static std::pair<intptr_t, intptr_t> getAddressRange(const Tensor &tensor) {
  auto begin = reinterpret_cast<intptr_t>(tensor.data);
  intptr_t end = begin + getElementBytes(tensor.type);
  for (int64_t dim = 0; dim < tensor.getRank(); ++dim) {
    int64_t span = (tensor.shape[dim] - 1) * tensor.strides[dim];
    (span < 0 ? begin : end) += span;
  }
  return {begin, end};
}

bool Tensor::mayOverlap(const Tensor &other) const {
  if (getBytes() == 0 || other.getBytes() == 0)
    return false;
  auto [begin, end] = getAddressRange(*this);
  auto [otherBegin, otherEnd] = getAddressRange(other);
  return begin < otherEnd && otherBegin < end;
}

Tensor Tensor::slice(const Shape &offsets, Shape sizes) const {
  Tensor result = {data, type, std::move(sizes), strides, owner};
  if (result.getBytes() != 0)
    for (int64_t dim = 0; dim < getRank(); ++dim)
      result.data += offsets[dim] * strides[dim];
  return result;
}

ManagedTensor exportTensor(Tensor tensor, DLDevice device) {
  struct Exported {
    explicit Exported(Tensor &&tensor) : tensor(std::move(tensor)) {}

    DLManagedTensor managed;
    Tensor tensor;
  };
  auto *exported = new Exported(std::move(tensor));
  Tensor &kept = exported->tensor;
  for (int64_t &stride : kept.strides)
    stride /= getElementBytes(kept.type);
  exported->managed.dl_tensor = {kept.data,
                                 device,
                                 static_cast<int>(kept.getRank()),
                                 tokirElementTypeGetDLDataType(kept.type),
                                 kept.shape.data(),
                                 kept.strides.data(),
                                 /*byte_offset=*/0};
  exported->managed.manager_ctx = exported;
  exported->managed.deleter = [](DLManagedTensor *self) {
    delete static_cast<Exported *>(self->manager_ctx);
  };
  return ManagedTensor(&exported->managed);
}

void poison(const Tensor &tensor) {
  int64_t bytes = tensor.getBytes();
  if (bytes == 0)
    return;
  if (tensor.type == TokirTypeI1) {
    std::memset(tensor.data, 1, bytes);
    return;
  }
  std::memset(tensor.data, 0xff, bytes);
  int64_t step = getElementBytes(tensor.type);
  for (int64_t signByte = step - 1; signByte < bytes; signByte += step)
    tensor.data[signByte] = 0x7f;
}

} // namespace tokir::runtime
