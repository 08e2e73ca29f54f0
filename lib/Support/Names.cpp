//===- Names.cpp - The names of a function's arguments --------------------===//

#include "Support/Names.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

/// The parser drops the names of values, but their locations point at them.
StringRef tok::getNameInSource(BlockArgument argument,
                               llvm::SourceMgr &sources) {
  unsigned file = sources.getMainFileID();
  const llvm::MemoryBuffer *text = sources.getMemoryBuffer(file);
  auto loc = dyn_cast<FileLineColLoc>(argument.getLoc());
  if (!loc || loc.getFilename() != text->getBufferIdentifier())
    return {};
  const char *start =
      sources.FindLocForLineAndColumn(file, loc.getLine(), loc.getColumn())
          .getPointer();
  StringRef name(start, start ? text->getBufferEnd() - start : 0);
  if (!name.consume_front("%"))
    return {};
  return name.take_until([](char c) { return c == ':' || llvm::isSpace(c); });
}
