//===- Names.h - The names of a function's arguments ------------*- C++ -*-===//

#ifndef TOKIR_LIB_SUPPORT_NAMES_H
#define TOKIR_LIB_SUPPORT_NAMES_H

#include "mlir/IR/Value.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::tok {

/// What `argument` is called in the main file of `sources`, without the `%`. It
/// is empty if the argument comes from elsewhere.
StringRef getNameInSource(BlockArgument argument, llvm::SourceMgr &sources);

} // namespace mlir::tok

#endif // TOKIR_LIB_SUPPORT_NAMES_H
