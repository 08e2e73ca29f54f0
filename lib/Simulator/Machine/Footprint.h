//===- Footprint.h - The memory that a launch touched -----------*- C++ -*-===//

#ifndef TOKIR_SIMULATOR_MACHINE_FOOTPRINT_H
#define TOKIR_SIMULATOR_MACHINE_FOOTPRINT_H

#include <bitset>
#include <cstdint>
#include <unordered_map>

namespace tokir::sim {

/// A set of places in global memory, each of 16 bytes. No two tensors share
/// one.
class Footprint {
public:
  /// Returns whether the place is new.
  bool insert(uint64_t address) {
    auto place = pages[address / pageBytes][address % pageBytes / placeBytes];
    bool isNew = !place;
    place = true;
    return isNew;
  }

  bool contains(uint64_t address) const {
    auto page = pages.find(address / pageBytes);
    return page != pages.end() &&
           page->second[address % pageBytes / placeBytes];
  }

private:
  static constexpr uint64_t placeBytes = 16, pageBytes = 1 << 16;
  std::unordered_map<uint64_t, std::bitset<pageBytes / placeBytes>> pages;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_FOOTPRINT_H
