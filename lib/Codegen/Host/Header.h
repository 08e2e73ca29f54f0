//===- Header.h - The C header of a compiled program ------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_HOST_HEADER_H
#define TOKIR_LIB_CODEGEN_HOST_HEADER_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::tok {

/// The symbol under which the library called `name` also exports its
/// `TokirProgramInfo`, so that an application can link several.
std::string getProgramSymbol(StringRef name);

/// Writes the header of the library called `name`. `module` has been through a
/// `--tok-lower-to-*` pipeline, but not yet through `--tok-package`.
void writeHeader(ModuleOp module, StringRef name, raw_ostream &out);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_HOST_HEADER_H
