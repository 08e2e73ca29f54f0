//===- DeviceMemory.cpp - Global memory -----------------------------------===//

#include "Machine/DeviceMemory.h"

#include "Fault.h"
#include "Limits.h"

#include <algorithm>
#include <cinttypes>
#include <csignal>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

using namespace tokir::sim;

constexpr size_t addressSpaceBytes = size_t{1} << 40;
constexpr size_t gapBytes = size_t{1} << 20;
constexpr uint8_t neverWrittenByte = 0xCD;

/// Maps zeroed pages that cost nothing until they are touched.
static void *mapPages(size_t size, int protection) {
  void *pages = mmap(nullptr, size, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    fail(CUDA_ERROR_OUT_OF_MEMORY, "the host cannot map %zu bytes", size);
  return pages;
}

//===----------------------------------------------------------------------===//
// Device addresses
//===----------------------------------------------------------------------===//

static std::atomic<uint64_t> firstAddress;
static struct sigaction previousAction;

bool Allocation::isDeviceAddress(const void *pointer) {
  return firstAddress &&
         reinterpret_cast<uint64_t>(pointer) - firstAddress < addressSpaceBytes;
}

/// Explains a crash on a device pointer, then lets it take its course.
static void handleSegfault(int signal, siginfo_t *info, void *context) {
  constexpr std::string_view message =
      "tokir simulator: host access to device memory\n";
  bool isFromAccess = info->si_code > 0;
  if (isFromAccess && Allocation::isDeviceAddress(info->si_addr)) {
    [[maybe_unused]] ssize_t written =
        write(STDERR_FILENO, message.data(), message.size());
  }
  if (previousAction.sa_flags & SA_SIGINFO)
    return previousAction.sa_sigaction(signal, info, context);
  sigaction(signal, &previousAction, nullptr);
  if (!isFromAccess)
    raise(signal);
}

namespace {
struct AddressSpace {
  struct Entry {
    size_t size;
    std::weak_ptr<Allocation> allocation;
  };

  /// Never destroyed: memory may be freed while the process exits.
  static AddressSpace &get() {
    static auto *space = new AddressSpace;
    return *space;
  }

  AddressSpace() {
    firstAddress =
        reinterpret_cast<uint64_t>(mapPages(addressSpaceBytes, PROT_NONE));
    next = firstAddress + gapBytes;
    struct sigaction action = {};
    action.sa_sigaction = handleSegfault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &previousAction);
  }

  /// Takes the next free range, going round the address space at most once.
  uint64_t findRoom(size_t size) {
    size_t span = alignUp(size, gapBytes) + gapBytes;
    for (int laps = 0; laps < 2 && size <= deviceMemoryBytes - usedBytes;) {
      auto after = entries.lower_bound(next);
      if (next + span > firstAddress + addressSpaceBytes) {
        next = firstAddress + gapBytes;
        ++laps;
      } else if (after != entries.end() && after->first < next + span) {
        next = after->first + alignUp(after->second.size, gapBytes) + gapBytes;
      } else {
        next += span;
        return next - span;
      }
    }
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         "cannot allocate %zu bytes: %zu of the device's %zu are in use", size,
         usedBytes, deviceMemoryBytes);
  }

  std::mutex mutex;
  std::map<uint64_t, Entry> entries;
  uint64_t next;
  size_t usedBytes = 0;
};
} // namespace

std::shared_ptr<Allocation> Allocation::create(size_t size) {
  if (size > deviceMemoryBytes)
    fail(CUDA_ERROR_OUT_OF_MEMORY,
         "cannot allocate %zu bytes: the device has %zu", size,
         deviceMemoryBytes);
  AddressSpace &space = AddressSpace::get();
  auto allocation = std::make_shared<Allocation>(size);
  std::lock_guard lock(space.mutex);
  uint64_t address = space.findRoom(size);
  space.entries[address] = {size, allocation};
  space.usedBytes += size;
  allocation->address = address;
  return allocation;
}

std::shared_ptr<Allocation> Allocation::find(uint64_t address, size_t size,
                                             const char *access) {
  AddressSpace &space = AddressSpace::get();
  std::shared_ptr<Allocation> nearest;
  {
    std::lock_guard lock(space.mutex);
    auto after = space.entries.upper_bound(address + gapBytes / 2);
    if (after != space.entries.begin())
      nearest = std::prev(after)->second.allocation.lock();
  }
  if (nearest && nearest->contains(address, size))
    return nearest;

  if (!isDeviceAddress(reinterpret_cast<void *>(address)))
    fail(CUDA_ERROR_ILLEGAL_ADDRESS,
         "%s of %zu bytes at %#" PRIx64 ", which is not a device address",
         access, size, address);
  if (nearest && address < nearest->address + nearest->size + gapBytes / 2)
    fail(CUDA_ERROR_ILLEGAL_ADDRESS,
         "out-of-bounds %s of %zu bytes at offset %" PRId64
         " of an allocation of %zu bytes",
         access, size, static_cast<int64_t>(address - nearest->address),
         nearest->size);
  fail(CUDA_ERROR_ILLEGAL_ADDRESS,
       "out-of-bounds %s of %zu bytes at %#" PRIx64
       ", which was freed or never allocated",
       access, size, address);
}

//===----------------------------------------------------------------------===//
// Contents
//===----------------------------------------------------------------------===//

/// The data, then its flags; never empty.
static size_t getMappedBytes(size_t size) { return 2 * size + 1; }

Allocation::Allocation(size_t size)
    : size(size), data(static_cast<uint8_t *>(
                      mapPages(getMappedBytes(size), PROT_READ | PROT_WRITE))),
      writtenFlags(data + size) {}

// The address space exists before any allocation, so getting it cannot fail.
// NOLINTNEXTLINE(bugprone-exception-escape)
Allocation::~Allocation() {
  munmap(data, getMappedBytes(size));
  AddressSpace &space = AddressSpace::get();
  std::lock_guard lock(space.mutex);
  if (space.entries.erase(address))
    space.usedBytes -= size;
}

size_t Allocation::findUnwritten(size_t offset, size_t count) const {
  size_t end = offset + count;
  size_t start = std::max<size_t>(offset, writtenPrefix);
  if (start >= end)
    return end;
  const void *flag = std::memchr(writtenFlags + start, 0, end - start);
  return flag ? static_cast<const uint8_t *>(flag) - writtenFlags : end;
}

void Allocation::markWritten(size_t offset, size_t count) {
  std::lock_guard lock(prefixMutex);
  if (offset <= writtenPrefix)
    writtenPrefix = std::max<size_t>(writtenPrefix, offset + count);
  else
    std::memset(writtenFlags + offset, 1, count);
}

void Allocation::load(size_t offset, void *to, size_t count) const {
  if (size_t at = findUnwritten(offset, count); at != offset + count)
    fail(CUDA_ERROR_LAUNCH_FAILED,
         "read of global memory that was never written, at offset %zu of an "
         "allocation of %zu bytes",
         at, size);
  std::memcpy(to, data + offset, count);
}

void Allocation::store(size_t offset, const void *from, size_t count) {
  std::memcpy(data + offset, from, count);
  std::memset(writtenFlags + offset, 1, count);
}

void Allocation::read(size_t offset, void *to, size_t count) const {
  auto *bytes = static_cast<uint8_t *>(to);
  std::memcpy(bytes, data + offset, count);
  for (size_t at = findUnwritten(offset, count); at < offset + count; ++at)
    if (!writtenFlags[at])
      bytes[at - offset] = neverWrittenByte;
}

void Allocation::write(size_t offset, const void *from, size_t count) {
  std::memcpy(data + offset, from, count);
  markWritten(offset, count);
}

void Allocation::fill(size_t offset, uint32_t value, size_t valueBytes,
                      size_t count) {
  if (valueBytes == 1 || value == 0)
    std::memset(data + offset, value, count);
  else
    for (size_t at = offset; at < offset + count; at += valueBytes)
      std::memcpy(data + at, &value, valueBytes);
  markWritten(offset, count);
}

void Allocation::copy(size_t offset, const Allocation &from, size_t fromOffset,
                      size_t count) {
  size_t written = from.findUnwritten(fromOffset, count) - fromOffset;
  std::memmove(data + offset, from.data + fromOffset, count);
  if (written < count) {
    // Bytes are about to become unwritten, which only flags can express.
    std::lock_guard lock(prefixMutex);
    size_t start = offset + written;
    if (start < writtenPrefix) {
      std::memset(writtenFlags + start, 1, writtenPrefix - start);
      writtenPrefix = start;
    }
    std::memmove(writtenFlags + start, from.writtenFlags + fromOffset + written,
                 count - written);
  }
  markWritten(offset, written);
}
