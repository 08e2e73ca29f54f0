//===- Bytecode.h - The dialect's version -----------------------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_IR_BYTECODE_H
#define TOKIR_LIB_DIALECT_TOK_IR_BYTECODE_H

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace mlir::tok {

/// Bytecode stores an op's attributes by position, so adding one changes the
/// encoding. The version lets a later release read the older ones.
struct TokBytecodeInterface : BytecodeDialectInterface {
  explicit TokBytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final;
  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_IR_BYTECODE_H
