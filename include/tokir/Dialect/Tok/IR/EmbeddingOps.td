//===- EmbeddingOps.td - Table lookups ---------------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_EMBEDDINGOPS_TD
#define TOKIR_DIALECT_TOK_IR_EMBEDDINGOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

def Tok_EmbeddingOp : Tok_VocabOp<"embedding",
    [AllElementTypesMatch<["table", "result"]>]> {
  let summary = "Looks up a row of a table for each id";
  let description = [{
    `result[..., h] = table[ids[...], h]`, and zero where the id is `pad_id`.

    Any other id must lie in `[0, vocab_size)`. `vocab_size` is the number of
    rows unless given; rows past it are padding. A shard gives zeros for the ids
    that it does not own, so the shards' results add up to the whole.

    ```mlir
    func.func @embed(%table: tensor<50257x768xbf16>, %ids: tensor<8x?xi32>)
        -> tensor<8x?x768xbf16> {
      %rows = tok.embedding %table, %ids {pad_id = -1}
          : (tensor<50257x768xbf16>, tensor<8x?xi32>) -> tensor<8x?x768xbf16>
      return %rows : tensor<8x?x768xbf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorOfRank<2, Tok_Data>:$table,
    Tok_Tensor<Tok_Ids>:$ids,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_IntAttr>:$pad_id,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_Tensor<Tok_Data>:$result);
}

def Tok_CodebookSumOp : Tok_VocabOp<"codebook_sum",
    [AllElementTypesMatch<["table", "result"]>]> {
  let summary = "Sums one row for each of a token's codebooks";
  let description = [{
    `result[..., h] = sum over c of table[ids[..., c] + codebook_offsets[c], h]`,
    leaving out the channels whose id is `pad_id`.

    One op serves a mixed stream: a text token has one id, an audio frame has
    several, and padding has none. An id is compared with `pad_id` before its
    offset is added. Any other id must not be negative, and its row must lie
    below `vocab_size`, which is the number of rows unless given. The offsets are
    zero unless given.

    ```mlir
    func.func @frames(%table: tensor<4096x512xf16>, %ids: tensor<?x3xi64>)
        -> tensor<?x512xf16> {
      %sum = tok.codebook_sum %table, %ids
          {codebook_offsets = array<i64: 0, 2048, 3072>}
          : (tensor<4096x512xf16>, tensor<?x3xi64>) -> tensor<?x512xf16>
      return %sum : tensor<?x512xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorOfRank<2, Tok_Floats>:$table,
    Tok_TensorFromRank<1, Tok_Ids>:$ids,
    Variadic<Index>:$shard_operands,
    DefaultValuedOptionalAttr<Tok_IntAttr, "-1">:$pad_id,
    OptionalAttr<DenseI64ArrayAttr>:$codebook_offsets,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_Tensor<Tok_Floats>:$result);

  let extraClassDeclaration = [{
    int64_t getNumCodebooks() { return getIds().getType().getShape().back(); }
  }];
}

#endif // TOKIR_DIALECT_TOK_IR_EMBEDDINGOPS_TD
