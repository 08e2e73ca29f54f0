//===- Launch.h - One run of a kernel ---------------------------*- C++ -*-===//
//
// Blocks run one after another. Within a block, warps take turns.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_MACHINE_LAUNCH_H
#define TOKIR_SIMULATOR_MACHINE_LAUNCH_H

#include "Machine/DeviceMemory.h"
#include "Machine/Footprint.h"
#include "Machine/Lanes.h"
#include "Machine/Order.h"
#include "Machine/SharedMemory.h"

namespace tokir::sim {

struct Counts {
  uint64_t readBytes = 0;
  uint64_t writtenBytes = 0;
  uint64_t warpInstructions = 0;
  uint64_t blocks = 0;
  uint64_t longestWarpInstructions = 0;
  uint64_t distinctReadBytes = 0;
  uint64_t barriers = 0;
};

struct LaunchShape {
  Dim3 grid, block;
  size_t dynamicSharedBytes;

  unsigned getBlockThreads() const { return block[0] * block[1] * block[2]; }
};

class Launch {
public:
  /// `shape` must be within the device's limits.
  Launch(const Module &module, const Function &kernel, const LaunchShape &shape,
         std::vector<uint8_t> parameters);

  /// Throws a `Fault` that says where the kernel went wrong.
  void run();

  /// Like `Allocation::find`, but without taking its lock each time.
  Allocation &findAllocation(uint64_t address, size_t size, const char *access);

  /// Registers for a call of `function`, with its constants in place. They are
  /// reused, so that a kernel with no barrier needs just one set.
  std::vector<Row> takeRegisters(const Function &function);
  void returnRegisters(const Function &function, std::vector<Row> registers);

  const Function &kernel;
  const LaunchShape shape;
  const std::vector<uint8_t> parameters;
  Dim3 blockIndex = {};
  SharedMemory sharedMemory;
  Counts counts;
  /// The sectors that any load has read, and what `ld.global.nc` has read.
  Footprint readSectors, readOnly;
  Footprint written;
  /// What the previous kernel wrote, if it may still be running.
  Footprint unfinished;

private:
  void runBlock(std::vector<Warp> &warps);
  /// Until each has finished or waits at a barrier.
  void runReadyWarps(std::vector<Warp> &warps, uint64_t deadline);
  bool releaseBarrier(std::vector<Warp> &warps);

  Order order;
  std::vector<std::shared_ptr<Allocation>> allocations;
  std::map<const Function *, std::vector<std::vector<Row>>> spareRegisters;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_LAUNCH_H
