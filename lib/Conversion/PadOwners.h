//===- PadOwners.h - What both lowerings of tok.pad share -------*- C++ -*-===//

#ifndef TOKIR_LIB_CONVERSION_PADOWNERS_H
#define TOKIR_LIB_CONVERSION_PADOWNERS_H

#include "tokir/Dialect/Tok/IR/Tok.h"
#include "tokir/Support/Emitter.h"

namespace mlir::tok {

/// `tok.pad` first finds the *owner* of each position, which is the slot that
/// names it or one of these, so that it can then write its result just once.
constexpr int32_t kNoOwner = -1;
constexpr int32_t kRepeatedOwner = -2;

/// Returns whether `index` is the first to name a position that had `owner`,
/// and reports it if not.
Expr checkFirstOwner(PadOp op, Expr owner, Expr index);

/// The second half of `tok.pad`. `owners` has an i32 for each position.
Expr gatherFromOwners(Emitter &e, PadOp op, Value owners);

} // namespace mlir::tok

#endif // TOKIR_LIB_CONVERSION_PADOWNERS_H
