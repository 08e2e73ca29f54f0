//===- Order.h - Who runs first ---------------------------------*- C++ -*-===//

#ifndef TOKIR_SIMULATOR_MACHINE_ORDER_H
#define TOKIR_SIMULATOR_MACHINE_ORDER_H

#include <cstdint>
#include <random>

namespace tokir::sim {

/// The order of blocks and of warps, as TOKIR_SIM_ORDER asks for it.
class Order {
public:
  /// Fails if the variable has an unknown value.
  Order();

  /// A permutation of the numbers below `count`.
  struct Permutation {
    uint64_t operator[](uint64_t turn) const {
      return (first + static_cast<unsigned __int128>(turn) * step) % count;
    }

    uint64_t count, first, step;
  };
  /// A shuffled order gives another each time.
  Permutation draw(uint64_t count);

private:
  enum Kind { Forward, Reversed, Shuffled };

  Kind kind = Forward;
  std::mt19937_64 random;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_MACHINE_ORDER_H
