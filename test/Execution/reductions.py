# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid
# RUN: %python %s %target
"""linalg's reductions, argmax, softmax and norms. Small integers keep sums exact."""

import numpy as np

from harness import bf16, f16, f32, f64, i1, i8, i16, i32, i64
from linalg import FLOAT_COMBINERS, INTEGER_COMBINERS
from linalg_program import near
from suite import case, main

LONG = 100003


def rows_of(p, array, dtype=None):
    return p.argument(array, "... vocab", dtype)


def terms_for(p, combiner, shape, dtype):
    """Every term matters, and no product overflows or is rounded."""
    is_rare = p.rng.random(shape) < 3 / shape[-1]
    if combiner in ("mulf", "muli"):
        return (p.rng.choice([-1, 1], shape) * (1 + is_rare)).astype(dtype)
    if combiner in ("andi", "ori"):
        bits = np.where(is_rare, 1 << p.rng.integers(8, size=shape), 0).astype(dtype)
        return ~bits if combiner == "andi" else bits
    return p.integers(shape, dtype) if combiner == "addf" else p.random(shape, dtype)


@case(
    *((combiner, f32) for combiner in FLOAT_COMBINERS),
    *((combiner, i32) for combiner in INTEGER_COMBINERS),
    *(("addf", f64), ("addf", f16), ("maximumf", bf16), ("minimumf", f64)),
    *(("addi", i8), ("maxui", i8), ("minsi", i16), ("maxsi", i64), ("addi", i64)),
)
def combiner(p, name, dtype):
    p.returns(p.reduce(rows_of(p, terms_for(p, name, (5, 77), dtype)), [1], name))


@case()
def any_and_all(p):
    x = np.arange(70) == np.array([[0], [33], [69], [70]])
    p.returns(p.reduce(rows_of(p, x), [1], "ori"))
    p.returns(p.reduce(rows_of(p, ~x, i1), [1], "andi"))


# At and beside the widths of a vector, a warp and a block.
@case(1, 7, 8, 9, 31, 33, 64, 255, 1025)
def row_length(p, length):
    x = p.integers((3, length))
    # Each row's maximum is at one of its ends, and all of its elements are negative.
    x[0, 0] = x[1, -1] = x[2, -1] = 5
    p.returns(*p.reduce(rows_of(p, x - 9), [1], "addf", "maximumf"))


@case([0], [1], [0, 1], [0, 2], [1, 2], [0, 1, 2])
def dimensions(p, dims):
    p.returns(p.reduce(rows_of(p, p.integers((5, 6, 37))), dims, "addf"))


@case(((LONG,), [0]), ((2, 40001), [1]), ((9001, 3), [0]), ((2100, 5), [1]))
def large(p, shape, dims):
    x = rows_of(p, p.integers(shape, bf16))
    p.returns(p.reduce(x, dims, "addf", dtype=f32))


@case(((4, 0), [1]), ((0, 9), [1]), ((0, 9), [0]), ((2, 0, 3), [1, 2]))
def empty(p, shape, dims):
    x = rows_of(p, np.zeros(shape, f32))
    p.returns(p.reduce(x, dims, "addf", start=2), p.reduce(x, dims, "maximumf"))


@case(("addf", 50), ("addf", 20011), ("mulf", 50), ("minimumf", 50))
def initial_value_counts_once(p, name, length):
    x = rows_of(p, terms_for(p, name, (3, length), f32))
    start = p.argument([2, -9, 3], dtype=f32)
    p.returns(p.reduce(x, [1], name, start=start), start)


def awkward_rows(p, length, dtype):
    x = p.integers((8, length))
    x[0, [length // 3, -2]] = x[1, -1] = x[7] = np.nan
    x[1, 0] = x[2, [length // 2, -1]] = x[3] = np.inf
    x[2, 1] = x[4] = -np.inf
    x[5], x[5, length // 2] = -0.0, 0
    return rows_of(p, x, dtype)


@case(f32, f16)
def nan_and_infinities(p, dtype):
    x = awkward_rows(p, 67, dtype)
    p.returns(*(p.reduce(x, [1], name) for name in ("addf", "maximumf", "minimumf")))


@case(
    (f32, True, True, i64),
    (f32, True, False, i32),
    (bf16, False, True, i32),
    (f16, False, False, i64),
)
def search_among_ties_and_nan(p, dtype, wants_max, nan_wins, index_type):
    p.returns(
        *p.search(awkward_rows(p, 299, dtype), 1, wants_max, nan_wins, index_type)
    )


@case((i32, 1), (i64, 0), (f64, 2))
def search_along_any_dimension(p, dtype, dim):
    x = rows_of(p, p.integers((9, 4, 35), dtype, largest=9))
    p.returns(p.search(x, dim)[1], p.search(x, dim, wants_max=False)[1])


@case()
def search_finds_every_column(p):
    p.expect(p.search(rows_of(p, np.eye(70, dtype=f32)), 1)[1], range(70))


@case()
def search_of_one_long_row(p):
    x = p.integers((1, LONG))
    x[0, [50001, 50002, 70000, -1]] = 4
    p.expect(p.search(rows_of(p, x), 1)[1], [50001])


@case(0, 40)
def search_keeps_an_initial_value_that_ties(p, length):
    x = rows_of(p, np.array([[1], [2], [3]], f32) * np.ones(length, f32))
    best, found = p.search(x, 1, start=2, first=-1)
    p.expect(found, [-1, -1, 0 if length else -1])
    p.returns(best)


@case(
    *(((3, 1), 1), ((5, 33), 1), ((70, 9), 1), ((2, 4099), 1), ((LONG,), 0)),
    *(((37, 5), 0), ((3, 6, 17), 1), ((0, 8), 1), ((3, 0), 1)),
)
def softmax(p, shape, dim):
    x = rows_of(p, 1000 + 3 * p.random(shape, f32))
    # A plain loop loses more over a longer row.
    p.returns(near(p.softmax(x, dim), 32 + shape[dim] / 16))


@case(f16, bf16, f64)
def softmax_of_other_types(p, dtype):
    p.returns(near(p.softmax(rows_of(p, p.integers((4, 9), dtype)), 1), 8))


@case(67, 9001)
def softmax_of_masked_rows(p, length):
    # The first row is masked up to its last columns, the second after its first.
    x = np.full((5, length), -np.inf, f32)
    x[0, -2:] = x[1, 0] = x[3] = x[4] = -500
    x[3, -1], x[4, 5] = np.nan, np.inf
    p.returns(near(p.softmax(rows_of(p, x), 1), 4))


@case((f32, (3, 576)), (bf16, (66, 40)), (f16, (2, 3, 4100)), (f32, (1, 30011)))
def rms_norm(p, dtype, shape):
    x = rows_of(p, p.integers(shape, dtype))
    gain = p.argument(p.random(shape[-1], f32), "vocab")
    total = p.reduce(x, [len(shape) - 1], "addf", dtype=f32, squares=True)
    scale = p.apply("rsqrt", p.apply("addf", p.apply("divf", total, shape[-1]), 1e-5))
    maps = "ab,a->ab" if len(shape) == 2 else "abc,ab->abc"
    normed = p.apply("mulf", p.apply("mulf", p.cast(x, f32), scale, maps=maps), gain)
    p.returns(near(p.cast(normed, dtype), 8 if dtype == f32 else 1))


@case(0, 1)
def a_reduction_of_what_another_has_shifted(p, dim):
    x, maps = rows_of(p, p.integers((19, 130))), f"ab,{'ba'[dim]}->ab"
    highest = p.reduce(x, [dim], "maximumf")
    shifted = p.apply("subf", x, highest, maps=maps)
    total = p.reduce(shifted, [dim], "addf", squares=True)
    p.returns(highest, total, p.apply("mulf", shifted, total, maps=maps))


@case()
def a_reduction_that_is_broadcast_the_other_way(p):
    x = p.argument(p.integers((20, 20)), "batch _")
    p.returns(p.apply("subf", x, p.reduce(x, [1], "addf"), maps="ab,b->ab"))


main()
