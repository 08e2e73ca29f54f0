//===- Parser.cpp - Parsing a module's declarations -----------------------===//

#include "PTX/Parser.h"

#include "Fault.h"
#include "Machine/DeviceMemory.h"
#include "Machine/SharedMemory.h"

#include <algorithm>

using namespace tokir::sim;

std::unique_ptr<Module> tokir::sim::parseModule(std::string_view text) {
  auto module = std::make_unique<Module>();
  Parser(text, *module).parse();
  return module;
}

void Parser::parse() {
  try {
    lexer.expect(".version");
    lexer.expect(Token::Number, "a version");
    while (lexer.peek().kind != Token::End)
      parseTopLevel();
  } catch (Fault &fault) {
    std::string location = format("PTX line %u: ", lexer.getLine());
    if (function)
      location = (function->isKernel ? "kernel " : "function ") +
                 quote(function->name) + ", " + location;
    fault.message.insert(0, location);
    throw;
  }
  checkCallsAreDefined();
}

void Parser::checkCallsAreDefined() {
  for (const auto &[name, caller] : module.functions)
    for (const Function *callee : caller.callees)
      if (callee->body.empty())
        reject(quote(name) + " calls " + quote(callee->name) +
               ", which the module does not define");
}

void Parser::parseTopLevel() {
  if (skipAnnotation())
    return;
  if (lexer.accept(".target"))
    return lexer.skipLine();
  if (lexer.accept(".address_size"))
    return lexer.expect("64");

  // Linkage does not matter: modules are never linked.
  for (const char *linkage : {".visible", ".extern", ".weak", ".common"})
    lexer.accept(linkage);
  if (lexer.accept(".entry"))
    parseFunction(/*isKernel=*/true);
  else if (lexer.accept(".func"))
    parseFunction(/*isKernel=*/false);
  else if (!parseVariable())
    lexer.rejectNext("a function or a variable");
}

/// Skips a directive that only speaks to a debugger or an optimiser.
bool Parser::skipAnnotation() {
  if (lexer.accept(".loc") || lexer.accept(".file"))
    lexer.skipLine();
  else if (lexer.accept(".pragma"))
    lexer.skipPast(";");
  else if (lexer.accept(".section"))
    lexer.skipPast("}");
  else
    return false;
  return true;
}

void Parser::define(std::string_view name, Symbol symbol) {
  if (!scopes.back().symbols.emplace(name, std::move(symbol)).second)
    reject(quote(name) + " is defined twice");
}

//===----------------------------------------------------------------------===//
// Variables
//===----------------------------------------------------------------------===//

bool Parser::parseVariable() {
  if (lexer.accept(".global"))
    parseGlobalVariable(Space::Global);
  else if (lexer.accept(".const"))
    parseGlobalVariable(Space::Const);
  else if (lexer.accept(".shared"))
    parseSharedVariable();
  else if (function && lexer.accept(".local"))
    parseFrameVariable(Space::Local);
  else if (function && lexer.accept(".param"))
    parseFrameVariable(Space::CallParam);
  else
    return false;
  lexer.expect(";");
  return true;
}

Parser::Declaration Parser::parseDeclaration() {
  size_t alignment = lexer.accept(".align") ? lexer.takeCount(4096) : 1;
  if (alignment == 0 || (alignment & (alignment - 1)) != 0)
    reject("an alignment must be a power of two");
  std::string_view typeName = lexer.expect(Token::Directive, "a type");
  const Type *type = lookupType(typeName.substr(1));
  if (!type || type->kind == Type::Predicate)
    reject("unknown type " + quote(typeName));

  // What a pointer parameter promises about its target.
  if (lexer.accept(".ptr")) {
    for (const char *space : {".global", ".const", ".shared", ".local"})
      lexer.accept(space);
    if (lexer.accept(".align"))
      lexer.takeCount(UINT32_MAX);
  }

  std::string_view name = lexer.expect(Token::Name, "a name");
  size_t size = type->getBytes();
  alignment = std::max(alignment, size);
  while (lexer.accept("[")) {
    size_t limit = deviceMemoryBytes / std::max<size_t>(size, 1);
    size *= lexer.peek().text == "]" ? 0 : lexer.takeCount(limit);
    lexer.expect("]");
  }
  return {name, *type, alignment, size};
}

void Parser::parseGlobalVariable(Space space) {
  Declaration variable = parseDeclaration();
  std::string bytes;
  if (lexer.accept("="))
    parseInitializer(variable.type, bytes);
  size_t size = variable.size ? variable.size : bytes.size();
  if (bytes.size() > size)
    reject("too many values for " + quote(variable.name));

  // What the initializer leaves out is zero.
  std::shared_ptr<Allocation> memory = Allocation::create(size);
  memory->markWritten(0, size);
  memory->write(0, bytes.data(), bytes.size());
  memory->isConstant = space == Space::Const;
  module.globals.push_back(memory);
  define(variable.name, {Symbol::Variable, memory->getAddress(), size, space});
}

void Parser::parseInitializer(Type type, std::string &bytes) {
  bool isList = lexer.accept("{");
  do {
    uint64_t value = parseInitialValue(type);
    bytes.append(reinterpret_cast<const char *>(&value), type.getBytes());
  } while (isList && lexer.accept(","));
  if (isList)
    lexer.expect("}");
}

uint64_t Parser::parseInitialValue(Type type) {
  if (lexer.peek().kind != Token::Name)
    return convertLiteral(lexer.takeLiteral(), type);

  // Global and constant addresses are generic ones already.
  bool isGeneric = lexer.accept("generic") && lexer.accept("(");
  std::string_view name = lexer.expect(Token::Name, "a variable");
  const Symbol *symbol = lookup(name);
  if (!symbol ||
      (symbol->space != Space::Global && symbol->space != Space::Const))
    reject(quote(name) + " is not a global or constant variable");
  if (isGeneric)
    lexer.expect(")");
  return symbol->value + lexer.takeOffset();
}

void Parser::parseSharedVariable() {
  Declaration variable = parseDeclaration();
  std::vector<SharedVariable> &all = module.sharedVariables;
  if (variable.size > defaultSharedBytes)
    reject(format("a shared variable may have %zu bytes, not %zu",
                  defaultSharedBytes, variable.size));
  if (all.size() == SharedMemory::maxVariables)
    reject("too many shared variables");

  unsigned index = variable.size == 0 ? 0 : all.size();
  if (index != 0)
    all.push_back(
        {std::string(variable.name), variable.size, variable.alignment});
  define(variable.name,
         {Symbol::Variable, SharedMemory::getAddress(index, all[index]),
          variable.size, Space::Shared});
}

Slot Parser::parseFrameVariable(Space space) {
  Declaration variable = parseDeclaration();
  bool isParameter = space == Space::Param;
  size_t &end = isParameter ? function->parameterBytes : function->frameBytes;
  size_t limit = isParameter ? maxParameterBytes : maxLocalBytes;
  Slot slot{alignUp(end, variable.alignment), variable.size};
  end = slot.offset + slot.size;
  if (end > limit)
    reject(format("%s may take %zu bytes, not %zu",
                  isParameter ? "parameters" : "local variables", limit, end));
  define(variable.name, {Symbol::Variable, slot.offset, slot.size, space});
  return slot;
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

void Parser::parseFunction(bool isKernel) {
  // Look past the results for the name, which says where they belong.
  size_t ahead = 0;
  if (lexer.peek().text == "(")
    while (lexer.peek(ahead).kind != Token::End)
      if (lexer.peek(ahead++).text == ")")
        break;
  std::string name(lexer.peek(ahead).text);
  bool isKnown = module.functions.count(name);
  function = &module.functions[name];
  if (!function->body.empty() || (isKnown && isKernel))
    reject("the name is taken");
  *function = {};
  function->name = name;
  function->isKernel = isKernel;

  scopes.emplace_back();
  if (!isKernel)
    function->results = parseParameters();
  lexer.expect(Token::Name, "a function's name");
  function->parameters = parseParameters();
  parseTuningDirectives();
  if (isKernel || !lexer.accept(";"))
    parseBody();
  scopes.pop_back();
  function = nullptr;
}

std::vector<Slot> Parser::parseParameters() {
  std::vector<Slot> slots;
  if (!lexer.accept("(") || lexer.accept(")"))
    return slots;
  do {
    lexer.expect(".param");
    slots.push_back(parseFrameVariable(function->isKernel ? Space::Param
                                                          : Space::CallParam));
  } while (lexer.accept(","));
  lexer.expect(")");
  return slots;
}

void Parser::parseTuningDirectives() {
  while (lexer.peek().kind == Token::Directive) {
    if (lexer.accept(".maxntid")) {
      Dim3 dims = parseDims();
      function->maxThreads =
          std::min(function->maxThreads, uint64_t{dims[0]} * dims[1] * dims[2]);
    } else if (lexer.accept(".reqntid")) {
      function->requiredBlock = parseDims();
    } else if (lexer.accept(".minnctapersm") || lexer.accept(".maxnreg")) {
      lexer.takeCount(UINT32_MAX);
    } else if (!lexer.accept(".noreturn") && !skipAnnotation()) {
      reject("unknown directive " + quote(lexer.take().text));
    }
  }
}

Dim3 Parser::parseDims() {
  Dim3 dims = {1, 1, 1};
  for (unsigned &dim : dims) {
    dim = lexer.takeCount(UINT16_MAX);
    if (!lexer.accept(","))
      break;
  }
  return dims;
}
