//===- StaticLLVM.cpp - What a static LLVM is spared ----------------------===//

#include "llvm/Support/Compiler.h"

#include <cstdint>
#include <unistd.h>

// LLVM, MLIR and lld each initialise every back end, which would link them all.
// The back ends that the build links whole replace these definitions.
#define DO_NOTHING(Name, Part)                                                 \
  extern "C" LLVM_ATTRIBUTE_WEAK void LLVMInitialize##Name##Part() {}
#define LLVM_TARGET(Name)                                                      \
  DO_NOTHING(Name, TargetInfo)                                                 \
  DO_NOTHING(Name, Target)                                                     \
  DO_NOTHING(Name, TargetMC)                                                   \
  DO_NOTHING(Name, AsmPrinter)                                                 \
  DO_NOTHING(Name, AsmParser)
#include "llvm/Config/Targets.def"

/// Debian's LLVM calls this, and glibc has it only from 2.36 on.
extern "C" uint32_t arc4random() {
  uint32_t bits = 0;
  getentropy(&bits, sizeof(bits));
  return bits;
}
