# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid mpi
# RUN: %python %s %target
"""tok.cross_entropy and its gradient."""

import numpy as np

import harness
from harness import bf16, f16, f32, i32, i64
from suite import annotate, case, check, main, test


def both_ways(p, logits, targets, grad=None, donate=False, **attributes):
    """Returns the loss, the log-sum-exp and the gradient of the logits."""
    logits = p.argument(logits, "... vocab", donate=donate)
    targets = p.argument(targets)
    grad = p.argument(p.random(targets.array.shape, f32) if grad is None else grad)
    loss, logsumexp = p.cross_entropy(logits, targets, **attributes)
    gradient = p.cross_entropy_grad(grad, logits, targets, logsumexp, **attributes)
    return loss, logsumexp, gradient


@case(
    (f32, (5,), 1, i32, 0.0),
    (f16, (3, 3), 23, i64, 0.1),
    (bf16, (), 130, i32, 1.0),
    # Rows that start anywhere in a sector, and that take many warps.
    (bf16, (17,), 2309, i64, 0.0),
    (f32, (3,), 9001, i32, 0.2),
    (f32, (2, 0), 8, i32, 0.0),
)
def loss(p, dtype, shape, width, id_type, smoothing):
    logits = (3 * p.random((*shape, width), f32)).astype(dtype)
    targets = p.rng.integers(width, size=shape, dtype=id_type)
    targets = np.where(p.rng.random(shape) < 0.2, id_type(-100), targets)
    p.returns(*both_ways(p, logits, targets, label_smoothing=smoothing))


@case()
def every_column_as_the_target(p):
    logits = p.random((150, 150), f32)
    p.returns(*both_ways(p, logits, np.arange(150), donate=True, ignore_index=149))


@case((0, 0.0), (np.inf, 0.5), (np.nan, 0.5))
def padded_columns_are_excluded(p, hostile, smoothing):
    logits = np.array([[-1] * 3 + [hostile] * 5], f32)
    loss, _, gradient = both_ways(
        p, logits, [1], np.ones(1, f32), vocab_size=3, label_smoothing=smoothing
    )
    p.expect(loss, [np.log(3)])
    p.expect(gradient, (1 - smoothing) / 3 * np.array([[1, -2, 1, 0, 0, 0, 0, 0]]))


@case((1e4, 1, 0.0), (-1e4, 1, 0.1), (0, 1e4, 0.1))
def large_logits_keep_the_loss_exact(p, mean, spread, smoothing):
    logits = mean + spread * p.random((6, 200), f32)
    targets = [*logits[:3].argmax(axis=1), 0, 100, 199]
    p.returns(*both_ways(p, logits, targets, label_smoothing=smoothing))


@case(0.0, 0.25)
def masked_logits(p, smoothing):
    # A whole shard may be masked, and may hold the target.
    logits = np.full((5, 150), -np.inf, f32)
    logits[:2, 148:] = logits[2, :2] = 7
    results = both_ways(p, logits, [149, 0, 1, 5, -100], label_smoothing=smoothing)
    loss, logsumexp, gradient = results
    finite = np.inf if smoothing else np.log(2)
    p.expect(loss, [finite, np.inf, finite, np.inf, 0])
    p.expect(logsumexp, [7 + np.log(2)] * 3 + [-np.inf] * 2)
    assert np.isfinite(gradient.array).all()
    p.returns(gradient)


@case()
def nan_stays_in_its_row(p):
    logits = np.zeros((3, 150), bf16)
    logits[0, 3] = logits[1, 149] = np.nan
    loss, *others = both_ways(p, logits, [140, 0, 0])
    p.expect(loss, [np.nan, np.nan, np.log(150)])
    p.returns(*others)


@case(-100, 2, 2**40)
def every_target_ignored(p, ignored):
    # The gradient of a mean over no tokens is 1 / 0.
    logits, grad = p.awkward((3, 9), f32), np.full(3, np.inf, f32)
    loss, _, gradient = both_ways(p, logits, [ignored] * 3, grad, ignore_index=ignored)
    loss.tolerance = gradient.tolerance = 0
    p.expect(loss, np.zeros(3))
    p.expect(gradient, np.zeros((3, 9)))


@case()
def gradient_spares_logits_that_are_still_needed(p):
    logits = p.argument(p.random((3, 9), f32), "... vocab", donate=True)
    targets, grad = p.argument([0, 4, 8]), p.argument([1, 2, 3], dtype=bf16)
    logsumexp = p.argument([2, 3, 4], dtype=f32)
    p.returns(p.cross_entropy_grad(grad, logits, targets, logsumexp))
    p.returns(*p.cross_entropy(logits, targets))


@case(4, 8, 12)
def shard_local_forms(p, start):
    attributes = p.shard(start, vocab_size=10) | {"label_smoothing": 0.1}
    logits = p.argument(p.random((5, 4), f32), "_ _")
    targets = p.argument([0, 5, 9, -100, 8], "_", i32)
    grad, whole = (p.argument(3 + p.random(5, f32) ** 2, "_") for _ in range(2))
    p.returns(*p.cross_entropy(logits, targets, **attributes))
    p.returns(p.cross_entropy_grad(grad, logits, targets, whole, **attributes))


@test
def large_logits_keep_the_gradient_exact(target):
    source = """
    !tokens = tensor<5xf32>
    !logits = tensor<5x4xf32>
    func.func @main(%logits: !logits {split: batch vocab}, %grad: !tokens,
                    %targets: tensor<5xi32>) -> (!logits, !logits) {
      %loss, %logsumexp = tok.cross_entropy %logits, %targets
          : (!logits, tensor<5xi32>) -> (!tokens, !tokens)
      %column = tensor.expand_shape %logsumexp [[0, 1]] output_shape [5, 1]
          : !tokens into tensor<5x1xf32>
      %flat = tensor.collapse_shape %column [[0, 1]] : tensor<5x1xf32> into !tokens
      %implied = tok.cross_entropy_grad %grad, %logits, %targets, %flat
          : (!tokens, !logits, tensor<5xi32>, !tokens) -> !logits
      %all:3 = tok.cross_entropy %logits, %targets
          : (!logits, tensor<5xi32>) -> (!tokens, !tokens, !tokens)
      %given = tok.cross_entropy_grad %grad, %logits, %targets, %all#1, %all#2
          : (!tokens, !logits, tensor<5xi32>, !tokens, !tokens) -> !logits
      return %implied, %given : !logits, !logits
    }"""
    if target.plain_linalg:
        source = harness.opt(annotate(target, source), "--tok-simplify")
    offsets = np.array([0, 1e6, 1e8, -1e9, np.finfo(f32).min], f32)
    inputs = [np.repeat(offsets[:, None], 4, 1), np.ones(5, f32), np.zeros(5, i32)]
    answer = np.tile(np.array([-0.75, 0.25, 0.25, 0.25], f32), (5, 1))
    check(target, source, inputs, [answer] * 2, 2e-7)


main()
