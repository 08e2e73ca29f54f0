//===- TokOpBase.td - The base class of the tok ops --------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TOKOPBASE_TD
#define TOKIR_DIALECT_TOK_IR_TOKOPBASE_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tokir/Dialect/Tok/IR/TokAttrs.td"
include "tokir/Dialect/Tok/IR/TokInterfaces.td"

def Tok_NoUnknownAttributes : NativeOpTrait<"NoUnknownAttributes"> {
  let cppNamespace = "::mlir::tok";
}

defvar Tok_ReifiesShapes = DeclareOpInterfaceMethods<
    ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>;

defvar Tok_SegmentsAttr = DefaultValuedOptionalAttr<Tok_PositiveAttr, "1">;

// For the builders that infer an op's result types. They take the whole form's
// operands first, and so are never mistaken for those that take the types.
defvar Tok_NoInt = CArg<"::std::optional<int64_t>", "::std::nullopt">;
defvar Tok_NoValue = CArg<"::mlir::Value", "{}">;
defvar Tok_NoFloat = CArg<"::std::optional<double>", "::std::nullopt">;

class Tok_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tok_Dialect, mnemonic, traits # [
        Pure, Tok_NoUnknownAttributes,
        DeclareOpInterfaceMethods<ShapeConstrainedOpInterface>]> {
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

class Tok_VocabOpBase<string mnemonic, list<Trait> traits = []>
    : Tok_Op<mnemonic, traits # [VocabOpInterface, Tok_ReifiesShapes]>;

class Tok_VocabOp<string mnemonic, list<Trait> traits = []>
    : Tok_VocabOpBase<mnemonic, traits> {
  let hasFolder = 1;
}

#endif // TOKIR_DIALECT_TOK_IR_TOKOPBASE_TD
