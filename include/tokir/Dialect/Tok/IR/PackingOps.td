//===- PackingOps.td - Variable-length batches -------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_PACKINGOPS_TD
#define TOKIR_DIALECT_TOK_IR_PACKINGOPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "tokir/Dialect/Tok/IR/TokOpBase.td"

defvar Tok_Mask = Tok_TensorOfRank<2, [AnyInteger]>;
defvar Tok_Indices = Tok_TensorOfRank<1, Tok_Ids>;

def Tok_UnpadPlanOp : Tok_Op<"unpad_plan"> {
  let summary = "Plans how a padded batch is packed";
  let description = [{
    A row of a `B x S` mask with n real tokens keeps
    `min(S, max(min_length, n rounded up to align))` slots: its real tokens,
    wherever they stand, and as fillers its first padding positions.

    - `indices` are the kept positions `b * S + s`, in ascending order.
    - `cu_seqlens` are the running totals of the rows' slots, from 0.
    - `lengths` are the rows' numbers of real tokens.
    - `max_seqlen` is the most slots that a row keeps.

    A dynamic number of indices is the exact total. A static one is a capacity,
    which spares the host from reading a size back: spare entries are -1. An
    overfull plan is bad data; it keeps the slots that fit and clamps
    `cu_seqlens`. `B * S` must fit in i32.

    With `segments`, each of that many runs of rows is packed on its own, into an
    equal part of the indices and with its own running totals, so `cu_seqlens`
    has `B + segments` entries. If the size is dynamic, each part is as long as
    the fullest. The other packing ops take the same attribute, and for them an
    index outside its segment is bad data.

    ```mlir
    func.func @plan(%mask: tensor<8x512xi1>)
        -> (tensor<2048xi32>, tensor<9xi32>) {
      %indices, %cu_seqlens, %lengths, %max_seqlen = tok.unpad_plan %mask
          {align = 16} : (tensor<8x512xi1>)
          -> (tensor<2048xi32>, tensor<9xi32>, tensor<8xi32>, tensor<i32>)
      return %indices, %cu_seqlens : tensor<2048xi32>, tensor<9xi32>
    }
    ```
  }];
  let arguments = (ins
    Tok_Mask:$mask,
    Optional<Index>:$shard_offset,
    DefaultValuedOptionalAttr<Tok_PositiveAttr, "1">:$align,
    DefaultValuedOptionalAttr<Tok_CountAttr, "0">:$min_length,
    Tok_SegmentsAttr:$segments);
  let results = (outs
    Tok_TensorOfRank<1, [I32]>:$indices,
    Tok_TensorOfRank<1, [I32]>:$cu_seqlens,
    Tok_TensorOfRank<1, [I32]>:$lengths,
    Tok_TensorOfRank<0, [I32]>:$max_seqlen);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$mask, Tok_NoInt:$capacity,
      CArg<"int64_t", "1">:$segments)>];
}

def Tok_UnpadOp : Tok_Op<"unpad",
    [Tok_ReifiesShapes, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Gathers a batch's kept slots";
  let description = [{
    `result[n, ...] = input[indices[n] / S, indices[n] % S, ...]`, and `fill` where
    the index is -1. `fill` is zero unless given; for integer elements it is an
    integer that fits them.

    ```mlir
    func.func @pack(%x: tensor<8x512x64xf16>, %indices: tensor<?xi32>)
        -> tensor<?x64xf16> {
      %packed = tok.unpad %x, %indices
          : (tensor<8x512x64xf16>, tensor<?xi32>) -> tensor<?x64xf16>
      return %packed : tensor<?x64xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<2, Tok_Data>:$input,
    Tok_Indices:$indices,
    Optional<Index>:$shard_offset,
    OptionalAttr<TypedAttrInterface>:$fill,
    Tok_SegmentsAttr:$segments);
  let results = (outs Tok_Tensor<Tok_Data>:$result);
  let hasFolder = 1;

  let builders = [OpBuilder<(ins
      "::mlir::Value":$input, "::mlir::Value":$indices)>];
  let extraClassDeclaration = [{
    /// What a spare slot becomes, in the element type; null if `fill` is unfit.
    ::mlir::TypedAttr getFillValue();
  }];
}

def Tok_PadOp : Tok_Op<"pad",
    [Tok_ReifiesShapes, AllElementTypesMatch<["packed", "result"]>]> {
  let summary = "Scatters packed slots back into a batch";
  let description = [{
    `result[indices[n] / S, indices[n] % S, ...] = packed[n, ...]`, and zero
    elsewhere.

    An index of -1 is skipped. The others may come in any order, but a repeated
    one is bad data, and its position stays zero. The result's B and S follow the
    indices as operands where they are dynamic.

    ```mlir
    func.func @unpack(%packed: tensor<?x64xf16>, %indices: tensor<?xi32>,
                      %length: index) -> tensor<8x?x64xf16> {
      %x = tok.pad %packed, %indices, %length
          : (tensor<?x64xf16>, tensor<?xi32>, index) -> tensor<8x?x64xf16>
      return %x : tensor<8x?x64xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Data>:$packed,
    Tok_Indices:$indices,
    Variadic<Index>:$index_operands,
    Tok_SegmentsAttr:$segments);
  let results = (outs Tok_TensorFromRank<2, Tok_Data>:$result);
  let hasFolder = 1;

  let builders = [OpBuilder<(ins
      "::mlir::Value":$packed, "::mlir::Value":$indices,
      "::mlir::OpFoldResult":$rows, "::mlir::OpFoldResult":$length)>];
  let extraClassDeclaration = [{
    /// Those of B and S that are dynamic.
    ::mlir::OperandRange getDynamicSizes();
    /// B and S.
    ::llvm::SmallVector<::mlir::OpFoldResult> getBatchShape();
    /// The global position of the first local row, or null in the whole form.
    ::mlir::Value getShardOffset();
  }];
}

class Tok_BiasOp<string mnemonic, list<Trait> traits = []>
    : Tok_Op<mnemonic, traits> {
  let results = (outs Tok_TensorOfRank<1, Tok_Floats>:$result);
  let extraClassDeclaration = [{
    /// `fill`, clamped to the range of the element type.
    ::mlir::TypedAttr getFillValue();
  }];
}

def Tok_KeyBiasOp : Tok_BiasOp<"key_bias", [Tok_ReifiesShapes]> {
  let summary = "Builds an additive attention mask over packed keys";
  let description = [{
    `result[n]` is 0 if `indices[n]` names a real token of the mask, and `fill` at
    a filler or a spare slot.

    ```mlir
    func.func @keys(%mask: tensor<8x512xi32>, %indices: tensor<2048xi32>)
        -> tensor<2048xf16> {
      %bias = tok.key_bias %mask, %indices
          : (tensor<8x512xi32>, tensor<2048xi32>) -> tensor<2048xf16>
      return %bias : tensor<2048xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_Mask:$mask,
    Tok_Indices:$indices,
    Optional<Index>:$shard_offset,
    DefaultValuedOptionalAttr<Tok_FloatAttr, "-10000.0">:$fill,
    Tok_SegmentsAttr:$segments);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$mask, "::mlir::Value":$indices,
      CArg<"::mlir::Type", "{}">:$element_type)>];
}

def Tok_PairBiasOp : Tok_BiasOp<"pair_bias"> {
  let summary = "Builds an additive attention mask over pairs of packed slots";
  let description = [{
    For each sequence in turn, with L slots by `cu_seqlens`, the result holds a
    `heads x L x L` block. Entry `[h, i, j]` is 0 if `tok.key_bias` would be 0 at
    both slot i and slot j, and `fill` otherwise.

    A dynamic size is the exact total. A static one is a capacity, whose spare
    entries are `fill`; a total above it is bad data. So is a running total below
    the one before it or past the indices, which leaves its sequences empty. With
    `segments`, each segment fills an equal part of the result, as it does in
    `tok.unpad_plan`.

    ```mlir
    func.func @pairs(%mask: tensor<8x512xi32>, %indices: tensor<?xi32>,
                     %cu_seqlens: tensor<9xi32>) -> tensor<?xf16> {
      %bias = tok.pair_bias %mask, %indices, %cu_seqlens {heads = 16}
          : (tensor<8x512xi32>, tensor<?xi32>, tensor<9xi32>) -> tensor<?xf16>
      return %bias : tensor<?xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_Mask:$mask,
    Tok_Indices:$indices,
    Tok_Indices:$cu_seqlens,
    Optional<Index>:$shard_offset,
    Tok_PositiveAttr:$heads,
    DefaultValuedOptionalAttr<Tok_FloatAttr, "-10000.0">:$fill,
    Tok_SegmentsAttr:$segments);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$mask, "::mlir::Value":$indices,
      "::mlir::Value":$cu_seqlens, "int64_t":$heads,
      CArg<"::mlir::Type", "{}">:$element_type, Tok_NoInt:$capacity)>];
}

#endif // TOKIR_DIALECT_TOK_IR_PACKINGOPS_TD
