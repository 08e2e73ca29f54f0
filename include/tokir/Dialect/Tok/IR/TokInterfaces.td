//===- TokInterfaces.td - Interfaces of the tok ops --------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TOKINTERFACES_TD
#define TOKIR_DIALECT_TOK_IR_TOKINTERFACES_TD

include "mlir/IR/OpBase.td"

def ShapeConstrainedOpInterface : OpInterface<"ShapeConstrainedOpInterface"> {
  let cppNamespace = "::mlir::tok";
  let description = [{
    An op that lists the constraints on its sizes in one place. The verifier
    checks the static sizes against them, and a compiled program checks the
    dynamic ones at run time.
  }];
  let methods = [
    InterfaceMethod<"Adds the op's constraints. The ranks are already verified.",
      "void", "addShapeConstraints",
      (ins "::mlir::tok::ShapeConstraints &":$constraints)>
  ];
}

def VocabOpInterface : OpInterface<"VocabOpInterface"> {
  let cppNamespace = "::mlir::tok";
  let description = [{
    An op over a vocabulary, or over one shard of it.
  }];
  let methods = [
    InterfaceMethod<"The op's trailing operands, which end with `getShardIndices`.",
      "::mlir::OperandRange", "getShardOperands">,
    InterfaceMethod<"The size of the whole vocabulary, where an attribute has it.",
      "::std::optional<int64_t>", "getVocabSize">
  ];
  let extraSharedClassDeclaration = [{
    /// None, the shard's offset, or the vocabulary's size and the shard's offset.
    ::mlir::OperandRange getShardIndices() {
      ::mlir::OperandRange operands = $_op.getShardOperands();
      return operands.drop_front(
          !operands.empty() && !operands.front().getType().isIndex());
    }

    /// The global position of the first local entry, or null in the whole form.
    ::mlir::Value getShardOffset() {
      ::mlir::OperandRange operands = getShardIndices();
      return operands.empty() ? ::mlir::Value() : operands.back();
    }

    /// The size of the whole vocabulary where an operand has it, or else null.
    ::mlir::Value getDynamicVocabSize() {
      ::mlir::OperandRange operands = getShardIndices();
      return operands.size() == 2 ? operands.front() : ::mlir::Value();
    }
  }];
  let verify = [{ return ::mlir::tok::detail::verifyVocabOp($_op); }];
}

#endif // TOKIR_DIALECT_TOK_IR_TOKINTERFACES_TD
