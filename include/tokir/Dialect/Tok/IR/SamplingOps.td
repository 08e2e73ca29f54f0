//===- SamplingOps.td - From logits to the next token ------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_SAMPLINGOPS_TD
#define TOKIR_DIALECT_TOK_IR_SAMPLINGOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

defvar Tok_Logits = Tok_TensorFromRank<1, Tok_Floats>;
defvar Tok_IdList = Tok_TensorFromRank<1, Tok_Ids>;
defvar Tok_Parameter = Optional<Tok_Tensor<[F32]>>;

// The operands `named` are optional, and written as `name(%value)`.
class Tok_NamedFormat<list<string> required, list<string> named, bit hasShards = 1> {
  string text = !interleave(!foreach(name, required, "$" # name), " `,` ")
      # !interleave(!foreach(name, named, " (`" # name # "` `(` $" # name # "^ `)`)?"), "")
      # !if(hasShards, " (`shard` `(` $shard_operands^ `)`)?", "")
      # " attr-dict `:` functional-type(operands, results)";
}

def Tok_PenalizeOp : Tok_VocabOpBase<"penalize",
    [AttrSizedOperandSegments, AllElementTypesMatch<["logits", "result"]>]> {
  let summary = "Lowers the logits of the tokens that a sequence already has";
  let description = [{
    For each distinct id in a row of `prompt` or `output`, a positive logit is divided
    by `repetition`, and any other is multiplied by it. An id that stands n > 0 times
    in `output` then loses `frequency * n + presence`. The result is rounded once.

    An id of -1 is skipped; any other must lie in `[0, vocab_size)`. Each parameter has
    a value for each row, or one for all. Where the logits are an intermediate value
    that nothing else reads, or a donated argument, only those of the ids are written.

    ```mlir
    func.func @penalize(%logits: tensor<?x1000xf16>, %prompt: tensor<?x?xi32>,
                        %output: tensor<?x?xi32>, %factor: tensor<?xf32>) -> tensor<?x1000xf16> {
      %0 = tok.penalize %logits, %prompt, %output repetition(%factor)
          : (tensor<?x1000xf16>, tensor<?x?xi32>, tensor<?x?xi32>, tensor<?xf32>) -> tensor<?x1000xf16>
      return %0 : tensor<?x1000xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_Logits:$logits, Tok_IdList:$prompt, Tok_IdList:$output,
    Tok_Parameter:$repetition, Tok_Parameter:$frequency, Tok_Parameter:$presence,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_Tensor<Tok_Floats>:$result);
  let assemblyFormat = Tok_NamedFormat<["logits", "prompt", "output"],
                                       ["repetition", "frequency", "presence"]>.text;
  let builders = [OpBuilder<(ins
      "::mlir::Value":$logits, "::mlir::Value":$prompt, "::mlir::Value":$output,
      Tok_NoValue:$repetition, Tok_NoValue:$frequency, Tok_NoValue:$presence)>];
}

def Tok_LogitBiasOp : Tok_VocabOpBase<"logit_bias",
    [AllElementTypesMatch<["logits", "result"]>]> {
  let summary = "Adds a value to the logits of some tokens";
  let description = [{
    `result[..., ids[..., n]] = logits[..., ids[..., n]] + values[..., n]`, rounded once.

    An id of -1 is skipped. Any other must lie in `[0, vocab_size)`, and stand only once
    in its row. The op works in place where `tok.penalize` does.

    ```mlir
    func.func @bias(%logits: tensor<4x1000xf16>, %ids: tensor<4x8xi32>,
                    %values: tensor<4x8xf32>) -> tensor<4x1000xf16> {
      %0 = tok.logit_bias %logits, %ids, %values
          : (tensor<4x1000xf16>, tensor<4x8xi32>, tensor<4x8xf32>) -> tensor<4x1000xf16>
      return %0 : tensor<4x1000xf16>
    }
    ```
  }];
  let arguments = (ins
    Tok_Logits:$logits, Tok_IdList:$ids, Tok_TensorFromRank<1, Tok_Floats>:$values,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_Tensor<Tok_Floats>:$result);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$logits, "::mlir::Value":$ids, "::mlir::Value":$values)>];
}

def Tok_SampleOp : Tok_VocabOpBase<"sample", [AttrSizedOperandSegments]> {
  let summary = "Draws a token from each row of logits";
  let description = [{
    Every operand but the logits has a value for each row, or one for all rows.

    1. Columns are ranked as by `tok.topk`. With a temperature of 0 the result is the
       best column. The temperature is 1 unless given.
    2. `z = logit / temperature`, and a column's mass is `exp(z - max z)`. A logit of
       -inf is never drawn.
    3. Each filter keeps the best columns, and at least one. `min_p` keeps masses of at
       least `min_p`. `top_k` keeps exactly k columns, unless it is 0 or less. `top_p`
       keeps a column while the mass ranked ahead of it is less than `top_p * total`,
       unless it is 1 or more.
    4. The result is the kept column with the greatest `z + noise`, or on a tie the
       better-ranked.

    `total` is the mass of what `top_p_of` names: `kept` for what `min_p` and `top_k`
    keep, as in vLLM; `top_k`, as in `transformers`; or `all` of the row, as in SGLang.

    The noise is `-ln(-ln(1 - u))` with `u = (x + 0.5) / 2^32`. `x` is MurmurHash3
    x86_32, from state 0, of four 32-bit words: the seed's low and high halves, the
    position, and the column. So on one target a row's token depends only on that row's
    operands, and not on the grid, the batch or the threads.

    A row with a negative position is idle: it gives -1, and its data is not checked.
    Elsewhere these are bad data, and give -1: a NaN or +inf before `vocab_size`, a row
    of only -inf, a negative or NaN `temperature`, `top_p` or `min_p`, and a `top_k`
    above `max_top_k` that does not cover the whole vocabulary.

    ```mlir
    func.func @next(%logits: tensor<?x50304xbf16>, %seeds: tensor<?xi64>, %positions: tensor<?xi32>,
                    %t: tensor<?xf32>, %p: tensor<f32>) -> tensor<?xi32> {
      %tokens = tok.sample %logits, %seeds, %positions temperature(%t) top_p(%p) {vocab_size = 50257}
          : (tensor<?x50304xbf16>, tensor<?xi64>, tensor<?xi32>, tensor<?xf32>, tensor<f32>)
          -> tensor<?xi32>
      return %tokens : tensor<?xi32>
    }
    ```
  }];
  let arguments = (ins
    Tok_Logits:$logits, Tok_Tensor<[I64]>:$seeds, Tok_Tensor<Tok_Ids>:$positions,
    Tok_Parameter:$temperature, Optional<Tok_Tensor<Tok_Ids>>:$top_k,
    Tok_Parameter:$top_p, Tok_Parameter:$min_p,
    OptionalAttr<Tok_CountAttr>:$vocab_size,
    OptionalAttr<Tok_PositiveAttr>:$max_top_k,
    DefaultValuedOptionalAttr<Tok_TopPOfAttr, "::mlir::tok::TopPOf::Kept">:$top_p_of);
  let results = (outs Tok_Tensor<[I32]>:$result);
  let assemblyFormat = Tok_NamedFormat<["logits", "seeds", "positions"],
                                       ["temperature", "top_k", "top_p", "min_p"], 0>.text;
  let builders = [OpBuilder<(ins
      "::mlir::Value":$logits, "::mlir::Value":$seeds, "::mlir::Value":$positions,
      Tok_NoValue:$temperature, Tok_NoValue:$top_k, Tok_NoValue:$top_p,
      Tok_NoValue:$min_p)>];
  let extraClassDeclaration = [{
    ::mlir::OperandRange getShardOperands() { return getOperands().take_back(0); }
    bool hasFilters() { return getTopK() || getTopP() || getMinP(); }
  }];
}

def Tok_SampleRecordsOp : Tok_VocabOpBase<"sample_records"> {
  let summary = "The columns of a shard that a `tok.sample` could draw";
  let description = [{
    Partition makes this op, and programs need not.

    A *record* is a column whose `z + noise` is at least that of every column ranked
    above it, and that wins among them. Since each filter keeps the best columns, the
    drawn one is always a record.

    A row of the result has the best column, and then the records from the highest
    score down, as many as fit. Each is a *place*: an i64 that is greater for a
    better-ranked column, and that holds its value and its global position. The lowest
    i64 fills the rest, and all of an idle row.

    ```mlir
    func.func @shard(%logits: tensor<4x500xf32>, %seeds: tensor<4xi64>, %positions: tensor<4xi64>,
                     %t: tensor<f32>, %offset: index) -> tensor<4x64xi64> {
      %0 = tok.sample_records %logits, %seeds, %positions, %t, %offset {vocab_size = 1000}
          : (tensor<4x500xf32>, tensor<4xi64>, tensor<4xi64>, tensor<f32>, index) -> tensor<4x64xi64>
      return %0 : tensor<4x64xi64>
    }
    ```
  }];
  let arguments = (ins
    Tok_Logits:$logits, Tok_Tensor<[I64]>:$seeds, Tok_Tensor<Tok_Ids>:$positions,
    Tok_Tensor<[F32]>:$temperature,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_TensorFromRank<1, [I64]>:$result);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$logits, "::mlir::Value":$seeds, "::mlir::Value":$positions,
      "::mlir::Value":$temperature, "int64_t":$capacity)>];
}

def Tok_MassAheadOp : Tok_VocabOpBase<"mass_ahead"> {
  let summary = "How many columns of a shard rank above some places, and their mass";
  let description = [{
    Partition makes this op, and programs need not.

    For each of the `places` of a row, as `tok.sample_records` has them, the result has
    the number of columns above it that are not -inf, and then the sum of their masses.
    A mass is `exp((logit - peak) / temperature)` in fixed point, so the shards' results
    add up exactly. The lowest i64 gives zeros, as does a `peak` that is not finite.

    ```mlir
    func.func @shard(%logits: tensor<4x500xf32>, %places: tensor<4x9xi64>, %peaks: tensor<4xf32>,
                     %t: tensor<f32>, %offset: index) -> tensor<4x9x2xi64> {
      %0 = tok.mass_ahead %logits, %places, %peaks, %t, %offset {vocab_size = 1000}
          : (tensor<4x500xf32>, tensor<4x9xi64>, tensor<4xf32>, tensor<f32>, index) -> tensor<4x9x2xi64>
      return %0 : tensor<4x9x2xi64>
    }
    ```
  }];
  let arguments = (ins
    Tok_Logits:$logits, Tok_TensorFromRank<1, [I64]>:$places,
    Tok_Tensor<[F32]>:$peak, Tok_Tensor<[F32]>:$temperature,
    Variadic<Index>:$shard_operands,
    OptionalAttr<Tok_CountAttr>:$vocab_size);
  let results = (outs Tok_TensorFromRank<2, [I64]>:$result);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$logits, "::mlir::Value":$places, "::mlir::Value":$peak,
      "::mlir::Value":$temperature)>];
}

#endif // TOKIR_DIALECT_TOK_IR_SAMPLINGOPS_TD
