//===- Limits.h - The simulated device's size -------------------*- C++ -*-===//
//
// These are the limits that sm_80, sm_90 and sm_100 share, and otherwise those
// of sm_90.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_LIMITS_H
#define TOKIR_SIMULATOR_LIMITS_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace tokir::sim {

using Dim3 = std::array<unsigned, 3>;

constexpr unsigned warpSize = 32;
constexpr unsigned sectorBytes = 32;
constexpr unsigned maxBlockThreads = 1024;
constexpr Dim3 maxBlockDims = {1024, 1024, 64};
constexpr Dim3 maxGridDims = {0x7fffffff, 65535, 65535};
constexpr size_t deviceMemoryBytes = size_t{80} << 30;
constexpr size_t maxParameterBytes = 32764;
constexpr size_t maxLocalBytes = size_t{512} << 10;
/// A block may have the first amount, or the second if its kernel opts in.
constexpr size_t defaultSharedBytes = size_t{48} << 10;
constexpr size_t maxSharedBytes = size_t{227} << 10;

// The simulator's own limits, which turn a hang into a fault.
constexpr uint64_t maxBlockInstructions = uint64_t{1} << 28;
constexpr unsigned maxCallDepth = 256;

constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_LIMITS_H
