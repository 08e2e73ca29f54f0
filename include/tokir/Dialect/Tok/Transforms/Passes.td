//===- Passes.td - Passes that rewrite tok ops -------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_TD
#define TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyPass : Pass<"tok-simplify"> {
  let summary = "Rewrite tok ops into fewer and cheaper ones";
  let description = [{
    These rewrites save work on one device and communication on many. None
    changes a result, and functions that are already partitioned are left alone.

    - `tok.unpad` moves before the lookups and row-wise ops that only it reads,
      so that they skip the padding.
    - It cancels a `tok.pad` with the same indices. An index out of range is
      still reported, but a repeated one no longer is.
    - A `tok.vocab_mask` before a `tok.topk` becomes its `vocab_size`, wherever
      no masked column could be chosen.

    The pass also uses what it can see of an operand's producer:

    - A `tok.cross_entropy_grad` gets the `remainder` of the loss that gave its
      `logsumexp`, which makes it more accurate.
    - An op that takes the indices of a `tok.unpad_plan` must have rows as long as
      the mask's, or as many positions in all. Anything else would take the wrong
      tokens. It is an error, at run time if the sizes are dynamic.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tok::TokDialect"
  ];
}

#endif // TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_TD
