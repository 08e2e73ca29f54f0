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
    Applies the repetition, frequency and presence penalties. For each distinct id in a
    row of `prompt` or `output`, the id's logit is divided by `repetition` if it is
    positive, and multiplied by `repetition` otherwise. If the id occurs n > 0 times in
    `output`, `frequency * n + presence` is then subtracted. The result is rounded once.

    An id of -1 is skipped; any other must lie in `[0, vocab_size)`. Each penalty has a
    value for each row, or one value for all rows. If the logits are a donated argument,
    or an intermediate value that nothing else reads, the op works in place and writes
    only the logits of those ids.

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
    `result[..., ids[..., n]] = logits[..., ids[..., n]] + values[..., n]`, rounded
    once. The other logits are unchanged.

    An id of -1 is skipped. Any other must lie in `[0, vocab_size)`, and occur only once
    in its row. The op works in place under the same conditions as `tok.penalize`.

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
    Samples with the Gumbel-max trick, after the optional filters `min_p`, `top_k` and
    `top_p`. Every operand but the logits has a value for each row, or one value for all
    rows. For each row:

    1. Columns are ranked as by `tok.topk`. With a temperature of 0, the result is the
       best column. The temperature defaults to 1.
    2. `z = logit / temperature`. A column's *mass* is its unnormalised probability,
       `exp(z - max z)`. A logit of -inf is never drawn.
    3. Each filter keeps some number of the best columns, and always at least one.
       `min_p` keeps the columns whose mass is at least `min_p`. `top_k` keeps exactly k
       columns, and is off if it is 0 or less. `top_p` keeps a column if the columns
       ranked above it have a mass below `top_p * total`, and is off if it is 1 or more.
    4. The result is the kept column with the greatest `z + noise`. On a tie, the
       better-ranked column wins.

    `top_p_of` chooses the columns whose masses add up to `total`:

    - `kept`: those that both `min_p` and `top_k` keep, as in vLLM.
    - `top_k`: those that `top_k` keeps, as in `transformers`.
    - `all`: the whole row, as in SGLang.

    The noise is `-ln(-ln(1 - u))` with `u = (x + 0.5) / 2^32`. `x` is MurmurHash3
    x86_32, from state 0, of four 32-bit words: the low and high halves of the row's
    seed, the row's position, and the column. So on one target (CPU or GPU), a row's
    token depends only on that row's operands, and not on the grid, the batch or the
    threads.

    A row with a negative position is *idle*: it gives -1, and its data is not checked.
    In any other row, these are bad data and give -1:

    - a NaN or +inf in a column before `vocab_size`, or a row of only -inf
    - a negative or NaN `temperature`, `top_p` or `min_p`
    - a `top_k` above `max_top_k`, unless it covers the whole vocabulary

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
    Sharding creates this op from a `tok.sample` whose vocabulary is split. You do not
    need to write it.

    Go through a row's columns from the best-ranked down, and give each the score
    `z + noise` of `tok.sample`. A *record* is a column that would be drawn if a filter
    cut the row just below it: it beats every column ranked above it. Each filter keeps
    only the best-ranked columns, so the drawn column is always a record.

    A row of the result holds the best-ranked column, and then the records from the
    highest score down, as many as fit. Each column is encoded as a *place*: an i64 that
    holds its value and its position in the whole vocabulary, and that is greater for a
    better-ranked column. The lowest i64 fills the unused entries, and all of an idle
    row.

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
    Sharding creates this op from a `tok.sample` whose vocabulary is split, to find out
    which candidates the filters keep. You do not need to write it.

    `places` holds some columns for each row, encoded as by `tok.sample_records`. For
    each of them, the result has two numbers: how many of the shard's columns rank above
    it and are not -inf, and the sum of those columns' masses.

    A mass is `exp((logit - peak) / temperature)` in fixed point, so the shards' results
    add up exactly. A place that is the lowest i64 gives zeros, as does a `peak` that is
    not finite.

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
