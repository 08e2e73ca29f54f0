//===- MoveBF16AsBits.cpp - Copies that keep every bit --------------------===//
//
// On a processor without bf16 arithmetic, LLVM takes some moves of bf16 through
// f32, and calls a library function to round them back.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::tok;

static std::optional<Type> convertBF16(Type type) {
  Type bits = IntegerType::get(type.getContext(), 16);
  if (type.isBF16())
    return bits;
  auto vector = dyn_cast<VectorType>(type);
  if (vector && vector.getElementType().isBF16())
    return vector.clone(bits);
  return std::nullopt;
}

void tok::moveBF16AsBits(TypeConverter &converter) {
  converter.addConversion(convertBF16);
}
