//===- Header.cpp - The C header of a compiled program --------------------===//
//
// A name in the IR can hold any byte. So it is only ever written into a string
// literal, escaped: never into an identifier or a comment.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Host/Header.h"

#include "Program.h"
#include "tokir/Pipelines/Compiler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::tok;

static std::string makeIdentifier(StringRef prefix, StringRef name) {
  std::string identifier = prefix.str();
  for (char c : name)
    identifier += llvm::isAlnum(c) ? c : '_';
  return identifier;
}

std::string tok::getProgramSymbol(StringRef name) {
  return makeIdentifier("tokirProgram_", name);
}

static void writeLiteral(StringRef text, raw_ostream &out) {
  out << '"';
  unsigned char previous = 0;
  for (unsigned char c : text) {
    bool mayBeTrigraph = c == '?' && previous == '?';
    // Unlike a hexadecimal escape, an octal one ends after three digits.
    if (!llvm::isPrint(c) || c == '"' || c == '\\' || mayBeTrigraph)
      out << llvm::format("\\%03o", c);
    else
      out << c;
    previous = c;
  }
  out << '"';
}

static std::string describe(const EntryValue &value) {
  std::string text;
  llvm::raw_string_ostream out(text);
  if (!value.name.empty())
    out << value.name << ": ";
  out << value.type;
  for (auto [dim, axes] : llvm::enumerate(value.axes)) {
    if (axes.empty())
      continue;
    out << ", dimension " << dim << " split over [";
    llvm::interleaveComma(axes, out);
    out << "]";
  }
  if (value.isDonated)
    out << ", donated";
  return text;
}

static void writeValues(ArrayRef<EntryValue> values, raw_ostream &out) {
  out << ",\n     " << values.size() << ",";
  if (values.empty())
    out << " \"\"";
  for (const EntryValue &value : values) {
    out << "\n     ";
    writeLiteral(describe(value) + ";", out);
  }
}

void tok::writeHeader(ModuleOp module, StringRef name, raw_ostream &out) {
  std::string guard = makeIdentifier("TOKIR_PROGRAM_H_", name);
  out << kHeaderFirstLine << "\n"
      << "#ifndef " << guard << "\n#define " << guard << R"(

#include <tokir-c/Runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Link the library, and give this to tokirProgramCreate. */
extern const TokirProgramInfo )"
      << getProgramSymbol(name) << R"(;

/* Its functions, in the order of its entries, and then a null name. */
static const struct {
  const char *name;
  int numArguments;
  const char *arguments;
  int numResults;
  const char *results;
} )" << makeIdentifier("tokirEntries_", name)
      << "[] __attribute__((unused)) = {\n";
  for (Operation &op : *module.getBody()) {
    std::optional<Entry> entry = Entry::readFrom(&op);
    if (!entry)
      continue;
    out << "    {";
    writeLiteral(entry->name, out);
    writeValues(entry->arguments, out);
    writeValues(entry->results, out);
    out << "},\n";
  }
  out << R"(    {NULL, 0, NULL, 0, NULL}};

#ifdef __cplusplus
}
#endif

#endif
)";
}
