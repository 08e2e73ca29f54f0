//===- Decoder.h - From an instruction's text to its action -----*- C++ -*-===//
//
// Each family of instructions has a table from names to decode functions. Such
// a function takes the modifiers and operands that it understands, and returns
// the action. An instruction with anything left over is rejected, so nothing is
// ever ignored by accident.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_INSTRUCTIONS_DECODER_H
#define TOKIR_SIMULATOR_INSTRUCTIONS_DECODER_H

#include "Machine/Warp.h"
#include "PTX/Lexer.h"
#include "PTX/Types.h"

#include <algorithm>
#include <utility>

namespace tokir::sim {

/// Every function has a register for results that go to `_`, and one for the
/// carry flag.
constexpr Register sinkRegister = 0;
constexpr Register carryRegister = 1;
constexpr unsigned numReservedRegisters = 2;

struct Operand {
  /// A `List` is `{a, b}` or `(a, b)`, and a `Pair` is `a|b`.
  enum Kind { Value, Immediate, Sink, Address, List, Pair, Labels, Callee };

  explicit Operand(Kind kind) : kind(kind) {}

  Kind kind;
  /// A value, or the base of an address.
  Register reg = 0;
  unsigned registerBits = 64;
  bool isWritable = false;
  bool isNegated = false;
  /// If `reg` holds a variable's address, where the variable is.
  Space space = Space::Generic;
  Slot slot = {};
  uint64_t offset = 0;
  Literal literal = {};
  std::vector<Operand> elements;
  std::vector<unsigned> labels;
  const Function *callee = nullptr;
};

Register getConstant(Function &function, uint64_t value);
uint64_t convertLiteral(Literal literal, Type type);

/// The action that sets `result` to `fn(sources...)` in each lane.
template <typename Fn, typename... Sources>
Action lanewise(const Fn &fn, Register result, Sources... sources) {
  return [=](Warp &warp, LaneMask lanes) {
    Row *registers = &warp[0];
    for (unsigned lane : Lanes(lanes))
      registers[result][lane] = fn(registers[sources][lane]...);
  };
}

/// Runs `action` with the host's rounding set.
Action withRounding(Rounding rounding, Action action);

class Decoder {
public:
  Decoder(Function &function, std::string_view name,
          std::vector<std::string_view> modifiers,
          std::vector<Operand> operands);

  Instruction decode(unsigned line);

  std::string_view getName() const { return name; }
  Function &getFunction() const { return function; }
  Instruction &getInstruction() { return instruction; }

  // Modifiers. A list of choices is their names, separated by spaces.

  /// Takes the first modifier that is among the choices; empty if none is.
  std::string_view takeAny(std::string_view choices);
  bool take(std::string_view modifier) { return !takeAny(modifier).empty(); }
  std::string_view require(std::string_view choices);
  /// Takes the first type, which must be among the choices.
  Type takeType(std::string_view choices);
  /// Takes one of `.rn`, `.rz`, `.rm` and `.rp`, or of `.rni` and so on.
  std::optional<Rounding> takeRounding(bool toInteger = false);

  // Operands, by position.

  size_t getNumOperands() const { return operands.size(); }
  const Operand &getOperand(unsigned index);
  const Operand &getOperand(unsigned index, Operand::Kind kind);
  /// The elements of a list; any other operand is a list of one.
  std::vector<Operand> getElements(unsigned index);

  Register getResult(const Operand &operand) const;
  Register getResult() { return getResult(getOperand(0)); }
  std::vector<Register> getResults(const std::vector<Operand> &list) const;
  /// For `a|b`, or for just `a` with the second result discarded.
  std::pair<Register, Register> getResultPair();
  /// `type` says how to read an immediate.
  Register getSource(const Operand &operand, Type type);
  Register getSource(unsigned index, Type type) {
    return getSource(getOperand(index), type);
  }
  std::vector<Register> getSources(const std::vector<Operand> &list, Type type);
  Predicate getPredicate(unsigned index);

  /// The action for the usual form, `result, source, ...`, given each source's
  /// type.
  template <typename Fn, typename... Types>
  Action compute(const Fn &fn, Types... types) {
    return computeAt(fn, std::index_sequence_for<Types...>(), types...);
  }

private:
  template <typename Fn, size_t... Indices, typename... Types>
  Action computeAt(const Fn &fn, std::index_sequence<Indices...>,
                   Types... types) {
    return lanewise(fn, getResult(), getSource(Indices + 1, types)...);
  }

  Function &function;
  std::string_view name;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  size_t numOperandsUsed = 0;
  Instruction instruction;
};

using DecodeFunction = Action (*)(Decoder &);
using InstructionTable = std::map<std::string_view, DecodeFunction>;

// Float instructions share names with integer ones; their types tell them
// apart.
InstructionTable getFloatInstructions();
InstructionTable getIntegerInstructions();
InstructionTable getBitInstructions();
InstructionTable getCompareInstructions();
InstructionTable getConvertInstructions();
InstructionTable getLoadStoreInstructions();
InstructionTable getWarpWideInstructions();
InstructionTable getMatrixInstructions();
InstructionTable getControlInstructions();

/// The smaller or larger of two floats, with -0 below +0. A NaN wins if
/// `propagateNaN` is set, and otherwise loses.
double pickFloat(double a, double b, bool wantMax, bool propagateNaN);

/// What `.sat` does to a float: clamps it to [0, 1], with NaN as 0.
inline double saturateFloat(double value) {
  return value > 0 ? std::min(value, 1.0) : 0;
}

/// What `.relu` does, which is to keep a NaN.
inline double rectify(double value) { return value <= 0 ? 0 : value; }

/// One of `add`, `min`, `max`, `and`, `or` and `xor`, on integers of `type`.
std::function<uint64_t(uint64_t, uint64_t)>
getIntegerReduction(std::string_view name, Type type);

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_INSTRUCTIONS_DECODER_H
