//===- SharedMemory.cpp - Shared memory, and races on it ------------------===//

#include "Machine/SharedMemory.h"

#include "Fault.h"
#include "Machine/Lanes.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

using namespace tokir::sim;

SharedMemory::SharedMemory(const Module &module, size_t dynamicBytes,
                           unsigned numThreads)
    : variables(module.sharedVariables), dynamicBytes(dynamicBytes),
      storage(variables.size()), seen(numThreads) {}

void SharedMemory::synchronizeLanes(unsigned warp, LaneMask lanes) {
  auto *seenByLane = &seen[size_t{warp} * warpSize];
  std::array<Time, warpSize> merged = {};
  for (unsigned other : Lanes(~lanes))
    for (unsigned lane : Lanes(lanes))
      merged[other] = std::max(merged[other], seenByLane[lane][other]);
  ++now;
  for (unsigned lane : Lanes(lanes))
    merged[lane] = now;
  for (unsigned lane : Lanes(lanes))
    seenByLane[lane] = merged;
}

std::string SharedMemory::describe(uint64_t address) const {
  uint64_t index = getIndex(address);
  if (index >= variables.size())
    return format("shared address %#" PRIx64, address);
  const SharedVariable &variable = variables[index];
  return format("offset %" PRId64 " of %s (%zu bytes)",
                static_cast<int64_t>(address - getAddress(index, variable)),
                variable.name.c_str(), index ? variable.size : dynamicBytes);
}

std::pair<uint8_t *, SharedMemory::History *>
SharedMemory::locate(uint64_t address, size_t size, const char *access) {
  if (uint64_t index = getIndex(address); index < variables.size()) {
    size_t limit = index ? variables[index].size : dynamicBytes;
    uint64_t offset = address - getAddress(index, variables[index]);
    if (offset < limit && size <= limit - offset) {
      auto &[bytes, history] = storage[index];
      bytes.resize(limit);
      history.resize(limit);
      return {&bytes[offset], &history[offset]};
    }
  }
  fail(CUDA_ERROR_ILLEGAL_ADDRESS,
       "out-of-bounds %s of %zu bytes of shared memory, at %s", access, size,
       describe(address).c_str());
}

bool SharedMemory::conflicts(const Access &earlier, Accessor by) const {
  unsigned other = earlier.by.thread;
  if (earlier.time < lastBlockBarrier || other == by.thread ||
      (earlier.by.isAtomic && by.isAtomic))
    return false;
  return other / warpSize != by.thread / warpSize ||
         earlier.time >= seen[by.thread][other % warpSize];
}

void SharedMemory::reportRace(uint64_t address, const char *access,
                              const char *earlierAccess, Accessor earlier) {
  fail(CUDA_ERROR_LAUNCH_FAILED,
       "shared-memory race at %s: no barrier separates this %s from the %s by "
       "thread %u at line %u",
       describe(address).c_str(), access, earlierAccess, earlier.thread,
       earlier.line);
}

void SharedMemory::History::addRead(const Access &access) {
  if (read.by.thread / warpSize != access.by.thread / warpSize)
    otherWarpRead = read;
  else if (read.by.thread != access.by.thread)
    otherLaneRead = read;
  read = access;
}

void SharedMemory::load(uint64_t address, void *to, size_t size, Accessor by) {
  auto [bytes, history] = locate(address, size, "read");
  for (size_t i = 0; i < size; ++i) {
    History &past = history[i];
    if (past.write.time < blockStart)
      fail(CUDA_ERROR_LAUNCH_FAILED,
           "read of shared memory that was never written, at %s (or a race "
           "with a write that is yet to come)",
           describe(address + i).c_str());
    for (const Access *write : {&past.write, &past.plainWrite})
      if (conflicts(*write, by))
        reportRace(address + i, "read", "write", write->by);
    past.addRead({now, by});
  }
  std::memcpy(to, bytes, size);
}

void SharedMemory::store(uint64_t address, const void *from, size_t size,
                         Accessor by) {
  auto [bytes, history] = locate(address, size, "write");
  bool changesValue = std::memcmp(bytes, from, size) != 0;
  for (size_t i = 0; i < size; ++i) {
    History &past = history[i];
    for (const Access *write : {&past.write, &past.plainWrite})
      if (changesValue && conflicts(*write, by))
        reportRace(address + i, "write", "write", write->by);
    for (const Access *read :
         {&past.read, &past.otherLaneRead, &past.otherWarpRead})
      if (conflicts(*read, by))
        reportRace(address + i, "write", "read", read->by);
    past.write = {now, by};
    if (!by.isAtomic)
      past.plainWrite = past.write;
  }
  std::memcpy(bytes, from, size);
}
