# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid
# RUN: %python %s %target
"""tok.log_probs and its gradient."""

import numpy as np

from harness import bf16, f16, f32, i32, i64
from suite import case, main


def both_ways(p, logits, ids, donate=False, scales=(1, 1, 1), **attributes):
    logits, ids = (
        p.argument(logits, "... vocab", donate=donate),
        p.argument(ids, "... _"),
    )
    shapes = ids.array.shape, *[ids.array.shape[:-1]] * 2
    grads = [
        f32(s) * p.random(shape, f32) for s, shape in zip(scales, shapes, strict=True)
    ]
    grads = [p.argument(grads[0], "... _"), *map(p.argument, grads[1:])]
    return p.log_probs(logits, ids, grads, **attributes)


@case(
    (f32, (5,), 1, 1, i32),
    (f16, (3, 3), 23, 40, i64),
    (bf16, (), 130, 3, i32),
    (bf16, (17,), 2309, 2, i64),
    (f32, (2,), 70001, 5, i32),
    (f32, (3,), 9, 0, i32),
    (f32, (2, 0), 8, 2, i32),
)
def scores(p, dtype, shape, width, count, id_type):
    # The plain form adds in order, which costs a long row some digits.
    width = min(width, 3000) if p.target.plain_linalg else width
    logits = (3 * p.random((*shape, width), f32)).astype(dtype)
    ids = p.rng.integers(-1, width, (*shape, count), id_type)
    p.returns(*both_ways(p, logits, ids, donate=width > 100))


@case(0, np.inf, np.nan)
def padded_columns_are_excluded(p, hostile):
    logits = np.array([[-1] * 4 + [hostile] * 5], f32)
    picked, _, entropy, gradient = both_ways(p, logits, [[3, -1]], vocab_size=4)
    p.expect(picked, [[-np.log(4), 0]])
    p.expect(entropy, [np.log(4)])
    p.returns(gradient)


@case(1e4, -1e6, 3e38)
def a_shared_offset_costs_no_digits(p, offset):
    logits = (p.random((3, 50), f32) + offset).astype(f32)
    p.returns(*both_ways(p, logits, p.rng.integers(50, size=(3, 2))))


@case()
def masked_columns(p):
    logits = p.random((3, 300), f32)
    logits[0, :250] = logits[1, 1:] = logits[2] = -np.inf
    picked, logsumexp, entropy, gradient = both_ways(
        p, logits, [[0, 299], [0, 7], [1, -1]]
    )
    assert list(entropy.array[1:]) == [0, 0] and np.isfinite(gradient.array).all()
    p.returns(picked, logsumexp, entropy, gradient)


@case()
def a_row_without_gradients_gets_zeros(p):
    logits = np.full((2, 40), np.nan, f32)
    p.expect(both_ways(p, logits, [[3], [-1]], scales=(0, 0, 0))[-1], np.zeros((2, 40)))


@case()
def the_entropy_alone(p):
    logits = p.argument(p.random((4, 500), f32), "... vocab")
    p.returns(p.log_probs(logits, p.argument(np.zeros((4, 1), i32), "... _"))[2])


@case(0, 30, 60, 90)
def shard(p, start):
    logits = p.argument(p.random((3, 30), f32), "... _")
    ids = p.argument(p.rng.integers(-1, 70, (3, 9)), "... _")
    p.returns(*p.log_probs(logits, ids, **p.shard(start, 70)))


main()
