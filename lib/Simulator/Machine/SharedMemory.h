//===- SharedMemory.h - Shared memory, and races on it ----------*- C++ -*-===//
//
// Two accesses to a byte race if they come from different threads, one is a
// write, not both are atomic, and no barrier of the block or the warp lies
// between them. Threads that store the same value do not race with each other.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_MACHINE_SHAREDMEMORY_H
#define TOKIR_SIMULATOR_MACHINE_SHAREDMEMORY_H

#include "PTX/Module.h"

namespace tokir::sim {

class SharedMemory {
  /// Each variable has a range of addresses to itself, so that an access past
  /// its end does not land in the next.
  static constexpr unsigned rangeBits = 18;

public:
  static constexpr unsigned maxVariables = (1U << (32 - rangeBits)) - 1;

  /// A variable is no better aligned than it asks to be.
  static uint64_t getAddress(unsigned index, const SharedVariable &variable) {
    return (uint64_t{index + 1} << rangeBits) + variable.alignment;
  }
  static uint64_t getIndex(uint64_t address) {
    return (address >> rangeBits) - 1;
  }

  struct Accessor {
    unsigned line;
    uint16_t thread;
    bool isAtomic;
  };

  SharedMemory(const Module &module, size_t dynamicBytes, unsigned numThreads);

  /// Forgets the last block's contents.
  void beginBlock() { blockStart = lastBlockBarrier = ++now; }
  void synchronizeBlock() { lastBlockBarrier = ++now; }
  void synchronizeLanes(unsigned warp, LaneMask lanes);

  void load(uint64_t address, void *to, size_t size, Accessor by);
  void store(uint64_t address, const void *from, size_t size, Accessor by);

private:
  /// Time advances at each barrier.
  using Time = uint64_t;

  struct Access {
    Time time = 0;
    Accessor by = {};
  };

  struct History {
    /// An atomic write does not hide the last one that was not.
    Access plainWrite;
    Access write;
    /// The last read, the last before it by another lane of the same warp, and
    /// the last by another warp: those most likely to race with a write.
    Access read, otherLaneRead, otherWarpRead;

    void addRead(const Access &access);
  };

  struct Storage {
    std::vector<uint8_t> bytes;
    std::vector<History> history;
  };

  std::pair<uint8_t *, History *> locate(uint64_t address, size_t size,
                                         const char *access);
  std::string describe(uint64_t address) const;
  bool conflicts(const Access &earlier, Accessor by) const;
  [[noreturn]] void reportRace(uint64_t address, const char *access,
                               const char *earlierAccess, Accessor earlier);

  const std::vector<SharedVariable> &variables;
  size_t dynamicBytes;
  /// For each variable; empty until it is used.
  std::vector<Storage> storage;

  Time now = 0, blockStart = 0, lastBlockBarrier = 0;
  /// For each thread, the time before which it has seen all the accesses of
  /// each lane of its warp.
  std::vector<std::array<Time, warpSize>> seen;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_SHAREDMEMORY_H
