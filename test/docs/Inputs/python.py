from pathlib import Path

import numpy as np

import harness
import reference
from harness import assert_equal, f32

rng = np.random.default_rng(0)
logits, bias = rng.normal(size=(4, 256)).astype(f32), rng.random(256, f32)
table = rng.integers(-9, 10, (50304, 4)).astype(f32)
ids = np.int32([[50256, 0, 7], [3, 3, 20000]])
hidden, gain = rng.normal(size=(2, 3, 4)).astype(f32), rng.random(4, f32) / 4

Path("router.mlir").write_text("""
func.func @main(%logits: tensor<?x256xf32>, %bias: tensor<256xf32>)
    -> (tensor<?x2xf32>, tensor<?x2xi32>) {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2}
      : (tensor<?x256xf32>, tensor<256xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#0, %0#1 : tensor<?x2xf32>, tensor<?x2xi32>
}""")
harness.build(
    """func.func @main(%table: tensor<?x4xf32>, %ids: tensor<2x3xi32>)
        -> tensor<2x3x4xf32> {
      %0 = tok.embedding %table, %ids
          : (tensor<?x4xf32>, tensor<2x3xi32>) -> tensor<2x3x4xf32>
      return %0 : tensor<2x3x4xf32>
    }""",
    target="cuda",
).rename("embed.so")


def check(experts, tokens, states, likeliest, probabilities):
    grouping = {"top_k": 8, "n_group": 8, "topk_group": 4}
    assert_equal(experts, reference.grouped_topk(logits, bias, **grouping)[1])
    assert_equal(tokens, reference.topk(table[ids] @ table.T, k=5, vocab_size=50257)[1])
    assert_equal(states.numpy(), table[ids])

    last = hidden[:, -1].astype(float)
    normed = last / np.sqrt((last**2).mean(-1, keepdims=True) + 1e-5) * gain
    odds = np.exp(30 * np.tanh(normed @ table.T / 30))
    assert_equal(likeliest, odds.argmax(-1))
    np.testing.assert_allclose(probabilities, odds.max(-1) / odds.sum(-1), rtol=1e-3)
