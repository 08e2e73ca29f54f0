//===- WarpAccess.cpp - One instruction's memory traffic ------------------===//

#include "Machine/WarpAccess.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

using namespace tokir::sim;

// The windows lie above any address that a host can map.
constexpr uint64_t windowBytes = uint64_t{1} << 32;
constexpr uint64_t sharedWindow = uint64_t{0x51} << 56;
constexpr uint64_t localWindow = uint64_t{0x52} << 56;
constexpr uint64_t parameterWindow = uint64_t{0x53} << 56;

uint64_t tokir::sim::getGenericBase(Space space) {
  switch (space) {
  case Space::Shared:
    return sharedWindow;
  case Space::Local:
  case Space::CallParam:
    return localWindow;
  case Space::Param:
    return parameterWindow;
  default:
    return 0;
  }
}

Space tokir::sim::classifyAddress(uint64_t address) {
  for (Space space : {Space::Shared, Space::Local, Space::Param})
    if (address - getGenericBase(space) < windowBytes)
      return space;
  return Space::Global;
}

unsigned WarpAccess::SectorSet::add(uint64_t address) {
  // An aligned access never straddles sectors. Lanes mostly go upwards.
  uint64_t sector = address / sectorBytes;
  auto *end = sectors.data() + count;
  if (sector == highest ||
      (sector < highest && std::find(sectors.data(), end, sector) != end))
    return 0;
  highest = std::max(highest, sector);
  sectors[count++] = sector;
  return sectorBytes;
}

Space WarpAccess::resolve(unsigned lane, uint64_t &address,
                          const char *access) {
  warp.blame(lane);
  if (address & (size - 1))
    fail(CUDA_ERROR_MISALIGNED_ADDRESS,
         "misaligned %s of %zu bytes at address %#" PRIx64, access, size,
         address);
  if (space != Space::Generic)
    return space;
  Space actual = classifyAddress(address);
  address -= getGenericBase(actual);
  return actual;
}

static void checkBounds(uint64_t address, size_t size, size_t limit,
                        const char *access, const char *memory) {
  if (address >= limit || size > limit - address)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS,
         "out-of-bounds %s of %zu bytes at offset %" PRId64
         " of %s (%zu bytes)",
         access, size, static_cast<int64_t>(address), memory, limit);
}

SharedMemory::Accessor WarpAccess::getAccessor(unsigned lane) const {
  return {warp.getInstruction().line,
          static_cast<uint16_t>(warp.getThread(lane)), isAtomic};
}

void WarpAccess::load(unsigned lane, uint64_t address, void *to) {
  Space actual = resolve(lane, address, "read");
  std::optional<uint32_t> usedBytes = warp.getInstruction().usedBytes;
  if (!usedBytes)
    return read(lane, actual, address, to, size);
  for (size_t i = 0; i < size; ++i)
    if (*usedBytes >> i & 1)
      read(lane, actual, address + i, static_cast<uint8_t *>(to) + i, 1);
}

/// Here a read sees every earlier write. On a GPU, these would not.
void WarpAccess::checkOrderOfRead(unsigned lane, uint64_t address) {
  if (!warp.hasWaited(lane) && launch.unfinished.contains(address))
    fail(CUDA_ERROR_LAUNCH_FAILED,
         "read of the previous kernel's output, at address %#" PRIx64
         ", before griddepcontrol.wait",
         address);
  if (!warp.getInstruction().isReadOnly)
    return;
  launch.readOnly.insert(address);
  if (launch.written.contains(address))
    fail(CUDA_ERROR_LAUNCH_FAILED,
         "ld.global.nc of address %#" PRIx64 ", which this kernel has written",
         address);
}

void WarpAccess::read(unsigned lane, Space actual, uint64_t address, void *to,
                      size_t count) {
  if (actual == Space::Global || actual == Space::Const) {
    Allocation &memory = launch.findAllocation(address, count, "read");
    memory.load(address - memory.getAddress(), to, count);
    if (unsigned bytes = memory.isConstant ? 0 : readSectors.add(address)) {
      launch.counts.readBytes += bytes;
      memory.readBytes += bytes;
      if (launch.readSectors.insert(address - address % sectorBytes))
        launch.counts.distinctReadBytes += bytes;
      checkOrderOfRead(lane, address);
    }
  } else if (actual == Space::Shared) {
    launch.sharedMemory.load(address, to, count, getAccessor(lane));
  } else if (actual == Space::Param) {
    checkBounds(address, count, launch.parameters.size(), "read",
                "the parameters");
    std::memcpy(to, &launch.parameters[address], count);
  } else {
    LocalMemory &local = warp.getLocalMemory(lane);
    checkBounds(address, count, local.bytes.size(), "read", "local memory");
    // A parameter may be a structure with padding.
    if (actual == Space::Local &&
        std::memchr(&local.isWritten[address], 0, count))
      fail(CUDA_ERROR_LAUNCH_FAILED,
           "read of local memory that was never written, at offset %" PRIu64,
           address);
    std::memcpy(to, &local.bytes[address], count);
  }
}

void WarpAccess::store(unsigned lane, uint64_t address, const void *from) {
  Space actual = resolve(lane, address, "write");
  if (actual == Space::Global || actual == Space::Const) {
    Allocation &memory = launch.findAllocation(address, size, "write");
    if (memory.isConstant)
      fail(CUDA_ERROR_ILLEGAL_ADDRESS, "write to constant memory");
    memory.store(address - memory.getAddress(), from, size);
    launch.counts.writtenBytes += writtenSectors.add(address);
    launch.written.insert(address);
    if (launch.readOnly.contains(address))
      fail(CUDA_ERROR_LAUNCH_FAILED,
           "write to address %#" PRIx64 ", which ld.global.nc has read",
           address);
  } else if (actual == Space::Shared) {
    launch.sharedMemory.store(address, from, size, getAccessor(lane));
  } else if (actual == Space::Param) {
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "write to a kernel's parameter");
  } else {
    LocalMemory &local = warp.getLocalMemory(lane);
    checkBounds(address, size, local.bytes.size(), "write", "local memory");
    std::memcpy(&local.bytes[address], from, size);
    std::memset(&local.isWritten[address], 1, size);
  }
}
