# RUN: %python %s
"""The gradients and the loss under tokir.jit, on one device and on a grid."""

import numpy as np

import reference
import tokir
from harness import assert_equal, bf16
from runner import raises, run_tests
from tokir import ops

rng = np.random.default_rng(0)
table = rng.normal(size=(11, 6)).astype(np.float32)
LOSS = {"vocab_size": 9, "ignore_index": -1, "label_smoothing": 0.1}
ROUTER = {"top_k": 2, "n_group": 3, "topk_group": 2, "scoring": "softmax", "scale": 2.0}


def step(ops, rows, table, ids, targets, scales):
    """`ops` is tokir's module or the reference."""
    table = ops.embedding_renorm(table, ids, max_norm=2.0, norm_type=1.0)
    states = ops.embedding(table, ids)
    logits = states @ table.T
    loss, logsumexp = ops.cross_entropy(logits, targets, **LOSS)
    grad = ops.cross_entropy_grad(scales, logits, targets, logsumexp, **LOSS) @ table
    weights, experts = ops.grouped_topk(states, **ROUTER)
    options = {"padding_idx": 3, "scale_grad_by_freq": True}
    return (
        loss,
        ops.grouped_topk_grad(weights, states, experts, **ROUTER),
        table - ops.embedding_grad(grad, ids, **rows, **options),
        *ops.embedding_sparse_grad(grad, ids, vocab_size=11, **options),
    )


def test_a_step():
    def traced(table, ids, targets, scales):
        return step(ops, {"num_rows": len(table)}, table, ids, targets, scales)

    split = {"table": (1,), "ids": (0,), "targets": (0,)}
    for function in tokir.jit(traced), tokir.jit(traced, grid=(2, 2), shardings=split):
        for batch in (5, 2):
            ids, targets = rng.integers(11, size=batch), rng.integers(-1, 9, size=batch)
            arrays = table, ids, targets, rng.random(batch, np.float32)
            answers = step(reference, {"rows": 11}, *arrays)
            for result, answer in zip(function(*arrays), answers, strict=True):
                assert_equal(result, answer, 1e-5)
        assert len(function.programs) == 1


def test_a_wider_gradient_of_a_shard():
    grad, ids = table[:2].astype(bf16), np.int32([[3, -1], [3, 1]])
    options = {"codebook_offsets": [0, 4], "vocab_size": 8, "dtype": np.float32}
    assert_equal(
        ops.codebook_sum_grad(grad, ids, 4, shard_offset=2, **options),
        reference.codebook_sum_grad(grad, ids, 2, rows=4, **options),
    )


def test_bad_input():
    ids, pairs = np.zeros(11, np.int32), np.zeros((11, 2), np.int32)
    with raises(ValueError, r"grad: expected the shape \[3, \?\]"):
        ops.embedding_grad(table, ids[:3], 8)
    with raises(ValueError, r"ids: expected the shape \[11, 3\]"):
        ops.grouped_topk_grad(table[:, :2], table, pairs, top_k=3)
    with raises(IndexError, "6"):
        ops.cross_entropy(table, ids + 6)


run_tests(globals())
