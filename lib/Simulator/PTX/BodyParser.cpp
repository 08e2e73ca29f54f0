//===- BodyParser.cpp - Parsing a function's statements -------------------===//

#include "Machine/SharedMemory.h"
#include "Machine/Warp.h"
#include "PTX/Parser.h"

#include <charconv>
#include <utility>

using namespace tokir::sim;

constexpr size_t maxScopeDepth = 64;

void Parser::parseBody() {
  labelTargets.clear();
  inputs.clear();
  usedBytes.reset();
  function->numRegisters = numReservedRegisters;

  size_t outerDepth = scopes.size();
  lexer.expect("{");
  openScope();
  while (scopes.size() > outerDepth) {
    if (lexer.accept("{"))
      openScope();
    else if (lexer.accept("}"))
      scopes.pop_back();
    else if (lexer.accept(".reg"))
      parseRegisters();
    else if (lexer.peek().kind == Token::Name && lexer.peek(1).text == ":")
      parseLabel();
    else if (!lexer.accept(";") && !parseUsedBytes() && !skipAnnotation() &&
             !parseVariable())
      parseInstruction();
  }

  // Control may reach the closing brace.
  function->body.push_back(
      Decoder(*function, "ret", {}, {}).decode(lexer.getLine()));
  for (Instruction &instruction : function->body)
    for (unsigned &target : instruction.targets)
      target = labelTargets[target];
  planConvergence(*function);
}

/// Opens a scope and declares its labels, since branches may come before them.
void Parser::openScope() {
  if (scopes.size() == maxScopeDepth)
    reject("scopes nest too deeply");
  scopes.emplace_back();
  int depth = 0;
  for (size_t i = 0; depth >= 0 && lexer.peek(i).kind != Token::End; ++i) {
    const Token &token = lexer.peek(i);
    depth += (token.text == "{") - (token.text == "}");
    if (depth != 0 || token.kind != Token::Name ||
        lexer.peek(i + 1).text != ":" ||
        lexer.peek(i + 2).text == ".branchtargets")
      continue;
    Symbol label{Symbol::Labels};
    label.labels.push_back(labelTargets.size());
    labelTargets.push_back(0);
    define(token.text, std::move(label));
  }
}

void Parser::parseLabel() {
  std::string_view name = lexer.take().text;
  lexer.expect(":");
  if (!lexer.accept(".branchtargets")) {
    const Symbol *label = lookup(name);
    if (!label || label->kind != Symbol::Labels)
      reject("misplaced label " + quote(name));
    labelTargets[label->labels.front()] = function->body.size();
    return;
  }
  Symbol table{Symbol::Labels};
  do {
    Operand target = parseScalarOperand();
    if (target.labels.size() != 1)
      reject("a branch target must be a label");
    table.labels.push_back(target.labels.front());
  } while (lexer.accept(","));
  lexer.expect(";");
  define(name, std::move(table));
}

void Parser::parseRegisters() {
  std::string_view typeName = lexer.expect(Token::Directive, "a type");
  const Type *type = lookupType(typeName.substr(1));
  if (!type)
    reject("unknown register type " + quote(typeName));
  do {
    std::string_view name = lexer.expect(Token::Name, "a register");
    if (lexer.accept("<")) {
      scopes.back().registerRanges[name] = {lexer.takeCount(UINT32_MAX),
                                            type->getBytes()};
      lexer.expect(">");
    } else {
      define(name,
             {Symbol::Register, function->numRegisters++, type->getBytes()});
    }
  } while (lexer.accept(","));
  lexer.expect(";");
}

const Parser::Symbol *Parser::lookup(std::string_view name) {
  std::string_view stem =
      name.substr(0, name.find_last_not_of("0123456789") + 1);
  uint64_t number = UINT64_MAX;
  std::from_chars(name.data() + stem.size(), name.data() + name.size(), number);

  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if (auto found = scope->symbols.find(name); found != scope->symbols.end())
      return &found->second;
    auto range = scope->registerRanges.find(stem);
    if (range != scope->registerRanges.end() && number < range->second.count) {
      Symbol reg{Symbol::Register, function->numRegisters++,
                 range->second.size};
      return &scope->symbols.emplace(name, reg).first->second;
    }
  }
  return nullptr;
}

/// Takes `.pragma "used_bytes_mask 0x3f"`, if that is next.
bool Parser::parseUsedBytes() {
  constexpr std::string_view prefix = "\"used_bytes_mask ";
  if (lexer.peek().text != ".pragma" ||
      lexer.peek(1).text.substr(0, prefix.size()) != prefix)
    return false;
  lexer.take();
  std::string_view mask = lexer.take().text.substr(prefix.size());
  usedBytes = Lexer(mask.substr(0, mask.find('"'))).takeCount(UINT32_MAX);
  return true;
}

void Parser::parseInstruction() {
  std::optional<Predicate> guard;
  if (lexer.accept("@")) {
    Operand condition = parseScalarOperand();
    if (condition.kind != Operand::Value)
      reject("a guard must be a predicate register");
    guard = {condition.reg, condition.isNegated};
  }

  std::string_view name = lexer.expect(Token::Name, "an instruction");
  unsigned line = lexer.getLine();
  std::vector<std::string_view> modifiers;
  while (lexer.peek().kind == Token::Directive)
    modifiers.push_back(lexer.take().text.substr(1));

  std::vector<Operand> operands;
  if (!lexer.accept(";")) {
    do
      operands.push_back(parseOperand());
    while (lexer.accept(","));
    lexer.expect(";");
  }

  Instruction instruction =
      Decoder(*function, name, std::move(modifiers), std::move(operands))
          .decode(line);
  instruction.guard = guard;
  instruction.usedBytes = std::exchange(usedBytes, std::nullopt);
  instruction.fallsThrough |= guard.has_value();
  function->body.push_back(std::move(instruction));
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

Operand Parser::parseOperand() {
  if (lexer.accept("["))
    return parseAddress();

  const char *closer = lexer.accept("{")   ? "}"
                       : lexer.accept("(") ? ")"
                                           : nullptr;
  if (closer) {
    Operand list(Operand::List);
    while (!lexer.accept(closer)) {
      if (!list.elements.empty())
        lexer.expect(",");
      list.elements.push_back(parseScalarOperand());
    }
    return list;
  }

  Operand first = parseScalarOperand();
  if (!lexer.accept("|"))
    return first;
  Operand pair(Operand::Pair);
  pair.elements = {first, parseScalarOperand()};
  return pair;
}

Operand Parser::parseAddress() {
  Operand address = parseScalarOperand();
  if (address.kind == Operand::Immediate)
    address.reg = getConstant(*function, address.literal.bits);
  else if (address.kind != Operand::Value)
    reject("an address must be a register, a variable or a number");
  address.kind = Operand::Address;
  address.offset = lexer.takeOffset();
  lexer.expect("]");
  return address;
}

Operand Parser::parseScalarOperand() {
  Operand operand(Operand::Value);
  operand.isNegated = lexer.accept("!");
  if (lexer.peek().kind != Token::Name) {
    operand.kind = Operand::Immediate;
    operand.literal = lexer.takeLiteral();
    return operand;
  }

  std::string_view name = lexer.take().text;
  if (name == "_")
    return Operand(Operand::Sink);

  if (const Symbol *symbol = lookup(name)) {
    if (symbol->kind == Symbol::Variable)
      return getVariableAddress(*symbol, lexer.takeOffset());
    if (symbol->kind == Symbol::Labels) {
      operand.kind = Operand::Labels;
      operand.labels = symbol->labels;
      return operand;
    }
    operand.reg = symbol->value;
    operand.registerBits = symbol->size * 8;
    operand.isWritable = true;
    return operand;
  }

  if (auto callee = module.functions.find(name);
      callee != module.functions.end()) {
    operand.kind = Operand::Callee;
    operand.callee = &callee->second;
    return operand;
  }

  std::string fullName(name);
  if (lexer.peek().kind == Token::Directive)
    fullName += lexer.take().text;
  LaneInput special = lookupSpecialRegister(fullName);
  if (!special)
    reject("unknown name " + quote(fullName));
  operand.reg = getInput(fullName, std::move(special));
  return operand;
}

Operand Parser::getVariableAddress(const Symbol &variable, uint64_t offset) {
  Operand operand(Operand::Value);
  operand.space = variable.space;
  operand.slot = {variable.value, variable.size};
  uint64_t address = variable.value + offset;
  if (variable.space == Space::Shared)
    function->sharedVariables.insert(SharedMemory::getIndex(variable.value));
  if (variable.space == Space::Local || variable.space == Space::CallParam)
    operand.reg = getInput(std::to_string(address),
                           [address](const Warp &warp, unsigned) {
                             return warp.getFrameAddress() + address;
                           });
  else
    operand.reg = getConstant(*function, address);
  return operand;
}

Register Parser::getInput(const std::string &key, LaneInput input) {
  auto [entry, isNew] = inputs.try_emplace(key, function->numRegisters);
  if (isNew)
    function->inputs.emplace_back(function->numRegisters++, std::move(input));
  return entry->second;
}
