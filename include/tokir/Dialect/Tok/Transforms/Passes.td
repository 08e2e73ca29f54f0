//===- Passes.td - Passes that rewrite tok ops -------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_TD
#define TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SimplifyPass : Pass<"tok-simplify"> {
  let summary = "Rewrite tok ops into fewer and cheaper ones";
  let description = [{
    These rewrites save work on one device and communication on many. None changes
    a result, and functions that are already partitioned are left alone.

    - A `tok.unpad` moves ahead of the lookups and row-wise ops that feed only it,
      so that they skip the padding.
    - A `tok.unpad` of a `tok.pad` with the same indices cancels out. An index out
      of range is still reported, but a repeated one no longer is.
    - A `tok.vocab_mask` before a `tok.topk` becomes the top-k's `vocab_size`, if
      no masked column could be chosen.

    The pass also looks at the op that produces an operand:

    - If the `logsumexp` of a `tok.cross_entropy_grad` comes from a
      `tok.cross_entropy`, the gradient also gets that op's `remainder`, which
      makes it more accurate.
    - If an op's indices come from a `tok.unpad_plan`, the pass checks that the
      op's batch fits the plan's mask: it must have rows of the same length, or
      the same total number of positions. Any other shape would select the wrong
      tokens, and is an error. Dynamic sizes are checked at run time.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tok::TokDialect"
  ];
}

#endif // TOKIR_DIALECT_TOK_TRANSFORMS_PASSES_TD
