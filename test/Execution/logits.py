# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid mpi
# RUN: %python %s %target
"""tok.vocab_mask, tok.token_mask and tok.topk."""

import numpy as np

from harness import bf16, f16, f32, i32
from suite import case, main


def logits_of(p, array, dtype=None, **options):
    return p.argument(array, "... vocab", dtype, **options)


@case(
    # Tails that start on and off a vector, and that span one shard or several.
    (f32, (2, 12), 8),
    (f32, (12,), 1),
    (f16, (2, 3, 24), 21),
    (f16, (4, 7), 5),
    (bf16, (2, 264), 3),
    (bf16, (40, 1200), 1199),
    # Nothing to mask, and nothing at all.
    (f32, (2, 12), 12),
    (f32, (0, 12), 7),
)
def mask(p, dtype, shape, vocab_size):
    for donate in False, True:
        logits = logits_of(p, p.awkward(shape, dtype), donate=donate)
        p.returns(p.vocab_mask(logits, vocab_size=vocab_size))


@case(False, True)
def mask_leaves_other_readers_their_logits(p, donate):
    logits = logits_of(p, p.random((2, 12), f32), donate=donate)
    p.returns(p.vocab_mask(logits, vocab_size=9), logits)
    p.returns(p.vocab_mask(logits, vocab_size=4, fill=0.0), *p.topk(logits, k=12))


@case(
    (f32, -1e300, -3.4028234663852886e38),
    (f16, -1e9, -65504),
    (f16, 1e9, 65504),
    (bf16, -3.4e38, -3.3895313892515355e38),
    (bf16, 0.5, 0.5),
    (f16, np.inf, np.inf),
    (f32, np.nan, np.nan),
)
def finite_fill_is_clamped(p, dtype, fill, stored):
    zeros = logits_of(p, np.zeros(6, dtype))
    p.expect(p.vocab_mask(zeros, vocab_size=4, fill=fill), [0, 0, 0, 0, stored, stored])


@case(0, 8, 16)
def shard_local_mask(p, start):
    logits = p.argument(p.awkward((2, 8), bf16), "_ _", donate=True)
    p.returns(p.vocab_mask(logits, **p.shard(start, vocab_size=11)))


@case(
    (f32, (2, 96), 3),
    (f16, (2, 2, 70), 3),
    (bf16, (33,), 4),
    # Columns past the last word are masked.
    (bf16, (4, 120), 2),
    (f32, (2, 6), 0),
    (f32, (0, 36), 2),
)
def grammar_mask(p, dtype, shape, words):
    logits = logits_of(p, p.awkward(shape, dtype))
    bits = p.argument(p.random((*shape[:-1], words), i32), "... words")
    p.returns(p.token_mask(logits, bits), p.token_mask(logits, bits, fill=-1e9))


@case(0, 20, 60)
def shard_local_grammar_mask(p, start):
    logits = p.argument(p.random((2, 20), f16), "_ _")
    bits = p.argument(p.random((2, 3), i32), "_ _")
    p.returns(p.token_mask(logits, bits, **p.shard(start, vocab_size=70)))


@case(
    (f32, (1,), 1),
    (f32, (2, 3, 6), 6),
    (f16, (4, 31), 1),
    (f16, (2, 33), 32),
    (bf16, (6, 258), 8),
    (bf16, (2, 96), 96),
    (f32, (2, 1000), 50),
    (f32, (2, 516), 300),
    (bf16, (2, 50304), 5),
    (f32, (300, 12), 2),
    (f32, (0, 12), 3),
)
def top(p, dtype, shape, k):
    p.returns(*p.topk(logits_of(p, p.random(shape, dtype)), k=k))


@case((f32, 48, 48), (f16, 72, 40), (bf16, 12, 3))
def top_of_awkward_values(p, dtype, width, k):
    p.returns(*p.topk(logits_of(p, p.awkward((6, width), dtype)), k=k))


@case()
def top_of_equal_and_sorted_rows(p):
    ramp = np.arange(132)
    rows = [ramp, -ramp, 0 * ramp, np.where(ramp % 2, 0.0, -0.0)]
    rows += [np.full(132, -np.inf), np.where(ramp % 3, np.nan, -np.nan)]
    indices = p.topk(logits_of(p, rows, f32), k=4)[1]
    p.expect(indices, [[131, 130, 129, 128]] + [[0, 1, 2, 3]] * 5)


@case(f32, bf16)
def padded_columns_never_win(p, dtype):
    logits = logits_of(p, [[-3, -1, -2, x] for x in (0, np.inf, np.nan, 1)], dtype)
    p.expect(p.topk(logits, k=1, vocab_size=3)[1], [[1]] * 4)
    p.expect(p.topk(p.vocab_mask(logits, vocab_size=3), k=1)[1], [[1]] * 4)


@case()
def padded_columns_lose_even_to_minus_infinity(p):
    logits = logits_of(p, [[-np.inf] * 5 + [np.nan] * 7], f32)
    values, indices = p.topk(logits, k=5, vocab_size=5)
    p.expect(values, [[-np.inf] * 5])
    p.expect(indices, [[0, 1, 2, 3, 4]])


@case()
def index_counts_from_the_padded_width(p):
    logits = logits_of(p, [[0, 0, 0, 0, 0, 1, 9, 9]], f32)
    p.expect(p.topk(logits, k=1, vocab_size=6)[1], [[5]])


@case((-np.inf, 10), (0.0, 4), (1e9, 4), (np.nan, 2))
def masked_columns_are_values_like_any_other(p, fill, k):
    logits = logits_of(p, p.awkward((4, 12), f16))
    p.returns(*p.topk(p.vocab_mask(logits, vocab_size=7, fill=fill), k=k))
    bits = p.argument(p.random((4, 1), i32), "... words")
    p.returns(*p.topk(p.token_mask(logits, bits, fill=fill), k=k, vocab_size=11))


@case(0, 4, 8, 12)
def shard_local_top(p, start):
    # No shard has five candidates, the third has two, and the fourth none.
    logits = p.argument(p.awkward((3, 4), f32), "_ _")
    p.returns(*p.topk(logits, k=5, **p.shard(start, vocab_size=10)))


@case(100, 700)
def every_column_wins(p, width):
    logits = p.argument(p.random((2, width), f32), "... vocab")
    p.returns(*p.topk(logits, k=width))


main()
