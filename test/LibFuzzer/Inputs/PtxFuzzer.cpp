//===- PtxFuzzer.cpp - The simulator's parser and decoders ----------------===//

#include "Fault.h"
#include "PTX/Module.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  try {
    tokir::sim::parseModule({reinterpret_cast<const char *>(data), size});
  } catch (const tokir::sim::Fault &fault) {
    if (fault.message.empty())
      __builtin_trap();
  }
  return 0;
}
