//===- HostLowering.h - The two halves of --tok-host-to-llvm ----*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_HOST_HOSTLOWERING_H
#define TOKIR_LIB_CODEGEN_HOST_HOSTLOWERING_H

#include "Host/RuntimeCalls.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace mlir::tok {

/// Before the conversion to LLVM: replaces the entries' arguments and results,
/// allocations, launches and assertions with calls of the runtime.
void bindToRuntime(ModuleOp module, RuntimeCalls &runtime,
                   const LLVMTypeConverter &converter, bool isOnGPU);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_HOST_HOSTLOWERING_H
