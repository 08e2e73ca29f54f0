//===- Workarounds.h - Ways around faults of upstream's ---------*- C++ -*-===//
//
// Each file of this folder starts with the fault that it is for. Its test in
// test/Codegen/Workarounds shows that fault in the stock tools, and so fails
// once upstream has mended it. The workaround can then go.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_CODEGEN_WORKAROUNDS_WORKAROUNDS_H
#define TOKIR_LIB_CODEGEN_WORKAROUNDS_WORKAROUNDS_H

#include "mlir/Support/LLVM.h"

namespace mlir {
class DialectRegistry;
class Operation;
class TypeConverter;
class Value;
} // namespace mlir

namespace mlir::tok {

class Emitter;

//===----------------------------------------------------------------------===//
// On a source program
//===----------------------------------------------------------------------===//

/// Reports a `tensor.pad` that has a dynamic amount with no operand.
LogicalResult verifyPadAmounts(Operation *root);
/// Makes the verifier do that. It changes another dialect, so it is only for
/// the contexts of our own tools.
void registerPadAmountsVerifier(DialectRegistry &registry);

//===----------------------------------------------------------------------===//
// On tensors
//===----------------------------------------------------------------------===//

/// Makes the output shape of each `tensor.expand_shape` that of its type.
void alignOutputShapes(Operation *root);
/// Replaces each op that computes no element with `tensor.empty`.
void dropEmptyOps(Operation *root);
/// Replaces each `math.fpowi` on scalars with `math.powf`.
void expandIntegerPowers(Operation *root);
/// Replaces `math.sincos`, and tests such as `math.isinf`, on scalars.
void expandRareMath(Operation *root);
/// Where folding could mistake which dimensions a slice drops, has a reshape
/// drop them instead.
void keepSliceRanks(Operation *root);
/// Makes each linalg op that may skip elements of an output read that output.
void keepUnwrittenElements(Operation *root);
/// Makes a user's `scf.forall` run in order, like the rest of the host code.
void lowerForallLoops(Operation *root);

//===----------------------------------------------------------------------===//
// On buffers
//===----------------------------------------------------------------------===//

/// A buffer of i1 as one of i8, and any other as it is.
Value viewBoolsAsBytes(Emitter &e, Value buffer);
/// Makes each load of an i1 take any byte but 0 for true.
void loadBoolsAsBytes(Operation *root);
/// Copies each view that is cast to a packed buffer but may have gaps.
void packViews(Operation *root);
/// Makes each float conversion one that can neither cancel nor fail to expand.
void normalizeConversions(Operation *root);
/// Replaces each `memref.expand_shape` with a `memref.reinterpret_cast`.
void lowerExpansions(Operation *root);

//===----------------------------------------------------------------------===//
// In the LLVM dialect
//===----------------------------------------------------------------------===//

/// Converts bf16 to i16, for code that only moves it.
void moveBF16AsBits(TypeConverter &converter);
/// Takes back the promise that address arithmetic is unsigned.
void allowNegativeStrides(Operation *root);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_WORKAROUNDS_WORKAROUNDS_H
