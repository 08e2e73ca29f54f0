# TARGETS: cpu
# RUN: %python %s %target
"""A token gets the same bits alone, where a CPU has another schedule, as in a batch."""

import numpy as np

import harness
from harness import f32
from suite import main, prepare, test

TOKENS, EXPERTS = 64, 102

SOURCE = """
!logits = tensor<?x102xf32>
!weights = tensor<?x7xf32>
!ids = tensor<?x7xi32>
func.func @main(%logits: !logits, %bias: tensor<102xf32>)
    -> (!weights, !ids, !weights, !ids) {
  %all:2 = tok.grouped_topk %logits, %bias {ATTRIBUTES}
      : (!logits, tensor<102xf32>) -> (!weights, !ids)
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %tokens = tensor.dim %logits, %zero : !logits
  %no_weights = tensor.empty(%tokens) : !weights
  %no_ids = tensor.empty(%tokens) : !ids
  %each:2 = scf.for %i = %zero to %tokens step %one
      iter_args(%weights = %no_weights, %ids = %no_ids) -> (!weights, !ids) {
    %row = tensor.extract_slice %logits[%i, 0] [1, 102] [1, 1]
        : !logits to tensor<1x102xf32>
    %own:2 = tok.grouped_topk %row, %bias {ATTRIBUTES}
        : (tensor<1x102xf32>, tensor<102xf32>) -> (tensor<1x7xf32>, tensor<1x7xi32>)
    %next_weights = tensor.insert_slice %own#0 into %weights[%i, 0] [1, 7] [1, 1]
        : tensor<1x7xf32> into !weights
    %next_ids = tensor.insert_slice %own#1 into %ids[%i, 0] [1, 7] [1, 1]
        : tensor<1x7xi32> into !ids
    scf.yield %next_weights, %next_ids : !weights, !ids
  }
  return %all#0, %all#1, %each#0, %each#1 : !weights, !ids, !weights, !ids
}"""


def draw_logits(rng):
    """Half of the tokens have many ties, and some of those infinities and NaN."""
    logits = rng.standard_normal((TOKENS, EXPERTS), f32)
    logits[::2] = logits[::2].round()
    for token in range(0, TOKENS, 4):
        awkward = rng.choice([np.nan, np.inf, -np.inf, -np.inf, -0.0], 2)
        logits[token, rng.integers(EXPERTS, size=2)] = awkward
    logits[2] = -np.inf
    return logits


@test
def alone_as_in_a_batch(target):
    rng = np.random.default_rng(0)
    bias = rng.choice(np.array([0, 0.01], f32), EXPERTS)
    for scoring, groups in ("sigmoid", 6), ("softmax", 3), ("sqrt_softplus", 1):
        attributes = (
            f"top_k = 7, n_group = {groups}, topk_group = 2, "
            f"scoring = #tok.scoring<{scoring}>"
        )
        run = prepare(target, SOURCE.replace("ATTRIBUTES", attributes))
        results = run([draw_logits(rng), bias], results=4).outputs
        for batched, alone in zip(results[:2], results[2:], strict=True):
            harness.assert_equal(alone, batched, 0.0)


main()
