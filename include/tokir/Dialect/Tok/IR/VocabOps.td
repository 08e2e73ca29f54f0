//===- VocabOps.td - Vocabulary masks and selection --------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_VOCABOPS_TD
#define TOKIR_DIALECT_TOK_IR_VOCABOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

class Tok_MaskOp<string mnemonic>
    : Tok_VocabOp<mnemonic, [AllElementTypesMatch<["logits", "result"]>]> {
  let results = (outs Tok_Tensor<Tok_Floats>:$result);
  let extraClassDeclaration = [{
    /// What a masked column becomes, in the element type.
    ::mlir::TypedAttr getFillValue();
  }];
}

def Tok_VocabMaskOp : Tok_MaskOp<"vocab_mask"> {
  let summary = "Masks the columns that pad a vocabulary";
  let description = [{
    `result[..., j] = j < vocab_size ? logits[..., j] : fill`.

    `fill` is -inf unless given, and a finite one is clamped to the range of the
    element type. Where nothing else reads the logits, and they are an
    intermediate value or a donated argument, only the masked columns are
    written.

    ```mlir
    func.func @mask(%logits: tensor<?x152064xf32>) -> tensor<?x152064xf32> {
      %masked = tok.vocab_mask %logits {vocab_size = 151936}
          : (tensor<?x152064xf32>) -> tensor<?x152064xf32>
      return %masked : tensor<?x152064xf32>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_CountAttr>:$vocab_size,
    OptionalAttr<Tok_FloatAttr>:$fill);
}

def Tok_TokenMaskOp : Tok_MaskOp<"token_mask"> {
  let summary = "Masks the tokens that a grammar forbids";
  let description = [{
    `result[..., j]` is `logits[..., j]` if bit `j % 32` of `bits[..., j / 32]` is
    set, and `fill` otherwise.

    Columns that the words do not reach are masked, as are those from
    `vocab_size` on, if it is given. `fill` is as for `tok.vocab_mask`. A shard
    takes the whole row of words.

    ```mlir
    func.func @constrain(%logits: tensor<4x1000xf16>, %bits: tensor<4x32xi32>)
        -> tensor<4x1000xf16> {
      %allowed = tok.token_mask %logits, %bits
          : (tensor<4x1000xf16>, tensor<4x32xi32>) -> tensor<4x1000xf16>
      return %allowed : tensor<4x1000xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Tok_TensorFromRank<1, [I32]>:$bits,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_CountAttr>:$vocab_size,
    OptionalAttr<Tok_FloatAttr>:$fill);
}

def Tok_TopKOp : Tok_VocabOp<"topk",
    [AllElementTypesMatch<["input", "values"]>]> {
  let summary = "Finds the k best values of each row";
  let description = [{
    `indices[..., i]` is the column of the i-th best value in `input[..., :]`, and
    `values[..., i]` is that value, with +0 for -0.

    Columns from `vocab_size` on are excluded, and at least `k` must remain. A
    shard may have fewer: it gives index -1 and value -inf for the rest.

    ```mlir
    func.func @best(%logits: tensor<?x50304xbf16>)
        -> (tensor<?x5xbf16>, tensor<?x5xi32>) {
      %values, %indices = tok.topk %logits {k = 5, vocab_size = 50257}
          : (tensor<?x50304xbf16>) -> (tensor<?x5xbf16>, tensor<?x5xi32>)
      return %values, %indices : tensor<?x5xbf16>, tensor<?x5xi32>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Floats>:$input,
    Variadic<Index>:$shard_operands,
    Tok_PositiveAttr:$k,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs
    Tok_Tensor<Tok_Floats>:$values,
    Tok_Tensor<[I32]>:$indices);
}

#endif // TOKIR_DIALECT_TOK_IR_VOCABOPS_TD
