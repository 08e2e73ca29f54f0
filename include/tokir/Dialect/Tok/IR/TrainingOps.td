//===- TrainingOps.td - Gradients, max-norm and the loss ---*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TRAININGOPS_TD
#define TOKIR_DIALECT_TOK_IR_TRAININGOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

class Tok_TrainingOp<string mnemonic, list<Trait> traits = []>
    : Tok_Op<mnemonic, traits # [VocabOpInterface, Tok_ReifiesShapes]>;

defvar Tok_RowGradientAttrs = (ins
  OptionalAttr<Tok_IntAttr>:$padding_idx,
  DefaultValuedOptionalAttr<BoolAttr, "false">:$scale_grad_by_freq,
  OptionalAttr<Tok_CountAttr>:$vocab_size);

class Tok_TableGradOp<string mnemonic> : Tok_TrainingOp<mnemonic> {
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
    `result[v, h] = sum of grad[..., h] over the tokens whose id is v`, divided by
    their number under `scale_grad_by_freq`.

    `pad_id` and `vocab_size` are the lookup's. `padding_idx` is a real row that
    gets no gradient; a negative one counts from the end of the vocabulary. The
    result is f32 or of the gradient's type, and a dynamic number of rows is the
    first index operand. The ids alone decide the order of each sum, so the bits
    are the same on every run.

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
}

def Tok_CodebookSumGradOp : Tok_TableGradOp<"codebook_sum_grad"> {
  let summary = "The gradient of the table of a `tok.codebook_sum`";
  let description = [{
    Row `ids[..., c] + codebook_offsets[c]` receives `grad[..., :]` once for each
    channel whose id is not `pad_id`.

    The rest is as for `tok.embedding_grad`. `padding_idx` and the counts of
    `scale_grad_by_freq` go by the row, which includes the offset.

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
    OptionalAttr<DenseI64ArrayAttr>:$codebook_offsets), Tok_RowGradientAttrs);
}

def Tok_EmbeddingSparseGradOp
    : Tok_Op<"embedding_sparse_grad", [VocabOpInterface]> {
  let summary = "The rows of a `tok.embedding_grad` that the ids touch";
  let description = [{
    `rows` are the distinct ids in ascending order, without `pad_id` and
    `padding_idx`. `values[u, :]` is row `rows[u]` of the dense gradient.

    `vocab_size` is required, and neither time nor memory grows with it. A dynamic
    number of rows is exact. A static one is a capacity, which the host need not
    read back: spare rows are -1 with zero values, and more rows than fit are bad
    data, of which the lowest are kept. There is no shard-local form.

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

  let extraClassDeclaration = [{
    ::mlir::OperandRange getShardOperands() { return getOperands().take_back(0); }
  }];
}

def Tok_EmbeddingRenormOp : Tok_TrainingOp<"embedding_renorm",
    [AllElementTypesMatch<["table", "result"]>]> {
  let summary = "Limits the norm of the rows that the ids name";
  let description = [{
    A row that an id names, and whose `norm_type`-norm exceeds `max_norm`, is
    multiplied by `max_norm / (norm + 1e-7)`, once. Other rows keep their bits.

    `norm_type` is any number or infinity. `pad_id` and `vocab_size` are as for
    `tok.embedding`. The op works in place on an intermediate value or a donated
    argument. A shard that has only some columns takes the whole rows' norms after
    the ids: an f32 for each id, the same for equal ids.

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

  let extraClassDeclaration = [{
    /// Null unless they are given.
    ::mlir::Value getNorms();
    ::mlir::OperandRange getShardOperands();
  }];
}

def Tok_GroupedTopKGradOp : Tok_Op<"grouped_topk_grad",
    [Tok_ReifiesShapes, AllElementTypesMatch<["logits", "result"]>]> {
  let summary = "The gradient of the logits of a `tok.grouped_topk`";
  let description = [{
    Takes the gradient of the weights, the logits, and the ids that the router
    chose. The choice has no gradient, so neither has the bias, and the grouping
    attributes change nothing. The gradient passes straight through the rounding
    to `score_type`. An id that names no expert is bad data.

    ```mlir
    func.func @backward(%grad: tensor<?x8xf32>, %logits: tensor<?x256xbf16>,
                        %ids: tensor<?x8xi32>) -> tensor<?x256xbf16> {
      %grad_logits = tok.grouped_topk_grad %grad, %logits, %ids
          {top_k = 8, n_group = 8, topk_group = 4, scale = 2.5}
          : (tensor<?x8xf32>, tensor<?x256xbf16>, tensor<?x8xi32>)
          -> tensor<?x256xbf16>
      return %grad_logits : tensor<?x256xbf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Floats>:$grad_weights,
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Tok_TensorFromRank<1, Tok_Ids>:$ids,
    Tok_PositiveAttr:$top_k,
    DefaultValuedOptionalAttr<Tok_IntAttr, "1">:$n_group,
    DefaultValuedOptionalAttr<Tok_IntAttr, "1">:$topk_group,
    DefaultValuedOptionalAttr<Tok_ScoringAttr,
                              "::mlir::tok::Scoring::Sigmoid">:$scoring,
    DefaultValuedOptionalAttr<Tok_GroupScoreAttr,
                              "::mlir::tok::GroupScore::Top2Sum">:$group_score,
    DefaultValuedOptionalAttr<BoolAttr, "true">:$renormalize,
    DefaultValuedOptionalAttr<Tok_FloatAttr, "1.0">:$scale,
    OptionalAttr<TypeAttrOf<AnyTypeOf<Tok_Floats>>>:$score_type);
  let results = (outs Tok_Tensor<Tok_Floats>:$result);

  let extraClassDeclaration = [{
    int64_t getNumExperts() { return getLogits().getType().getShape().back(); }
  }];
}

defvar Tok_LossAttrs = (ins
  OptionalAttr<Tok_CountAttr>:$vocab_size,
  DefaultValuedOptionalAttr<Tok_IntAttr, "-100">:$ignore_index,
  DefaultValuedOptionalAttr<Tok_FloatAttr, "0.0">:$label_smoothing);

def Tok_CrossEntropyOp : Tok_TrainingOp<"cross_entropy"> {
  let summary = "The cross entropy of each token's logits and target";
  let description = [{
    `logsumexp = log(sum over j of exp(logits[..., j]))` and
    `loss = sum over j of q[j] * (logsumexp - logits[..., j])`, where `q` spreads
    `label_smoothing` evenly and puts the rest on the target.

    Columns from `vocab_size` on are excluded. The loss is zero where the target is
    `ignore_index`; any other must lie in `[0, vocab_size)`. A logit of -inf makes
    the loss +inf if its `q` is positive, and adds nothing otherwise.

    A shard takes both sums over its own columns. The whole loss is then the sum of
    each shard's `loss + w * (whole logsumexp - logsumexp)`, `w` being its part of
    `q`. An optional third result keeps that exact for large logits: it is what
    rounding to f32 took from `logsumexp`.

    ```mlir
    func.func @loss(%logits: tensor<?x50304xbf16>, %targets: tensor<?xi64>)
        -> (tensor<?xf32>, tensor<?xf32>) {
      %loss, %logsumexp = tok.cross_entropy %logits, %targets {vocab_size = 50257}
          : (tensor<?x50304xbf16>, tensor<?xi64>) -> (tensor<?xf32>, tensor<?xf32>)
      return %loss, %logsumexp : tensor<?xf32>, tensor<?xf32>
    }
    ```
  }];
  let arguments = !con((ins
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Tok_Tensor<Tok_Ids>:$targets,
    Variadic<Index>:$shard_operands), Tok_LossAttrs);
  let results = (outs
    Tok_Tensor<[F32]>:$loss,
    Tok_Tensor<[F32]>:$logsumexp,
    Optional<Tok_Tensor<[F32]>>:$remainder);
}

def Tok_CrossEntropyGradOp : Tok_TrainingOp<"cross_entropy_grad",
    [AllElementTypesMatch<["logits", "result"]>]> {
  let summary = "The gradient of the logits of a `tok.cross_entropy`";
  let description = [{
    `result[..., j] = grad_loss * (exp(logits[..., j] - logsumexp) - q[j])`.

    It is zero in the columns from `vocab_size` on, and for an ignored target
    whatever `grad_loss` holds. A shard takes the whole row's `logsumexp`. The
    result overwrites logits that are donated or intermediate, if nothing reads
    them later.

    ```mlir
    func.func @backward(%grad: tensor<?xf32>, %logits: tensor<?x50304xbf16>,
                        %targets: tensor<?xi64>, %logsumexp: tensor<?xf32>)
        -> tensor<?x50304xbf16> {
      %grad_logits = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp
          {vocab_size = 50257}
          : (tensor<?xf32>, tensor<?x50304xbf16>, tensor<?xi64>, tensor<?xf32>)
          -> tensor<?x50304xbf16>
      return %grad_logits : tensor<?x50304xbf16>
    }
    ```
  }];
  let arguments = !con((ins
    Tok_Tensor<Tok_Floats>:$grad_loss,
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Tok_Tensor<Tok_Ids>:$targets,
    Tok_Tensor<[F32]>:$logsumexp,
    Variadic<Index>:$shard_operands), Tok_LossAttrs);
  let results = (outs Tok_Tensor<Tok_Floats>:$result);
}

#endif // TOKIR_DIALECT_TOK_IR_TRAININGOPS_TD
