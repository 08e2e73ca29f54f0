//===- Limits.h - The greatest numbers --------------------------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_LIMITS_H
#define TOKIR_LIB_SUPPORT_LIMITS_H

#include <cstdint>
#include <limits>

namespace mlir::tok {

constexpr int64_t kMaxI32 = std::numeric_limits<int32_t>::max();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_LIMITS_H
