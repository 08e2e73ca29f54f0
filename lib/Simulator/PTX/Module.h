//===- Module.h - PTX, decoded ----------------------------------*- C++ -*-===//
//
// Every operand becomes a register, be it an immediate, a variable's address or
// a special register, and every instruction becomes a closure over its
// operands. Nothing is looked up while a kernel runs.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_PTX_MODULE_H
#define TOKIR_SIMULATOR_PTX_MODULE_H

#include "Limits.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tokir::sim {

class Allocation;
class Warp;

/// One bit for each lane of a warp.
using LaneMask = uint32_t;

/// An index into a function's registers.
using Register = uint32_t;

/// What an instruction does, for the given lanes.
using Action = std::function<void(Warp &, LaneMask)>;

/// Computes a value that stays fixed while a thread is in a function.
using LaneInput = std::function<uint64_t(const Warp &, unsigned lane)>;

/// The parameters of calls live in local memory, unlike those of a kernel.
enum class Space { Generic, Global, Const, Shared, Local, Param, CallParam };

struct Predicate {
  Register reg;
  bool isNegated;

  bool holdsFor(uint64_t value) const { return (value & 1) != isNegated; }
};

struct Instruction {
  Action action;
  std::optional<Predicate> guard;
  unsigned line = 0;
  /// The instructions that this one may branch to.
  std::vector<unsigned> targets;
  bool fallsThrough = true;
  /// Of a warp's diverged lanes, those at the lowest priority run first.
  unsigned priority = 0;
  /// At the head of a loop, the priority of lanes that have come round again.
  unsigned repeatPriority = 0;
  /// Of a load that the compiler has widened, a bit for each byte that matters.
  std::optional<uint32_t> usedBytes;
  /// It is an `ld.global.nc`, whose cache does not see the kernel's stores.
  bool isReadOnly = false;
};

/// Where a parameter lies among the kernel's, or in the function's frame.
struct Slot {
  size_t offset;
  size_t size;
};

struct Function {
  std::string name;
  bool isKernel = false;
  /// It has a `griddepcontrol.wait`, so it is meant to start early.
  bool waitsForPreviousKernel = false;
  std::vector<Slot> parameters, results;
  size_t parameterBytes = 0;
  /// The local memory that each thread needs.
  size_t frameBytes = 0;
  uint64_t maxThreads = maxBlockThreads;
  std::optional<Dim3> requiredBlock;

  /// Empty in a mere declaration. Otherwise it ends in a return.
  std::vector<Instruction> body;
  unsigned numRegisters = 0;
  std::map<uint64_t, Register> constants;
  std::vector<std::pair<Register, LaneInput>> inputs;

  std::set<const Function *> callees;
  /// Indices into the module's shared variables.
  std::set<unsigned> sharedVariables;
};

struct SharedVariable {
  std::string name;
  size_t size;
  size_t alignment;
};

struct Module {
  std::map<std::string, Function, std::less<>> functions;
  /// The first stands for all of a launch's dynamic shared memory.
  std::vector<SharedVariable> sharedVariables = {
      {"dynamic shared memory", 0, 16}};
  /// The `.global` and `.const` variables.
  std::vector<std::shared_ptr<Allocation>> globals;
};

/// Throws a `Fault` if the text is not PTX that the simulator can run.
std::unique_ptr<Module> parseModule(std::string_view text);

/// Sets the priorities of a function's instructions.
void planConvergence(Function &function);

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_PTX_MODULE_H
