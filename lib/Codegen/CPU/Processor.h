//===- Processor.h - The CPU that a program is for --------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_CPU_PROCESSOR_H
#define TOKIR_LIB_CODEGEN_CPU_PROCESSOR_H

#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

#include <memory>
#include <string>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::tok {

struct Processor {
  /// `name` is LLVM's name of an x86-64 or AArch64 processor, "native" for this
  /// machine's, or "generic" for any of this machine's architecture.
  static llvm::Expected<Processor> lookUp(llvm::StringRef name);

  std::unique_ptr<llvm::TargetMachine> createTargetMachine() const;

  llvm::Triple triple;
  std::string name;
  /// As LLVM spells them: "+avx2,-avx512f".
  std::string features;
  int64_t vectorBytes = 16;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_CPU_PROCESSOR_H
