//===- DispatchOps.td - To the experts and back ------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_DISPATCHOPS_TD
#define TOKIR_DIALECT_TOK_IR_DISPATCHOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

def Tok_DispatchPlanOp : Tok_Op<"dispatch_plan", [Tok_ReifiesShapes]> {
  let summary = "Plans how tokens are laid out by expert";
  let description = [{
    Computes how to sort tokens by expert, for a grouped matrix product. `ids` has
    the K experts that each of T tokens chose, where -1 means no expert. The plan
    gives each choice a row in the experts' input. The rows are ordered by expert,
    then by token, then by choice. A row that no choice uses is a *filler*.

    - `sources[n]` is the token in row n, or -1 if the row is a filler.
    - `slots[t, k]` is the row of token t's k-th choice, or -1 if it has none.
    - `offsets` has the first row of each expert, and then the end of the last
      expert's rows, as a grouped matrix product takes them. Each is a multiple of
      `align`.
    - `counts` has each expert's number of rows, without the fillers.

    To use the plan, gather the tokens into rows with a `tok.embedding` of
    `sources`, with `pad_id = -1`. After the experts have run, `tok.combine` brings
    their results back to the tokens.

    There are `T * K + num_experts * (align - 1)` rows. That is enough for any ids,
    so the host never reads a size back from the device. With `capacity`, which must
    be a multiple of `align`, every expert has exactly that many rows instead, and
    an expert that is chosen more often is bad data. An id that is neither -1 nor an
    expert is always bad data.

    `segments` cuts the tokens into that many consecutive parts, so that a rank can
    plan its own tokens alone. Each segment is planned separately, and fills an
    equal part of each result. `sources` and `slots` still hold positions in the
    whole batch, but each segment's `offsets` start from 0. The table of the
    `tok.embedding` must then have exactly T rows. On a shard, the operand
    `segment_offset` is the number of segments before the shard's first.

    ```mlir
    func.func @dispatch(%x: tensor<?x512xbf16>, %ids: tensor<?x8xi32>)
        -> (tensor<?x512xbf16>, tensor<65xi32>) {
      %sources, %slots, %offsets, %counts = tok.dispatch_plan %ids
          {num_experts = 64, align = 16} : (tensor<?x8xi32>)
          -> (tensor<?xi32>, tensor<?x8xi32>, tensor<65xi32>, tensor<64xi32>)
      %rows = tok.embedding %x, %sources {pad_id = -1}
          : (tensor<?x512xbf16>, tensor<?xi32>) -> tensor<?x512xbf16>
      return %rows, %offsets : tensor<?x512xbf16>, tensor<65xi32>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorOfRank<2, Tok_Ids>:$ids,
    Optional<Index>:$segment_offset,
    Tok_PositiveAttr:$num_experts,
    DefaultValuedOptionalAttr<Tok_PositiveAttr, "1">:$align,
    Tok_SegmentsAttr:$segments,
    OptionalAttr<Tok_CountAttr>:$capacity);
  let results = (outs
    Tok_TensorOfRank<1, [I32]>:$sources,
    Tok_TensorOfRank<2, [I32]>:$slots,
    Tok_TensorOfRank<1, [I32]>:$offsets,
    Tok_TensorOfRank<1, [I32]>:$counts);

  let builders = [OpBuilder<(ins
      "::mlir::Value":$ids, "int64_t":$num_experts, CArg<"int64_t", "1">:$align,
      CArg<"int64_t", "1">:$segments, Tok_NoInt:$capacity)>];
  let extraClassDeclaration = [{
    int64_t getNumChoices() { return getIds().getType().getDimSize(1); }
    /// The number of rows, for a batch of so many tokens.
    ::mlir::AffineExpr getNumRows(::mlir::AffineExpr tokens);
  }];
}

class Tok_CombiningOp<string mnemonic, list<Trait> traits>
    : Tok_Op<mnemonic, traits # [Tok_ReifiesShapes]> {
  let extraClassDeclaration = [{
    int64_t getNumChoices() { return getSlots().getType().getDimSize(1); }
  }];
}

defvar Tok_CombinedArguments = (ins
  Tok_TensorOfRank<2, Tok_Floats>:$rows,
  Tok_TensorOfRank<2, Tok_Ids>:$slots,
  Tok_TensorOfRank<2, Tok_Floats>:$weights,
  Optional<Index>:$segment_offset,
  Tok_SegmentsAttr:$segments);

def Tok_CombineOp : Tok_CombiningOp<"combine",
    [AllElementTypesMatch<["rows", "result"]>]> {
  let summary = "Sums the weighted rows of each token's experts";
  let description = [{
    `result[t, h] = sum over k of weights[t, k] * rows[slots[t, k], h]`, added in
    the order of k and in f32. `rows` are the experts' results, and `slots` come
    from `tok.dispatch_plan`.

    A slot of -1 is left out, whatever its weight. Any other slot out of range is
    bad data. Rows that no slot names are never read, so the plan's filler rows may
    hold anything. `segments` and `segment_offset` are those of the plan, and a slot
    must lie in its token's segment.

    ```mlir
    func.func @combine(%rows: tensor<?x512xbf16>, %slots: tensor<?x8xi32>,
                       %weights: tensor<?x8xf32>) -> tensor<?x512xbf16> {
      %y = tok.combine %rows, %slots, %weights
          : (tensor<?x512xbf16>, tensor<?x8xi32>, tensor<?x8xf32>)
          -> tensor<?x512xbf16>
      return %y : tensor<?x512xbf16>
    }
    ```
  }];
  let arguments = Tok_CombinedArguments;
  let results = (outs Tok_TensorOfRank<2, Tok_Floats>:$result);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$rows, "::mlir::Value":$slots, "::mlir::Value":$weights,
      CArg<"int64_t", "1">:$segments)>];
}

def Tok_CombineGradOp : Tok_CombiningOp<"combine_grad",
    [AllElementTypesMatch<["grad", "rows", "grad_rows"]>,
     AllElementTypesMatch<["weights", "grad_weights"]>]> {
  let summary = "The gradients of the rows and the weights of a `tok.combine`";
  let description = [{
    Takes the gradient of the result, and then the operands of `tok.combine`.

    - `grad_rows[n, h]` is the sum of `weights[t, k] * grad[t, h]` over the slots
      that name row n, so it is zero for a filler.
    - `grad_weights[t, k]` is the sum over h of `grad[t, h] * rows[slots[t, k], h]`,
      and zero where the slot is -1.

    Sums are in f32, and their bits are the same on every run. A result that
    nothing uses is not computed.

    ```mlir
    func.func @backward(%grad: tensor<?x512xbf16>, %rows: tensor<?x512xbf16>,
                        %slots: tensor<?x8xi32>, %weights: tensor<?x8xf32>)
        -> (tensor<?x512xbf16>, tensor<?x8xf32>) {
      %grad_rows, %grad_weights = tok.combine_grad %grad, %rows, %slots, %weights
          : (tensor<?x512xbf16>, tensor<?x512xbf16>, tensor<?x8xi32>, tensor<?x8xf32>)
          -> (tensor<?x512xbf16>, tensor<?x8xf32>)
      return %grad_rows, %grad_weights : tensor<?x512xbf16>, tensor<?x8xf32>
    }
    ```
  }];
  let arguments = !con((ins Tok_TensorOfRank<2, Tok_Floats>:$grad),
                       Tok_CombinedArguments);
  let results = (outs
    Tok_TensorOfRank<2, Tok_Floats>:$grad_rows,
    Tok_TensorOfRank<2, Tok_Floats>:$grad_weights);
  let builders = [OpBuilder<(ins
      "::mlir::Value":$grad, "::mlir::Value":$rows, "::mlir::Value":$slots,
      "::mlir::Value":$weights, CArg<"int64_t", "1">:$segments)>];
}

#endif // TOKIR_DIALECT_TOK_IR_DISPATCHOPS_TD
