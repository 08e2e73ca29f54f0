//===- DeviceMemory.h - Global memory ---------------------------*- C++ -*-===//
//
// Device addresses come from a range that the host cannot touch, and the bytes
// lie elsewhere. Allocations are far apart and addresses are slow to be reused,
// so a stray or stale pointer finds nothing.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_MACHINE_DEVICEMEMORY_H
#define TOKIR_SIMULATOR_MACHINE_DEVICEMEMORY_H

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace tokir::sim {

/// A block of device memory, and a record of which bytes have been written.
/// Callers check their offsets with `contains`.
class Allocation {
public:
  /// The memory can be found by its address for as long as it has an owner.
  static std::shared_ptr<Allocation> create(size_t size);

  /// Returns the allocation that holds all of a range, or fails, saying that
  /// `access` ("read", "write") is out of bounds.
  static std::shared_ptr<Allocation> find(uint64_t address, size_t size,
                                          const char *access);

  static bool isDeviceAddress(const void *pointer);

  explicit Allocation(size_t size);
  Allocation(const Allocation &) = delete;
  ~Allocation();

  uint64_t getAddress() const { return address; }

  bool contains(uint64_t start, size_t count) const {
    return start - address < size && count <= size - (start - address);
  }

  /// For kernels. `load` fails on a byte that was never written.
  void load(size_t offset, void *to, size_t count) const;
  void store(size_t offset, const void *from, size_t count);

  /// For copies, which may carry bytes that were never written. The host sees
  /// those as 0xCD.
  void read(size_t offset, void *to, size_t count) const;
  void write(size_t offset, const void *from, size_t count);
  void copy(size_t offset, const Allocation &from, size_t fromOffset,
            size_t count);
  void fill(size_t offset, uint32_t value, size_t valueBytes, size_t count);
  void markWritten(size_t offset, size_t count);

  bool isConstant = false;
  /// This allocation's share of what all kernels have counted as read.
  std::atomic<uint64_t> readBytes = 0;

private:
  /// The first byte of a range that was never written, or else its end.
  size_t findUnwritten(size_t offset, size_t count) const;

  uint64_t address = 0;
  size_t size;
  uint8_t *data;
  /// A byte has been written if it is below `writtenPrefix` or its flag is set.
  /// The prefix spares a large input the memory for its flags.
  uint8_t *writtenFlags;
  std::atomic<size_t> writtenPrefix = 0;
  std::mutex prefixMutex;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_DEVICEMEMORY_H
