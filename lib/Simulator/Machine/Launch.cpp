//===- Launch.cpp - One run of a kernel -----------------------------------===//

#include "Machine/Launch.h"

#include "Fault.h"
#include "Machine/Warp.h"

#include <algorithm>
#include <cfenv>
#include <cinttypes>
#include <utility>

using namespace tokir::sim;

/// What a register holds before it is first written.
constexpr uint64_t poison = 0xCDCDCDCDCDCDCDCD;

namespace {
/// Shields the kernel from a caller that rounds oddly or flushes subnormals.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved); }

private:
  std::fenv_t saved;
};
} // namespace

Launch::Launch(const Module &module, const Function &kernel,
               const LaunchShape &shape, std::vector<uint8_t> parameters)
    : kernel(kernel), shape(shape), parameters(std::move(parameters)),
      sharedMemory(module, shape.dynamicSharedBytes, shape.getBlockThreads()) {}

void Launch::run() {
  DefaultFloatEnvironment environment;
  std::vector<Warp> warps;
  for (unsigned index = 0; index * warpSize < shape.getBlockThreads(); ++index)
    warps.emplace_back(*this, index);

  auto [width, height, depth] = shape.grid;
  counts.blocks = uint64_t{width} * height * depth;
  Order::Permutation blocks = order.draw(counts.blocks);
  for (uint64_t turn = 0; turn < counts.blocks; ++turn) {
    uint64_t block = blocks[turn], row = block / width;
    blockIndex = {static_cast<unsigned>(block % width),
                  static_cast<unsigned>(row % height),
                  static_cast<unsigned>(row / height)};
    runBlock(warps);
  }
}

void Launch::runBlock(std::vector<Warp> &warps) {
  sharedMemory.beginBlock();
  for (Warp &warp : warps)
    warp.reset();

  uint64_t deadline = counts.warpInstructions + maxBlockInstructions;
  uint64_t barriers = 0;
  runReadyWarps(warps, deadline);
  for (; releaseBarrier(warps); ++barriers)
    runReadyWarps(warps, deadline);
  counts.barriers = std::max(counts.barriers, barriers);
  for (const Warp &warp : warps)
    counts.longestWarpInstructions =
        std::max(counts.longestWarpInstructions, warp.getNumInstructions());
}

void Launch::runReadyWarps(std::vector<Warp> &warps, uint64_t deadline) {
  for (bool anyRan = true; std::exchange(anyRan, false);) {
    Order::Permutation turns = order.draw(warps.size());
    for (size_t turn = 0; turn < warps.size(); ++turn) {
      Warp &warp = warps[turns[turn]];
      if (warp.getState() != Warp::Ready)
        continue;
      anyRan = true;
      warp.run();
      if (counts.warpInstructions > deadline && warp.getState() == Warp::Ready)
        warp.raise({CUDA_ERROR_LAUNCH_TIMEOUT,
                    format("the block is still running after %" PRIu64
                           " warp instructions",
                           maxBlockInstructions)});
    }
  }
}

/// With no warp able to run, lets all pass the barrier that they wait at.
/// Returns false if they have all finished instead.
bool Launch::releaseBarrier(std::vector<Warp> &warps) {
  auto waiting = std::find_if(warps.begin(), warps.end(), [](const Warp &warp) {
    return warp.getState() == Warp::AtBarrier;
  });
  if (waiting == warps.end())
    return false;

  unsigned votes = 0;
  for (const Warp &warp : warps) {
    if (warp.getState() == Warp::Finished)
      waiting->raise({CUDA_ERROR_LAUNCH_FAILED,
                      format("divergent barrier: thread %u exited without "
                             "reaching it",
                             warp.getThread(0))});
    if (&warp.getInstruction() != &waiting->getInstruction())
      waiting->raise({CUDA_ERROR_LAUNCH_FAILED,
                      format("divergent barrier: thread %u waits at another, "
                             "at line %u",
                             warp.getThread(0), warp.getInstruction().line)});
    votes += warp.getBarrierVotes();
  }
  sharedMemory.synchronizeBlock();
  for (Warp &warp : warps)
    warp.leaveBarrier(votes);
  return true;
}

Allocation &Launch::findAllocation(uint64_t address, size_t size,
                                   const char *access) {
  for (const std::shared_ptr<Allocation> &allocation : allocations)
    if (allocation->contains(address, size))
      return *allocation;
  return *allocations.emplace_back(Allocation::find(address, size, access));
}

std::vector<Row> Launch::takeRegisters(const Function &function) {
  std::vector<std::vector<Row>> &spare = spareRegisters[&function];
  std::vector<Row> registers;
  if (!spare.empty()) {
    registers = std::move(spare.back());
    spare.pop_back();
    return registers;
  }
  Row unwritten;
  unwritten.fill(poison);
  registers.assign(function.numRegisters, unwritten);
  for (auto [value, reg] : function.constants)
    registers[reg].fill(value);
  return registers;
}

void Launch::returnRegisters(const Function &function,
                             std::vector<Row> registers) {
  spareRegisters[&function].push_back(std::move(registers));
}
