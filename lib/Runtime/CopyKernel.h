//===- CopyKernel.h - Strided copies on a GPU -------------------*- C++ -*-===//

#ifndef TOKIR_LIB_RUNTIME_COPYKERNEL_H
#define TOKIR_LIB_RUNTIME_COPYKERNEL_H

#include "Device.h"

namespace tokir::runtime {

/// A program with one kernel, which does any `RowCopy`. The driver's own copies
/// take one strided dimension at most, and no stride that is 0 or negative.
const TokirProgramInfo &getCopyProgram();

/// `kernels` are those of `getCopyProgram`.
void launchCopy(Kernels &kernels, const RowCopy &rows, Stream stream);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_COPYKERNEL_H
