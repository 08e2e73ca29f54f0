# TARGETS: all
# RUN: %python %s %target
"""tok.embedding and tok.codebook_sum."""

import numpy as np

from harness import bf16, f8, f16, f32, f64, i1, i8, i16, i32, i64
from suite import case, main


def counting_table(p, rows=8):
    """Row i holds 10 + i."""
    return p.argument(10 + np.arange(rows, dtype=f32)[:, None], "vocab hidden")


def random_table(p, rows, width, dtype):
    return p.argument(p.random((rows, width), dtype), "vocab hidden")


def with_pads(p, ids, pad_id):
    return np.where(p.rng.random(ids.shape) < 0.3, pad_id, ids).astype(ids.dtype)


@case(
    # Rows that are less than a vector, whole vectors, and vectors and a bit.
    (f32, 1, i32, (5,)),
    (f32, 12, i64, (2, 3)),
    (f16, 7, i32, (2, 3, 2)),
    (f16, 24, i64, ()),
    (bf16, 130, i32, (9,)),
    (bf16, 4104, i64, (3,)),
    # Enough for many threads and blocks.
    (bf16, 64, i32, (4, 1025)),
    # Lookups only move data.
    (i1, 19, i32, (4,)),
    (i8, 48, i32, (4,)),
    (np.uint8, 3, i64, (4,)),
    (i16, 10, i32, (4,)),
    (i32, 5, i32, (4,)),
    (i64, 6, i64, (4,)),
    (f8, 32, i32, (4,)),
    (f64, 3, i32, (4,)),
    # Empty results.
    (f32, 8, i32, (0,)),
    (f32, 8, i32, (2, 0)),
    (f32, 0, i32, (4,)),
)
def lookup(p, dtype, width, id_type, shape):
    ids = p.argument(p.rng.integers(12, size=shape), dtype=id_type)
    p.returns(p.embedding(random_table(p, 12, width, dtype), ids))


@case(f32, f16, bf16)
def lookup_keeps_awkward_values(p, dtype):
    table = p.argument(p.awkward((12, 16), dtype), "vocab hidden")
    p.returns(p.embedding(table, p.argument(p.rng.permutation(12), dtype=i32)))


@case((-1, i32), (0, i32), (5, i64), (99, i32), (-(2**40), i64))
def lookup_with_pad_id(p, pad_id, id_type):
    ids = p.argument([3, pad_id, 7, 1, pad_id, 6], dtype=id_type)
    table = p.argument(p.awkward((8, 8), bf16), "vocab hidden")
    p.returns(p.embedding(table, ids, pad_id=pad_id))


@case()
def pad_id_is_not_cut_to_the_ids_width(p):
    ids = p.argument([1, 2], dtype=i32)
    p.expect(p.embedding(counting_table(p), ids, pad_id=2**32 + 1), [[11], [12]])


@case()
def lookup_in_a_table_without_rows(p):
    ids = p.argument([-1, -1], dtype=i32)
    p.expect(p.embedding(random_table(p, 0, 4, f32), ids, pad_id=-1), np.zeros((2, 4)))


@case(3, 9)
def padding_rows_reach_no_result(p, vocab_size):
    rows = p.random((12, 8), f16)
    rows[vocab_size:] = np.nan
    table = p.argument(rows, "vocab hidden")
    ids = p.argument([[0, vocab_size - 1], [-1, 1]], "... codebooks", i32)
    p.returns(p.embedding(table, ids, vocab_size=vocab_size, pad_id=-1))
    p.returns(p.codebook_sum(table, ids, vocab_size=vocab_size))


@case(np.nan, np.inf)
def unused_rows_reach_no_result(p, hostile):
    rows = np.full((8, 1), hostile, f32)
    rows[5] = 15
    table = p.argument(rows, "vocab hidden")
    p.expect(p.embedding(table, p.argument([5], dtype=i32)), [[15]])
    ids = p.argument([[-1, 5]], "... codebooks", i32)
    p.expect(p.codebook_sum(table, ids), [[15]])


@case()
def every_row_of_an_odd_table(p):
    ids = p.argument([0, 3, 6], dtype=i32)
    p.expect(p.embedding(counting_table(p, 7), ids), [[10], [13], [16]])


@case(
    (f32, 1, i32, (5, 1)),
    (f32, 20, i64, (2, 3, 4)),
    (f16, 7, i32, (3,)),
    (f16, 64, i64, (6, 8)),
    (bf16, 130, i32, (4, 3)),
    (bf16, 16, i32, (4, 33)),
    (bf16, 1032, i32, (70, 2)),
    (f32, 8, i32, (0, 3)),
    (f32, 0, i32, (2, 3)),
    (f32, 8, i32, (2, 0, 2)),
)
def sum_of_codebooks(p, dtype, width, id_type, shape):
    ids = with_pads(p, p.rng.integers(24, size=shape, dtype=id_type), -1)
    table = random_table(p, 24, width, dtype)
    p.returns(p.codebook_sum(table, p.argument(ids, "... codebooks")))


@case()
def text_and_audio_in_one_stream(p):
    ids = [[5, -1, -1], [1, 2, 3], [-1, -1, -1], [-1, 4, -1]]
    total = p.codebook_sum(counting_table(p), p.argument(ids, "... codebooks", i32))
    p.expect(total, [[15], [36], [0], [14]])


@case((-1, i32), (0, i64), (6, i32), (-7, i64))
def pad_test_comes_before_the_offset(p, pad_id, id_type):
    ids = with_pads(p, p.rng.integers(6, size=(16, 4), dtype=id_type), pad_id)
    table, ids = random_table(p, 24, 8, bf16), p.argument(ids, "... codebooks")
    offsets = [0, 6, 18, 6]
    p.returns(p.codebook_sum(table, ids, pad_id=pad_id, codebook_offsets=offsets))


@case((bf16, 256), (f16, 2048))
def sum_is_rounded_once(p, dtype, large):
    # Adding 1 to `large` changes nothing in this type. Splitting rows may round.
    table = p.argument(np.array([[large] * 8, [1] * 8], dtype), "_ hidden")
    total = p.codebook_sum(table, p.argument([[0, 1, 1]], "... codebooks", i32))
    total.tolerance = 0
    p.expect(total, [[large + 2] * 8])


@case()
def sum_keeps_infinities_and_nan(p):
    table = p.argument([[np.inf], [-np.inf], [np.nan], [1]], "vocab hidden", f16)
    ids = p.argument([[0, 3], [3, 1], [0, 1], [2, 3]], "... codebooks", i32)
    p.expect(p.codebook_sum(table, ids), [[np.inf], [-np.inf], [np.nan], [np.nan]])


@case(0, 4, 8, 12)
def shard_local_lookup(p, start):
    # A vocabulary of 10: the third shard holds some padding, the fourth nothing else.
    table = p.argument(p.random((4, 8), f32), "_ _")
    shard = p.shard(start, vocab_size=10)
    ids = p.argument([*range(10), -1], "_", i32)
    p.returns(p.embedding(table, ids, pad_id=-1, **shard))
    codes = with_pads(p, p.rng.integers(5, size=(12, 2)), -1)
    codes = p.argument(codes, "_ codebooks")
    p.returns(p.codebook_sum(table, codes, codebook_offsets=[0, 5], **shard))


@case()
def shard_beyond_32_bits(p):
    table = p.argument([[10], [11]], "_ _", f32)
    ids = p.argument([2**32 + 1, 1], "_", i64)
    p.expect(p.embedding(table, ids, **p.shard(2**32, 2**33)), [[11], [0]])


main()
