//===- Order.cpp - Who runs first -----------------------------------------===//

#include "Machine/Order.h"

#include "Fault.h"

#include <cstdlib>
#include <numeric>
#include <string_view>

using namespace tokir::sim;

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat.
Order::Order() {
  const char *variable = std::getenv("TOKIR_SIM_ORDER");
  std::string_view name = variable ? variable : "";
  if (name == "reversed")
    kind = Reversed;
  else if (name == "shuffled")
    kind = Shuffled;
  else if (!name.empty() && name != "forward")
    fail(CUDA_ERROR_INVALID_VALUE,
         "TOKIR_SIM_ORDER is '%s': expected forward, reversed or shuffled",
         variable);
}

Order::Permutation Order::draw(uint64_t count) {
  if (kind == Forward)
    return {count, 0, 1};
  if (kind == Reversed)
    return {count, count - 1, count - 1};
  // A step with no factor of the count visits each number once, with no table.
  std::uniform_int_distribution<uint64_t> below(0, count - 1);
  uint64_t step = below(random);
  while (std::gcd(step, count) != 1)
    ++step;
  return {count, below(random), step};
}
