//===- EmbeddingOps.td - Lookups and their gradients -------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_EMBEDDINGOPS_TD
#define TOKIR_DIALECT_TOK_IR_EMBEDDINGOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

def Tok_EmbeddingOp : Tok_VocabOp<"embedding",
    [AllElementTypesMatch<["table", "result"]>]> {
  let summary = "Looks up a row of a table for each id";
  let description = [{
    `result[..., h] = table[ids[...], h]`, and zero where the id is `pad_id`.

    Any other id must lie in `[0, vocab_size)`. `vocab_size` defaults to the number
    of rows, and any rows past it are padding. On a shard of the table, the op
    gives zeros for the ids whose rows are in other shards, so the shards' results
    add up to the whole result.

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
  let builders = [OpBuilder<(ins
      "::mlir::Value":$table, "::mlir::Value":$ids, Tok_NoInt:$pad_id,
      Tok_NoInt:$vocab_size)>];
}

// Builders may leave it out.
defvar Tok_CodebookSizesAttr = DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">;

def Tok_CodebookSumOp : Tok_VocabOp<"codebook_sum",
    [AllElementTypesMatch<["table", "result"]>]> {
  let summary = "Sums one row for each of a token's codebooks";
  let description = [{
    `result[..., h] = sum over c of table[ids[..., c] + codebook_offsets[c], h]`,
    leaving out each c whose id is `pad_id`.

    The table holds several embedding tables, the *codebooks*, one after another,
    and `codebook_offsets[c]` is the first row of codebook c. With `pad_id` in the
    unused places, one op can embed a mixed stream: a text token has one id, an
    audio frame has several, and padding has none.

    An id is compared with `pad_id` before its offset is added. Any other id must
    not be negative, and its row must lie below `vocab_size`. That defaults to the
    number of rows, and the offsets default to zero.

    With `codebook_sizes`, an id must also be below the size of its own codebook.
    Without that attribute, an id that is too large silently reads a row of the
    next codebook.

    ```mlir
    func.func @frames(%table: tensor<4096x512xf16>, %ids: tensor<?x3xi64>)
        -> tensor<?x512xf16> {
      %sum = tok.codebook_sum %table, %ids
          {codebook_offsets = array<i64: 0, 2048, 3072>,
           codebook_sizes = array<i64: 2048, 1024, 1024>}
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
    OptionalAttr<Tok_CountAttr>:$vocab_size,
    Tok_CodebookSizesAttr:$codebook_sizes);
  let results = (outs Tok_Tensor<Tok_Floats>:$result);
  let useCustomPropertiesEncoding = 1;

  let builders = [OpBuilder<(ins
      "::mlir::Value":$table, "::mlir::Value":$ids,
      CArg<"::llvm::ArrayRef<int64_t>", "{}">:$codebook_offsets,
      CArg<"::llvm::ArrayRef<int64_t>", "{}">:$codebook_sizes)>, OpBuilder<(ins
      "::mlir::TypeRange":$result, "::mlir::Value":$table, "::mlir::Value":$ids,
      "::mlir::ValueRange":$shard_operands, "::mlir::IntegerAttr":$pad_id,
      "::mlir::DenseI64ArrayAttr":$codebook_offsets,
      "::mlir::IntegerAttr":$vocab_size), [{
    build($_builder, $_state, result, table, ids, shard_operands, pad_id,
          codebook_offsets, vocab_size, ::mlir::DenseI64ArrayAttr());
  }]>];
  let extraClassDeclaration = [{
    int64_t getNumCodebooks() { return getIds().getType().getShape().back(); }
  }];
}

defvar Tok_RowGradientAttrs = (ins
  OptionalAttr<Tok_IntAttr>:$padding_idx,
  DefaultValuedOptionalAttr<BoolAttr, "false">:$scale_grad_by_freq,
  OptionalAttr<Tok_CountAttr>:$vocab_size);

class Tok_TableGradOp<string mnemonic> : Tok_VocabOpBase<mnemonic> {
  let results = (outs Tok_TensorOfRank<2, Tok_Floats>:$result);
  let extraClassDeclaration = [{
    ::mlir::OpFoldResult getNumRows();
    /// The index operands that follow a dynamic number of rows.
    ::mlir::OperandRange getShardOperands();
  }];
}

def Tok_EmbeddingGradOp : Tok_TableGradOp<"embedding_grad"> {
  let summary = "The gradient of the table of a `tok.embedding`";
  let description = [{
    `result[v, h] = sum of grad[..., h] over the tokens whose id is v`. With
    `scale_grad_by_freq`, that sum is divided by the number of those tokens.

    `pad_id` and `vocab_size` are those of the forward op. `padding_idx` is a real
    row that gets no gradient, as in PyTorch; a negative one counts from the end of
    the vocabulary.

    The result is f32, or has the element type of `grad`. If its number of rows is
    dynamic, pass that number as the first `index` operand. The order of each sum
    depends only on the ids, so the bits are the same on every run.

    ```mlir
    func.func @backward(%grad: tensor<8x?x768xbf16>, %ids: tensor<8x?xi32>)
        -> tensor<50257x768xf32> {
      %table = tok.embedding_grad %grad, %ids {padding_idx = 0}
          : (tensor<8x?x768xbf16>, tensor<8x?xi32>) -> tensor<50257x768xf32>
      return %table : tensor<50257x768xf32>
    }
    ```
  }];
  let arguments = !con((ins
    Tok_TensorFromRank<1, Tok_Floats>:$grad,
    Tok_Tensor<Tok_Ids>:$ids,
    Variadic<Index>:$index_operands,
    OptionalAttr<Tok_IntAttr>:$pad_id), Tok_RowGradientAttrs);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$grad, "::mlir::Value":$ids,
      "::mlir::OpFoldResult":$num_rows)>];
}

def Tok_CodebookSumGradOp : Tok_TableGradOp<"codebook_sum_grad"> {
  let summary = "The gradient of the table of a `tok.codebook_sum`";
  let description = [{
    For each codebook c whose id is not `pad_id`, `grad[..., :]` is added to row
    `ids[..., c] + codebook_offsets[c]` of the result.

    `codebook_sizes` is that of the forward op, and the rest is as for
    `tok.embedding_grad`. `padding_idx` and the counts of `scale_grad_by_freq`
    refer to rows of the table, that is, to ids after their offsets are added.

    ```mlir
    func.func @backward(%grad: tensor<?x512xf16>, %ids: tensor<?x3xi64>,
                        %rows: index) -> tensor<?x512xf16> {
      %table = tok.codebook_sum_grad %grad, %ids, %rows
          {codebook_offsets = array<i64: 0, 2048, 3072>}
          : (tensor<?x512xf16>, tensor<?x3xi64>, index) -> tensor<?x512xf16>
      return %table : tensor<?x512xf16>
    }
    ```
  }];
  let arguments = !con((ins
    Tok_TensorFromRank<1, Tok_Floats>:$grad,
    Tok_TensorFromRank<1, Tok_Ids>:$ids,
    Variadic<Index>:$index_operands,
    DefaultValuedOptionalAttr<Tok_IntAttr, "-1">:$pad_id,
    OptionalAttr<DenseI64ArrayAttr>:$codebook_offsets), Tok_RowGradientAttrs,
    (ins Tok_CodebookSizesAttr:$codebook_sizes));
  let useCustomPropertiesEncoding = 1;

  let builders = [OpBuilder<(ins
      "::mlir::Value":$grad, "::mlir::Value":$ids,
      "::mlir::OpFoldResult":$num_rows,
      CArg<"::llvm::ArrayRef<int64_t>", "{}">:$codebook_offsets,
      CArg<"::llvm::ArrayRef<int64_t>", "{}">:$codebook_sizes)>, OpBuilder<(ins
      "::mlir::TypeRange":$result, "::mlir::Value":$grad, "::mlir::Value":$ids,
      "::mlir::ValueRange":$index_operands, "::mlir::IntegerAttr":$pad_id,
      "::mlir::DenseI64ArrayAttr":$codebook_offsets,
      "::mlir::IntegerAttr":$padding_idx, "::mlir::BoolAttr":$scale_grad_by_freq,
      "::mlir::IntegerAttr":$vocab_size), [{
    build($_builder, $_state, result, grad, ids, index_operands, pad_id,
          codebook_offsets, padding_idx, scale_grad_by_freq, vocab_size,
          ::mlir::DenseI64ArrayAttr());
  }]>];
}

def Tok_EmbeddingSparseGradOp
    : Tok_Op<"embedding_sparse_grad", [VocabOpInterface]> {
  let summary = "The rows of a `tok.embedding_grad` that the ids touch";
  let description = [{
    `rows` are the distinct ids in ascending order, without `pad_id` and
    `padding_idx`. `values[u, :]` is row `rows[u]` of the dense gradient.

    If the results' first dimension is dynamic, it is the exact number of rows. If
    it is static, it is a *capacity*, and the host need not read a size back from
    the device. Unused entries of `rows` are then -1, with zero values. Having more
    rows than fit is bad data, and the lowest ones are kept.

    `vocab_size` is required, but neither time nor memory grows with it. The op has
    no shard-local form.

    ```mlir
    func.func @backward(%grad: tensor<?x64xf32>, %ids: tensor<?xi64>)
        -> (tensor<?xi64>, tensor<?x64xf32>) {
      %rows, %values = tok.embedding_sparse_grad %grad, %ids
          {vocab_size = 1000000000}
          : (tensor<?x64xf32>, tensor<?xi64>) -> (tensor<?xi64>, tensor<?x64xf32>)
      return %rows, %values : tensor<?xi64>, tensor<?x64xf32>
    }
    ```
  }];
  let arguments = !con((ins
    Tok_TensorFromRank<1, Tok_Floats>:$grad,
    Tok_Tensor<Tok_Ids>:$ids,
    OptionalAttr<Tok_IntAttr>:$pad_id), Tok_RowGradientAttrs);
  let results = (outs
    Tok_TensorOfRank<1, [I64]>:$rows,
    Tok_TensorOfRank<2, Tok_Floats>:$values);

  let builders = [OpBuilder<(ins
      "::mlir::Value":$grad, "::mlir::Value":$ids, "int64_t":$vocab_size,
      Tok_NoInt:$capacity)>];
  let extraClassDeclaration = [{
    ::mlir::OperandRange getShardOperands() { return getOperands().take_back(0); }
  }];
}

def Tok_EmbeddingRenormOp : Tok_VocabOpBase<"embedding_renorm",
    [AllElementTypesMatch<["table", "result"]>]> {
  let summary = "Limits the norm of the rows that the ids name";
  let description = [{
    Each row that `ids` names, and whose `norm_type`-norm exceeds `max_norm`, is
    multiplied by `max_norm / (norm + 1e-7)`. That happens once, however often its
    id occurs. Other rows are unchanged, bit for bit.

    `norm_type` is any number or infinity. `pad_id` and `vocab_size` are as for
    `tok.embedding`. The op works in place if the table is an intermediate value or
    a donated argument.

    A shard that has only some of the columns cannot compute the norms. It takes
    the whole rows' norms as an operand after `ids`: one f32 for each id, the same
    for equal ids.

    ```mlir
    func.func @limit(%table: tensor<1000x64xf32> {tok.donate}, %ids: tensor<?xi32>)
        -> tensor<1000x64xf32> {
      %limited = tok.embedding_renorm %table, %ids {max_norm = 1.0}
          : (tensor<1000x64xf32>, tensor<?xi32>) -> tensor<1000x64xf32>
      return %limited : tensor<1000x64xf32>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorOfRank<2, Tok_Floats>:$table,
    Tok_Tensor<Tok_Ids>:$ids,
    Variadic<AnyTypeOf<[Tok_Tensor<[F32]>, Index]>>:$local_operands,
    Tok_FloatAttr:$max_norm,
    DefaultValuedOptionalAttr<Tok_FloatAttr, "2.0">:$norm_type,
    OptionalAttr<Tok_IntAttr>:$pad_id,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_TensorOfRank<2, Tok_Floats>:$result);

  let builders = [OpBuilder<(ins
      "::mlir::Value":$table, "::mlir::Value":$ids, "double":$max_norm)>];
  let extraClassDeclaration = [{
    /// Null unless they are given.
    ::mlir::Value getNorms();
    ::mlir::OperandRange getShardOperands();
  }];
}

#endif // TOKIR_DIALECT_TOK_IR_EMBEDDINGOPS_TD
