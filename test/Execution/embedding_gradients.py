# TARGETS: all
# RUN: %python %s %target
"""The gradients of a table, and tok.embedding_renorm."""

import numpy as np

from harness import bf16, f16, f32, i32, i64
from suite import case, main

LOWEST = -(2**63)


def gradient_for(p, shape, width, dtype=f32):
    return p.argument(p.random((*shape, width), dtype), "... hidden")


@case(
    (f32, 1, i32, (5,), 7),
    (f16, 7, i64, (3, 2, 2), 12),
    (f16, 24, i64, (), 3),
    (bf16, 130, i32, (3, 3), 5),
    # Three merges on a GPU, and two digits on a CPU.
    (bf16, 8, i32, (301,), 700),
    (f32, 8, i32, (2, 0), 4),
    (f32, 0, i32, (4,), 4),
)
def dense(p, dtype, width, id_type, shape, rows):
    ids = p.argument(p.rng.integers(rows, size=shape), dtype=id_type)
    p.returns(p.embedding_grad(gradient_for(p, shape, width, dtype), ids, rows))


@case((16, False), (17, True), (4500, True))
def one_id_takes_half_the_batch(p, tokens, by_frequency):
    ids = np.where(p.rng.random(tokens) < 0.5, 4, p.rng.integers(90, size=tokens))
    grad, ids = gradient_for(p, [tokens], 4), p.argument(ids)
    p.returns(p.embedding_grad(grad, ids, 90, scale_grad_by_freq=by_frequency))


@case(1, -7)
def padding_idx_is_global(p, padding_idx):
    grad, ids = p.argument(np.ones((2, 1), f32)), p.argument([1, 5], dtype=i32)
    total = p.embedding_grad(grad, ids, 8, padding_idx=padding_idx)
    p.expect(total, np.eye(8)[5][:, None])


@case()
def rows_and_tokens_split_alike(p):
    grad = p.argument(np.ones((2, 1), f32), "vocab _")
    total = p.embedding_grad(grad, p.argument([0, 3], "vocab", i32), 4)
    p.expect(total, [[1], [0], [0], [1]])


@case()
def counts_are_the_whole_batch_s(p):
    # The sum of these overflows f16, and their mean does not.
    grad = p.argument([[40000], [50000], [60000], [8], [2]], dtype=f16)
    ids = p.argument([2, 2, 2, 0, 0], dtype=i32)
    total = p.embedding_grad(grad, ids, 3, scale_grad_by_freq=True)
    p.expect(total, [[5], [0], [50000]])


@case()
def pads_and_frozen_rows_hide_their_gradient(p):
    grad = p.argument([[np.nan], [1], [np.inf], [2], [np.nan]], dtype=f32)
    ids = p.argument([-1, 0, 2, 0, -1], dtype=i32)
    total = p.embedding_grad(grad, ids, 5, pad_id=-1, padding_idx=-1, vocab_size=3)
    p.expect(total, [[3], [0], [0], [0], [0]])


@case()
def sum_is_rounded_once(p):
    grad = p.argument([[256] * 8, [1] * 8, [1] * 8, [1] * 8], "_ hidden", bf16)
    ids = p.argument([0, 0, 0, 0], "_", i32)
    for dtype, answer in (bf16, 260), (f32, 259):
        total = p.embedding_grad(grad, ids, 1, dtype=dtype)
        total.tolerance = 0
        p.expect(total, [[answer] * 8])


@case(
    (f32, (5, 1), {}),
    (bf16, (3, 7, 3), {"codebook_offsets": [0, 6, 3], "padding_idx": 7}),
    (f16, (41, 4), {"scale_grad_by_freq": True, "pad_id": 2**40}),
    (f32, (2,), {"codebook_offsets": [5, 0]}),
)
def codebooks(p, dtype, shape, attributes):
    ids = p.rng.integers(6, size=shape)
    ids[p.rng.random(shape) < 0.3] = attributes.get("pad_id", -1)
    grad, ids = gradient_for(p, shape[:-1], 9, dtype), p.argument(ids, "... codebooks")
    p.returns(p.codebook_sum_grad(grad, ids, 13, **attributes))


@case(4, 8, 12)
def shard_local_forms(p, start):
    shard = p.shard(start, vocab_size=10)
    ids = p.argument([9, 5, 4, -1, 8, 5], "_", i32)
    grad, table = (p.argument(p.random((n, 8), f32), "_ _") for n in (6, 4))
    p.returns(p.embedding_grad(grad, ids, 4, pad_id=-1, padding_idx=-2, **shard))
    p.returns(p.embedding_renorm(table, ids, max_norm=1.0, pad_id=-1, **shard))


@case(
    (f32, (3, 5), None, {}),
    (bf16, (70,), 40, {"scale_grad_by_freq": True, "padding_idx": 3, "pad_id": 2}),
    (f16, (), 1, {"dtype": f32}),
    (f32, (0,), None, {}),
)
def sparse(p, dtype, shape, capacity, options):
    ids = p.argument(p.rng.integers(20, size=shape), dtype=i32)
    grad = gradient_for(p, shape, 10, dtype)
    p.returns(*p.embedding_sparse_grad(grad, ids, capacity, vocab_size=20, **options))


@case(None, 3)
def sparse_rows_beyond_32_bits(p, capacity):
    ids = p.argument([2**61, 7, LOWEST, 2**32 + 7, 7, 2**61])
    grad = p.argument([[1], [2], [4], [8], [16], [32]], dtype=f32)
    rows, values = p.embedding_sparse_grad(
        grad, ids, capacity, vocab_size=2**63 - 1, pad_id=LOWEST
    )
    p.expect(rows, [7, 2**32 + 7, 2**61])
    p.expect(values, [[18], [8], [33]])


@case(
    (f32, 2.0, 2501, 50.0),
    (bf16, 1.0, 19, 15.0),
    (f16, np.inf, 7, 1.5),
    (f32, 3.5, 5, 1.5),
    (f32, 0.5, 3, 6.0),
    (f32, 0.0, 3, 2.0),
    (f32, -1.0, 3, 0.1),
    (f32, -np.inf, 5, 0.1),
    (f32, 2.0, 0, 1.0),
)
def renorm(p, dtype, norm_type, width, max_norm):
    table = p.argument(p.random((13, width), dtype), "vocab hidden")
    ids = p.argument(p.rng.integers(13, size=(3, 5)), dtype=i32)
    p.returns(p.embedding_renorm(table, ids, max_norm=max_norm, norm_type=norm_type))


@case(False, True)
def norm_is_the_whole_row_s(p, donate):
    rows = [[3, 4], [30, 40], [0.3, 0.4], [np.nan, 9], [6, 8]]
    table = p.argument(rows, "vocab hidden", f32, donate=donate)
    ids = p.argument([0, 2, 3, 0, 4], dtype=i32)
    limited = p.embedding_renorm(table, ids, max_norm=1.0, pad_id=4)
    p.expect(limited, [[0.6, 0.8], *rows[1:]])


@case()
def renorm_spares_a_table_that_is_still_needed(p):
    table = p.argument([[30, 40], [6, 8]], "vocab hidden", f32, donate=True)
    first = p.embedding_renorm(table, p.argument([0], dtype=i32), max_norm=10.0)
    second = p.embedding_renorm(first, p.argument([0, 1], dtype=i32), max_norm=5.0)
    second.tolerance = 1e-5
    p.expect(first, [[6, 8], [6, 8]])
    p.expect(second, [[3, 4], [3, 4]])
    p.expect(p.embedding(table, p.argument([0], dtype=i32)), [[30, 40]])


main()
