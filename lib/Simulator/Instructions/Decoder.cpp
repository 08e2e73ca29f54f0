//===- Decoder.cpp - From an instruction's text to its action -------------===//

#include "Instructions/Decoder.h"

#include <algorithm>

using namespace tokir::sim;

Register tokir::sim::getConstant(Function &function, uint64_t value) {
  auto [entry, isNew] =
      function.constants.try_emplace(value, function.numRegisters);
  function.numRegisters += isNew;
  return entry->second;
}

uint64_t tokir::sim::convertLiteral(Literal literal, Type type) {
  if (literal.kind == Literal::Integer || !type.isFloat())
    return literal.bits;
  Type written = literal.kind == Literal::Float32 ? f32Type : f64Type;
  if (written.bits == type.bits)
    return literal.bits;
  return type.fromDouble(written.toDouble(literal.bits));
}

Action tokir::sim::withRounding(Rounding rounding, Action action) {
  if (rounding == Rounding::Nearest)
    return action;
  return [rounding, action = std::move(action)](Warp &warp, LaneMask lanes) {
    RoundingScope scope(rounding);
    action(warp, lanes);
  };
}

static DecodeFunction findDecodeFunction(std::string_view name, bool isFloat) {
  static const InstructionTable floats = getFloatInstructions();
  static const InstructionTable others = [] {
    InstructionTable all;
    for (auto getFamily : {getIntegerInstructions, getBitInstructions,
                           getCompareInstructions, getConvertInstructions,
                           getLoadStoreInstructions, getWarpWideInstructions,
                           getMatrixInstructions, getControlInstructions})
      all.merge(getFamily());
    return all;
  }();
  if (auto found = floats.find(name); isFloat && found != floats.end())
    return found->second;
  auto found = others.find(name);
  if (found == others.end())
    reject("unknown instruction");
  return found->second;
}

Decoder::Decoder(Function &function, std::string_view name,
                 std::vector<std::string_view> modifiers,
                 std::vector<Operand> operands)
    : function(function), name(name), modifiers(std::move(modifiers)),
      operands(std::move(operands)) {}

Instruction Decoder::decode(unsigned line) {
  std::string spelling(name);
  bool isFloat = false;
  for (std::string_view modifier : modifiers) {
    spelling.append(".").append(modifier);
    const Type *type = lookupType(modifier);
    isFloat |= type && type->isFloat();
  }

  try {
    instruction.action = findDecodeFunction(name, isFloat)(*this);
    if (!modifiers.empty())
      reject("unknown modifier ." + std::string(modifiers.front()));
    if (numOperandsUsed < operands.size())
      reject("too many operands");
  } catch (Fault &fault) {
    fault.message += " in " + quote(spelling);
    throw;
  }
  instruction.line = line;
  return std::move(instruction);
}

//===----------------------------------------------------------------------===//
// Modifiers
//===----------------------------------------------------------------------===//

static bool isAmong(std::string_view word, std::string_view choices) {
  for (size_t start = 0; start < choices.size();) {
    size_t end = std::min(choices.find(' ', start), choices.size());
    if (choices.substr(start, end - start) == word)
      return true;
    start = end + 1;
  }
  return false;
}

std::string_view Decoder::takeAny(std::string_view choices) {
  auto found = std::find_if(
      modifiers.begin(), modifiers.end(),
      [&](std::string_view modifier) { return isAmong(modifier, choices); });
  if (found == modifiers.end())
    return {};
  std::string_view modifier = *found;
  modifiers.erase(found);
  return modifier;
}

std::string_view Decoder::require(std::string_view choices) {
  std::string_view modifier = takeAny(choices);
  if (modifier.empty())
    reject("expected one of the modifiers " + quote(choices));
  return modifier;
}

Type Decoder::takeType(std::string_view choices) {
  auto found = std::find_if(modifiers.begin(), modifiers.end(), lookupType);
  if (found == modifiers.end() || !isAmong(*found, choices))
    reject("expected one of the types " + quote(choices));
  Type type = *lookupType(*found);
  modifiers.erase(found);
  return type;
}

std::optional<Rounding> Decoder::takeRounding(bool toInteger) {
  std::string_view mode =
      takeAny(toInteger ? "rni rzi rmi rpi" : "rn rz rm rp");
  if (mode.empty())
    return std::nullopt;
  constexpr Rounding modes[] = {Rounding::Nearest, Rounding::Zero,
                                Rounding::Down, Rounding::Up};
  return modes[std::string_view("nzmp").find(mode[1])];
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

const Operand &Decoder::getOperand(unsigned index) {
  if (index >= operands.size())
    reject("too few operands");
  numOperandsUsed = std::max<size_t>(numOperandsUsed, index + 1);
  return operands[index];
}

const Operand &Decoder::getOperand(unsigned index, Operand::Kind kind) {
  const Operand &operand = getOperand(index);
  if (operand.kind != kind)
    reject(format("operand %u is of the wrong kind", index + 1));
  return operand;
}

std::vector<Operand> Decoder::getElements(unsigned index) {
  const Operand &operand = getOperand(index);
  return operand.kind == Operand::List ? operand.elements
                                       : std::vector<Operand>{operand};
}

Register Decoder::getResult(const Operand &operand) const {
  if (operand.kind == Operand::Sink)
    return sinkRegister;
  if (operand.kind != Operand::Value || !operand.isWritable ||
      operand.isNegated)
    reject("a result must be a register");
  return operand.reg;
}

std::vector<Register>
Decoder::getResults(const std::vector<Operand> &list) const {
  std::vector<Register> results(list.size());
  for (size_t i = 0; i < list.size(); ++i)
    results[i] = getResult(list[i]);
  return results;
}

std::pair<Register, Register> Decoder::getResultPair() {
  const Operand &operand = getOperand(0);
  if (operand.kind != Operand::Pair)
    return {getResult(operand), sinkRegister};
  return {getResult(operand.elements[0]), getResult(operand.elements[1])};
}

Register Decoder::getSource(const Operand &operand, Type type) {
  if (operand.isNegated ||
      (operand.kind != Operand::Value && operand.kind != Operand::Immediate))
    reject("a source must be a register or a number");
  if (operand.kind == Operand::Value)
    return operand.reg;
  return getConstant(function, convertLiteral(operand.literal, type));
}

std::vector<Register> Decoder::getSources(const std::vector<Operand> &list,
                                          Type type) {
  std::vector<Register> sources(list.size());
  for (size_t i = 0; i < list.size(); ++i)
    sources[i] = getSource(list[i], type);
  return sources;
}

Predicate Decoder::getPredicate(unsigned index) {
  Operand operand = getOperand(index);
  bool isNegated = std::exchange(operand.isNegated, false);
  return {getSource(operand, predType), isNegated};
}
