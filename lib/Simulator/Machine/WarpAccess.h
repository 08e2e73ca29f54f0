//===- WarpAccess.h - One instruction's memory traffic ----------*- C++ -*-===//

#ifndef TOKIR_SIMULATOR_MACHINE_WARPACCESS_H
#define TOKIR_SIMULATOR_MACHINE_WARPACCESS_H

#include "Machine/Warp.h"

namespace tokir::sim {

/// What turns an address within a space into a generic one. Global and constant
/// addresses are generic as they stand.
uint64_t getGenericBase(Space space);

/// The space that a generic address lies in; constant memory counts as global.
Space classifyAddress(uint64_t address);

/// Checks, performs and counts the lanes' accesses for one instruction.
class WarpAccess {
public:
  WarpAccess(Warp &warp, Space space, size_t size, bool isAtomic)
      : warp(warp), launch(warp.getLaunch()), space(space), size(size),
        isAtomic(isAtomic) {}

  /// Reads only the bytes that the instruction uses.
  void load(unsigned lane, uint64_t address, void *to);
  void store(unsigned lane, uint64_t address, const void *from);

private:
  class SectorSet {
  public:
    /// Returns the bytes that `address` adds to the traffic.
    unsigned add(uint64_t address);

  private:
    std::array<uint64_t, warpSize> sectors;
    unsigned count = 0;
    uint64_t highest = 0;
  };

  /// Returns the space that `address` is in, and makes it relative to that.
  Space resolve(unsigned lane, uint64_t &address, const char *access);
  void checkOrderOfRead(unsigned lane, uint64_t address);
  void read(unsigned lane, Space actual, uint64_t address, void *to,
            size_t count);
  SharedMemory::Accessor getAccessor(unsigned lane) const;

  Warp &warp;
  Launch &launch;
  Space space;
  size_t size;
  bool isAtomic;
  SectorSet readSectors, writtenSectors;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_WARPACCESS_H
