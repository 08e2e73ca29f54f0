# RUN: %python %s
"""Large arguments that are read where they lie, whatever their layout."""

import numpy as np

import tokir
from harness import assert_equal, bf16, f32
from layouts import misalign
from runner import run_tests
from tokir import ops

table, ids = np.arange(9 * 96, dtype=f32).reshape(9, 96) % 251, np.int32([8, 0, 5, 6])


def check(function, arguments, answer, copied_bytes=0, **options):
    stats = tokir.Stats()
    assert_equal(tokir.jit(function, stats=stats, **options)(*arguments), answer)
    assert stats.copied_bytes == copied_bytes, stats.copied_bytes


def embed(table, ids):
    return ops.embedding(table, ids)


def test_any_address():
    def step(table, ids):
        return ops.topk(ops.embedding(table, ids) @ table.T, 2)[1]

    for offset in 1, 3, 4, 14:
        for typed in table, table.astype(bf16):
            arguments = misalign(typed, offset), misalign(ids, offset)
            check(embed, arguments, typed[ids])
        check(step, [misalign(table, offset), ids], step(table, ids))


def test_shards_of_a_table():
    def embed_and_sum(table, ids):
        return ops.embedding(table, ids).sum(-1)

    odd = misalign(table, 3)
    # Of 9 rows on 4 ranks, the last has none.
    for grid, split in ((2,), (0,)), ((4,), (0,)), ((4,), (None, 0)), ((2, 3), (0, 1)):
        options = {"grid": grid, "shardings": {"table": split}}
        check(embed, [odd, ids], table[ids], **options)
        check(embed_and_sum, [odd, ids], table[ids].sum(-1), **options)


def test_copies_that_remain_are_counted():
    # The last of five ranks has 16 columns, and needs 20.
    options = {"grid": (5,), "shardings": {"table": (None, 0)}}
    check(embed, [table, ids], table[ids], 9 * 16 * 4, **options)
    check(embed, [np.asfortranarray(table), ids], table[ids], table.nbytes, **options)


run_tests(globals())
