//===- Symbols.h - Who refers to a symbol -----------------------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_SYMBOLS_H
#define TOKIR_LIB_SUPPORT_SYMBOLS_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::tok {

using SymbolUsers = DenseMap<Operation *, SetVector<Operation *>>;

/// The ops under `root` that refer to each symbol. Upstream's `SymbolUserMap`
/// would crash on an unregistered op with a region.
SymbolUsers findSymbolUsers(Operation *root);

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_SYMBOLS_H
