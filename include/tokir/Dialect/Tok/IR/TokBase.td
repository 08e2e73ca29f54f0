//===- TokBase.td - The dialect and what its ops share -----*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TOKBASE_TD
#define TOKIR_DIALECT_TOK_IR_TOKBASE_TD

include "mlir/IR/OpBase.td"

def Tok_Dialect : Dialect {
  let name = "tok";
  let cppNamespace = "::mlir::tok";
  let summary = "The token boundary of a language model";
  let description = [{
    Embeddings, vocabulary masks, top-k, expert routing and variable-length
    packing, and their gradients, on whole tensors. These rules hold for every op.

    **Types.** Ops that only move data take any integer or float elements. The
    others take f32, f16 and bf16, compute in f32 and round once. A mask holds
    integers of any width, non-zero for a real token. Any dimension may be
    dynamic or zero, except the number of experts and of codebooks.

    **Order.** NaN is the best value, then +inf, the numbers and -inf. The two
    zeros are equal, and of equal values the lower index wins. Whatever is
    *excluded* loses even to -inf.

    **Masks select.** They never multiply or add, so a NaN in an unused place
    reaches no result.

    **Bad data**, such as an id out of range, contributes zeros and touches no
    memory out of bounds. A compiled program also fails the call, with the op's
    location and the value. Data that reaches no result may go unreported.

    **Shard-local forms.** Ops over a vocabulary may end in `%shard_offset`, the
    global position of their first row or column. They then need the size of the
    whole vocabulary: the attribute `vocab_size`, or else an operand just before
    the offset. Ops over a batch may end in `%shard_offset` too, the global
    position of their first row. Ids and indices always stay global.

    **On functions**, `tok.sharding` says how an argument or result is split, and
    `tok.donate` lets the program overwrite an argument. A function marked
    `tok.partitioned` is one rank's program, and `tok.global_type` keeps the whole
    tensors' types. After its own arguments it takes the global size of each of
    their split dynamic dimensions, and likewise for its results.
  }];

  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::shard::ShardDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;

  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kShardingAttrName = "tok.sharding";
    static constexpr ::llvm::StringLiteral kDonateAttrName = "tok.donate";
    static constexpr ::llvm::StringLiteral kGlobalTypeAttrName =
        "tok.global_type";
    static constexpr ::llvm::StringLiteral kPartitionedAttrName =
        "tok.partitioned";

  private:
    void registerAttributes();
  }];
}

// Tensors of any rank, or of at least or exactly the given one.
class Tok_Tensor<list<Type> elements> : RankedTensorOf<elements>;
class Tok_TensorFromRank<int rank, list<Type> elements> : RankedTensorOf<
    elements, [HasRankGreaterOrEqualPred<rank>],
    "tensor with " # rank # " or more dimensions">;
class Tok_TensorOfRank<int rank, list<Type> elements>
    : TensorRankOf<elements, [rank]>;

defvar Tok_Floats = [F32, F16, BF16];
defvar Tok_Ids = [I32, I64];
defvar Tok_Data = [AnyInteger, AnyFloat];

// I64Attr and F64Attr, with accessors that return plain signed numbers.
def Tok_IntAttr : TypedSignlessIntegerAttrBase<
    I64, "int64_t", "64-bit signless integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}
def Tok_FloatAttr : FloatAttrBase<F64, "64-bit float attribute"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}
def Tok_CountAttr : ConfinedAttr<Tok_IntAttr, [IntNonNegative]>;
def Tok_PositiveAttr : ConfinedAttr<Tok_IntAttr, [IntPositive]>;

#endif // TOKIR_DIALECT_TOK_IR_TOKBASE_TD
