//===- Array.cpp - A whole tensor on the host -----------------------------===//
//
// Only integers are ever converted, because that is exact or else an error.
//
//===----------------------------------------------------------------------===//

#include "Array.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace llvm;
using namespace tokir::run;

static std::string formatTensorType(ArrayRef<int64_t> shape,
                                    TokirElementType type) {
  std::string text = "tensor<";
  for (int64_t size : shape)
    text += (size == TOKIR_DYNAMIC_SIZE ? "?" : std::to_string(size)) + "x";
  return text + tokirElementTypeGetName(type) + ">";
}

/// Null for an integer type.
static const fltSemantics *getFloatSemantics(TokirElementType type) {
  switch (type) {
  case TokirTypeF8E4M3FN:
    return &APFloat::Float8E4M3FN();
  case TokirTypeF8E5M2:
    return &APFloat::Float8E5M2();
  case TokirTypeF16:
    return &APFloat::IEEEhalf();
  case TokirTypeBF16:
    return &APFloat::BFloat();
  case TokirTypeF32:
    return &APFloat::IEEEsingle();
  case TokirTypeF64:
    return &APFloat::IEEEdouble();
  default:
    return nullptr;
  }
}

static bool isSigned(TokirElementType type) {
  return tokirElementTypeGetDLDataType(type).code == kDLInt;
}

static APSInt loadBits(const Array &array, int64_t position) {
  int64_t bytes = array.getElementBytes();
  uint64_t bits = 0;
  std::memcpy(&bits, array.data + position * bytes, bytes);
  if (array.type == TokirTypeI1)
    bits = bits != 0;
  return APSInt(APInt(8 * bytes, bits), /*isUnsigned=*/!isSigned(array.type));
}

Expected<Array> Array::create(TokirElementType type, ArrayRef<int64_t> shape,
                              bool isColumnMajor) {
  Array array;
  array.type = type;
  array.shape.assign(shape);
  array.strides.resize(shape.size());
  int64_t bytes = array.getElementBytes();
  for (size_t i : seq(shape.size())) {
    size_t dim = isColumnMajor ? i : shape.size() - 1 - i;
    if (shape[dim] < 0)
      return fail("has the negative size {0}", shape[dim]);
    if (MulOverflow(bytes, std::max<int64_t>(shape[dim], 1), bytes))
      return fail("claims to hold {0}, which is too large", array.formatType());
    array.strides[dim] = array.numElements;
    array.numElements *= shape[dim];
  }
  return array;
}

Array Array::view(const DLTensor &tensor, TokirElementType type) {
  Array array = cantFail(create(type, ArrayRef(tensor.shape, tensor.ndim)));
  array.data = static_cast<const char *>(tensor.data);
  return array;
}

std::string Array::formatType() const { return formatTensorType(shape, type); }

std::string Array::formatElement(int64_t position) const {
  APSInt bits = loadBits(*this, position);
  SmallString<32> text;
  if (const fltSemantics *semantics = getFloatSemantics(type))
    APFloat(*semantics, bits)
        .toString(text, /*FormatPrecision=*/6,
                  /*FormatMaxPadding=*/6);
  else
    bits.toString(text);
  return std::string(text);
}

DLTensor Array::toDLTensor() {
  return {const_cast<char *>(data),
          {kDLCPU, 0},
          static_cast<int>(shape.size()),
          tokirElementTypeGetDLDataType(type),
          shape.data(),
          strides.data(),
          /*byte_offset=*/0};
}

Expected<char *> Array::allocate() {
  auto buffer = WritableMemoryBuffer::getNewUninitMemBuffer(getBytes());
  if (!buffer)
    return fail("needs a copy of {0} bytes, for which there is no memory",
                getBytes());
  char *start = buffer->getBufferStart();
  data = start;
  storage = std::move(buffer);
  isCopy = true;
  return start;
}

static SmallVector<int64_t> getShape(const TokirValueInfo &value) {
  SmallVector<int64_t> shape;
  for (const TokirDimInfo &dim : ArrayRef(value.dims, value.rank))
    shape.push_back(dim.globalSize);
  return shape;
}

std::string tokir::run::formatType(const TokirValueInfo &value) {
  auto type = static_cast<TokirElementType>(value.elementType);
  if (value.flags & TokirValueScalar)
    return formatv("a scalar {0}", tokirElementTypeGetName(type));
  return formatTensorType(getShape(value), type);
}

static Expected<Array> convertIntegers(const Array &source,
                                       TokirElementType type) {
  Array result = source;
  result.type = type;
  Expected<char *> data = result.allocate();
  if (!data)
    return data.takeError();
  int64_t bytes = result.getElementBytes();
  unsigned width = type == TokirTypeI1 ? 1 : 8 * bytes;
  for (int64_t position : seq(source.numElements)) {
    APSInt value = loadBits(source, position);
    uint64_t bits =
        value.isNegative() ? value.getSExtValue() : value.getZExtValue();
    bool fits = value.isNegative() ? isSigned(type) && value.isSignedIntN(width)
                                   : value.isIntN(width - isSigned(type));
    if (!fits)
      return fail("holds {0} with the value {1}, which does not fit in {2}",
                  source.formatType(), source.formatElement(position),
                  tokirElementTypeGetName(type));
    std::memcpy(*data + position * bytes, &bits, bytes);
  }
  return result;
}

Expected<Array> tokir::run::convertToArgument(Array array,
                                              const TokirValueInfo &argument) {
  auto type = static_cast<TokirElementType>(argument.elementType);
  bool areIntegers = !getFloatSemantics(type) && !getFloatSemantics(array.type);
  auto matches = [](int64_t size, int64_t expected) {
    return size == expected || expected == TOKIR_DYNAMIC_SIZE;
  };
  if ((array.type != type && !areIntegers) ||
      !equal(array.shape, getShape(argument), matches))
    return fail("holds {0}", array.formatType());
  // A file's booleans may be any byte, but a program's are 0 or 1.
  if (array.type != type || type == TokirTypeI1)
    return convertIntegers(array, type);
  return array;
}
