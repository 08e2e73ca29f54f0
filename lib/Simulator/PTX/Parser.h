//===- Parser.h - From PTX text to a module ---------------------*- C++ -*-===//
//
// Parser.cpp handles declarations, and BodyParser.cpp what is inside a
// function.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SIMULATOR_PTX_PARSER_H
#define TOKIR_SIMULATOR_PTX_PARSER_H

#include "Instructions/Decoder.h"
#include "PTX/Lexer.h"
#include "PTX/Module.h"

namespace tokir::sim {

class Parser {
public:
  Parser(std::string_view text, Module &module) : lexer(text), module(module) {}

  void parse();

private:
  /// What a name stands for.
  struct Symbol {
    enum Kind { Register, Variable, Labels };

    Kind kind;
    /// A register's index, or a variable's address within its space.
    uint64_t value = 0;
    /// In bytes.
    size_t size = 0;
    Space space = Space::Generic;
    /// One label, or a table of branch targets, as indices into `labelTargets`.
    std::vector<unsigned> labels = {};
  };

  /// `%r<count>`, whose registers are created when first used.
  struct RegisterRange {
    uint64_t count;
    size_t size;
  };

  struct Scope {
    std::map<std::string_view, Symbol> symbols;
    std::map<std::string_view, RegisterRange> registerRanges;
  };

  struct Declaration {
    std::string_view name;
    Type type;
    size_t alignment;
    /// In bytes; 0 for `name[]`.
    size_t size;
  };

  void parseTopLevel();
  bool skipAnnotation();
  bool parseVariable();
  Declaration parseDeclaration();
  void parseGlobalVariable(Space space);
  void parseInitializer(Type type, std::string &bytes);
  uint64_t parseInitialValue(Type type);
  void parseSharedVariable();
  Slot parseFrameVariable(Space space);
  void parseFunction(bool isKernel);
  std::vector<Slot> parseParameters();
  void parseTuningDirectives();
  Dim3 parseDims();

  void parseBody();
  void openScope();
  void parseRegisters();
  void parseLabel();
  bool parseUsedBytes();
  void parseInstruction();
  Operand parseOperand();
  Operand parseScalarOperand();
  Operand parseAddress();
  Operand getVariableAddress(const Symbol &variable, uint64_t offset);
  Register getInput(const std::string &key, LaneInput input);

  void define(std::string_view name, Symbol symbol);
  const Symbol *lookup(std::string_view name);
  void checkCallsAreDefined();

  Lexer lexer;
  Module &module;
  std::vector<Scope> scopes{1};

  // The function being parsed.
  Function *function = nullptr;
  std::vector<unsigned> labelTargets;
  std::map<std::string, Register> inputs;
  /// What a pragma has said of the next instruction.
  std::optional<uint32_t> usedBytes;
};

} // namespace tokir::sim

#endif // TOKIR_SIMULATOR_PTX_PARSER_H
