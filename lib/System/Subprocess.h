//===- Subprocess.h - Running an assembler or a linker ----------*- C++ -*-===//

#ifndef TOKIR_LIB_SYSTEM_SUBPROCESS_H
#define TOKIR_LIB_SYSTEM_SUBPROCESS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::tok {

/// Runs `program INPUT -o OUTPUT flags...` on a temporary file that holds
/// `input`, and returns what it wrote. An error has what the program printed.
llvm::Expected<std::string> runFilter(llvm::StringRef program,
                                      llvm::StringRef input,
                                      llvm::StringRef inputSuffix,
                                      llvm::ArrayRef<llvm::StringRef> flags);

} // namespace mlir::tok

#endif // TOKIR_LIB_SYSTEM_SUBPROCESS_H
