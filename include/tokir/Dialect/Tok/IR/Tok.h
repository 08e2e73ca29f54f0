//===- Tok.h - The tok dialect ----------------------------------*- C++ -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TOK_H
#define TOKIR_DIALECT_TOK_IR_TOK_H

#include "tokir/Dialect/Tok/IR/ShapeConstraints.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::tok {
namespace detail {
LogicalResult verifyNoUnknownAttributes(Operation *op);
LogicalResult verifyVocabOp(Operation *op);
} // namespace detail

/// Refuses attributes that are neither the op's nor a dialect's, so that a
/// misspelt `pad_id` is an error and not a silently different program.
template <typename ConcreteOp>
class NoUnknownAttributes
    : public OpTrait::TraitBase<ConcreteOp, NoUnknownAttributes> {
public:
  static LogicalResult verifyTrait(Operation *op) {
    return detail::verifyNoUnknownAttributes(op);
  }
};
} // namespace mlir::tok

#include "tokir/Dialect/Tok/IR/TokDialect.h.inc"
#include "tokir/Dialect/Tok/IR/TokEnums.h.inc"
#include "tokir/Dialect/Tok/IR/TokInterfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tokir/Dialect/Tok/IR/TokAttrs.h.inc"

#define GET_OP_CLASSES
#include "tokir/Dialect/Tok/IR/TokOps.h.inc"

namespace mlir::tok {
/// Emits a `cf.assert` for each shape constraint of `op` that its verifier
/// cannot decide.
void emitSizeChecks(OpBuilder &builder, ShapeConstrainedOpInterface op);
} // namespace mlir::tok

#endif // TOKIR_DIALECT_TOK_IR_TOK_H
