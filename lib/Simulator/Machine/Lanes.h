//===- Lanes.h - Sets of a warp's lanes -------------------------*- C++ -*-===//

#ifndef TOKIR_SIMULATOR_MACHINE_LANES_H
#define TOKIR_SIMULATOR_MACHINE_LANES_H

#include "PTX/Module.h"

namespace tokir::sim {

/// A register: one value for each lane.
using Row = std::array<uint64_t, warpSize>;

constexpr LaneMask laneBit(unsigned lane) { return LaneMask{1} << lane; }

/// `lanes` must not be empty.
inline unsigned firstLane(LaneMask lanes) { return __builtin_ctz(lanes); }

/// The lanes of a mask, as a range.
class Lanes {
public:
  explicit Lanes(LaneMask rest) : rest(rest) {}

  Lanes begin() const { return *this; }
  Lanes end() const { return Lanes(0); }
  unsigned operator*() const { return firstLane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator!=(Lanes other) const { return rest != other.rest; }

private:
  LaneMask rest;
};

/// Those of `lanes` for which `test(lane)` holds.
template <typename Test>
LaneMask filterLanes(LaneMask lanes, const Test &test) {
  LaneMask result = 0;
  for (unsigned lane : Lanes(lanes))
    result |= static_cast<LaneMask>(test(lane)) << lane;
  return result;
}

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_LANES_H
