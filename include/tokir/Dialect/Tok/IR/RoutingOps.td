//===- RoutingOps.td - Expert routing ----------------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_ROUTINGOPS_TD
#define TOKIR_DIALECT_TOK_IR_ROUTINGOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

def Tok_GroupedTopKOp : Tok_Op<"grouped_topk", [Tok_ReifiesShapes]> {
  let summary = "Routes each token to the best experts of its best groups";
  let description = [{
    The experts are divided into `n_group` groups of consecutive experts. For
    each token:

    1. `score = scoring(logits)`. Experts are chosen by their *biased score*,
       `score + bias`.
    2. A group's score is the sum of its two best biased scores. If `group_score`
       is `max`, or the group has only one expert, it is the best one alone.
    3. The experts outside the `topk_group` best groups are excluded.
    4. `ids` are the `top_k` remaining experts with the best biased scores, best
       first. They are distinct and in range whatever the input.
    5. `weights` are those experts' scores, without the bias. If `renormalize` is
       set and `top_k > 1`, they are divided by their sum plus 1e-20. Last, they
       are multiplied by `scale`.

    The experts are not grouped if `n_group` or `topk_group` is not positive. Nor
    are they if `n_group` does not divide their number, and that case gives a
    warning.

    A `score_type` of f16 or bf16 rounds the score, the bias, the biased score
    and the group's score to that type, to match routers that compute in 16 bits.
    Scores down to 1e-30 have a relative error below 1e-5. The bias and the
    weights are f32, or have the element type of the logits.

    ```mlir
    func.func @route(%logits: tensor<?x256xbf16>, %bias: tensor<256xf32>)
        -> (tensor<?x8xf32>, tensor<?x8xi32>) {
      %weights, %ids = tok.grouped_topk %logits, %bias
          {top_k = 8, n_group = 8, topk_group = 4, scale = 2.5}
          : (tensor<?x256xbf16>, tensor<256xf32>)
          -> (tensor<?x8xf32>, tensor<?x8xi32>)
      return %weights, %ids : tensor<?x8xf32>, tensor<?x8xi32>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Optional<Tok_TensorOfRank<1, Tok_Floats>>:$bias,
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
  let results = (outs
    Tok_Tensor<Tok_Floats>:$weights,
    Tok_Tensor<[I32]>:$ids);
  let hasFolder = 1;

  let builders = [OpBuilder<(ins
      "::mlir::Value":$logits, "::mlir::Value":$bias, "int64_t":$top_k,
      CArg<"int64_t", "1">:$n_group, CArg<"int64_t", "1">:$topk_group)>];
  let extraClassDeclaration = [{
    int64_t getNumExperts() { return getLogits().getType().getShape().back(); }

    /// The groups that the attributes come to: one, if none would be dropped.
    struct Grouping {
      int64_t count;
      int64_t size;
      int64_t kept;
    };
    Grouping getGrouping();
  }];
}

def Tok_RouteWeightsOp : Tok_Op<"route_weights", [Tok_ReifiesShapes]> {
  let summary = "The weights of experts that are already chosen";
  let description = [{
    Gives the weights that `tok.grouped_topk` would give if it had chosen `ids`.
    Use it to replay a recorded routing.

    An id of -1 means no expert: its weight is 0, and it adds nothing to the sum
    that `renormalize` divides by. Any other id out of range is bad data. The
    gradient of this op is `tok.grouped_topk_grad`.

    ```mlir
    func.func @replay(%logits: tensor<?x256xbf16>, %ids: tensor<?x8xi32>)
        -> tensor<?x8xf32> {
      %weights = tok.route_weights %logits, %ids {scale = 2.5}
          : (tensor<?x256xbf16>, tensor<?x8xi32>) -> tensor<?x8xf32>
      return %weights : tensor<?x8xf32>
    }
    ```
  }];
  let arguments = (ins
    Tok_TensorFromRank<1, Tok_Floats>:$logits,
    Tok_TensorFromRank<1, Tok_Ids>:$ids,
    DefaultValuedOptionalAttr<Tok_ScoringAttr,
                              "::mlir::tok::Scoring::Sigmoid">:$scoring,
    DefaultValuedOptionalAttr<BoolAttr, "true">:$renormalize,
    DefaultValuedOptionalAttr<Tok_FloatAttr, "1.0">:$scale,
    OptionalAttr<TypeAttrOf<AnyTypeOf<Tok_Floats>>>:$score_type);
  let results = (outs Tok_Tensor<Tok_Floats>:$weights);

  let builders = [OpBuilder<(ins "::mlir::Value":$logits, "::mlir::Value":$ids)>];
  let extraClassDeclaration = [{
    int64_t getNumExperts() { return getLogits().getType().getShape().back(); }
    int64_t getTopK() { return getIds().getType().getShape().back(); }
  }];
}

def Tok_GroupedTopKGradOp : Tok_Op<"grouped_topk_grad",
    [Tok_ReifiesShapes, AllElementTypesMatch<["logits", "result"]>]> {
  let summary = "The gradient of the logits of a `tok.grouped_topk`";
  let description = [{
    Takes the gradient of the weights, the logits, and the ids that the router
    chose.

    The choice of experts is not differentiable. So the bias, which affects only
    that choice, has no gradient, and the grouping attributes change nothing
    here. The gradient passes straight through the rounding to `score_type`.

    An id of -1 is left out, and a token whose ids are all -1 gets zeros,
    whatever its logits are. Any other id out of range is bad data.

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

  let builders = [OpBuilder<(ins
      "::mlir::Value":$grad_weights, "::mlir::Value":$logits,
      "::mlir::Value":$ids, "int64_t":$top_k)>];
  let extraClassDeclaration = [{
    int64_t getNumExperts() { return getLogits().getType().getShape().back(); }
  }];
}

#endif // TOKIR_DIALECT_TOK_IR_ROUTINGOPS_TD
