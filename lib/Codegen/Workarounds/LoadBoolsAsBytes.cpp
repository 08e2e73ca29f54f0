//===- LoadBoolsAsBytes.cpp - Any byte but 0 is true ----------------------===//
//
// An i1 takes a byte in a buffer. Upstream loads it as LLVM's i1, which assumes
// that the byte is 0 or 1, and a vector of them as packed bits. Other libraries
// write 255 for true.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

Value tok::viewBoolsAsBytes(Emitter &e, Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  if (!type.getElementType().isInteger(1))
    return buffer;
  MemRefType bytes = MemRefType::Builder(type).setElementType(e.getI8Type());
  return e.reinterpret(buffer, bytes);
}

void tok::loadBoolsAsBytes(Operation *root) {
  for (auto load : collect<memref::LoadOp>(root)) {
    if (!load.getType().isSignlessInteger(1))
      continue;
    Emitter e(load);
    Expr byte = e.load(viewBoolsAsBytes(e, load.getMemRef()),
                       e.wrap(load.getIndices()));
    load.replaceAllUsesWith(Value(byte != 0));
    load.erase();
  }
}
