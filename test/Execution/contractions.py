# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 columns grid
# RUN: %python %s %target
"""Matrix products, named and generic. Small integers keep them exact."""

import numpy as np

import linalg
from harness import bf16, f16, f32, f64, i8, i32
from suite import case, main

KINDS = {"m": "batch", "n": "vocab", "k": "hidden"}
HEAD = "mk,nk->mn"


def operand(p, letters, array):
    return p.argument(array, " ".join(KINDS.get(c, "_") for c in letters))


def operands(p, maps, dtype=f32, right_type=None, **sizes):
    pairs = zip(linalg.parse(maps)[0], (dtype, right_type or dtype), strict=True)
    return [
        operand(p, own, p.integers([sizes[c] for c in own], kind))
        for own, kind in pairs
    ]


@case(
    *((1, 131, 77, f32), (3, 37, 5, f32), (8, 53, 64, f32), (17, 29, 19, f32)),
    *((64, 41, 24, f32), (70, 1, 33, f32), (130, 19, 1, f32), (2, 3, 4099, f32)),
    *((1, 1031, 48, bf16), (8, 67, 130, bf16), (64, 35, 32, bf16), (130, 23, 21, bf16)),
    *((3, 9, 33, f16), (17, 50, 16, f16), (70, 13, 530, f16)),
)
def head(p, m, n, k, dtype):
    p.returns(p.contract(HEAD, *operands(p, HEAD, dtype, m=m, n=n, k=k)))


@case(
    *(("mk,kn->mn", "named", 3, f32), ("mk,kn->mn", "named", 70, bf16)),
    *(("mk,nk->mn", "named", 8, f16), ("km,kn->mn", "named", 17, f32)),
    *(("km,nk->mn", "generic", 64, bf16), ("mk,nk->nm", "contract", 17, f32)),
    *(("bmk,bkn->bmn", "named", 8, f32), ("bmk,bnk->bmn", "named", 17, bf16)),
    *(("bmk,nk->bmn", "generic", 3, f16), ("mbk,kbn->bmn", "generic", 3, f32)),
    *(("mk,k->m", "named", 70, f32), ("k,kn->n", "named", 1, bf16)),
    *(("k,k->", "named", 1, f32), ("bmk,bkn->mn", "named", 8, f32)),
    *(("mbk,nbk->mn", "contract", 3, f32), ("mk,mk->m", "generic", 8, f32)),
)
def layout(p, maps, form, m, dtype):
    p.returns(p.contract(maps, *operands(p, maps, dtype, b=3, m=m, n=37, k=21), form))


@case(
    (f32, bf16, f32), (bf16, f16, f32), (f16, f16, f16), (f64, f64, f64), (i8, i8, i32)
)
def element_types(p, left, right, dtype):
    pair = operands(p, HEAD, left, right, m=9, n=21, k=35)
    p.returns(p.contract(HEAD, *pair, dtype=dtype))


@case((3, f32), (70, bf16))
def transposes_and_casts_before(p, m, dtype):
    x, w = (p.cast(v, f32) for v in operands(p, "km,nk->mn", dtype, m=m, n=45, k=26))
    p.returns(
        p.contract("mk,kn->mn", p.transpose(x, 1, 0), p.transpose(w, 1, 0), "named")
    )


@case(3, 64)
def a_narrowing_cast_before_still_rounds(p, m):
    x = operand(p, "mk", 257 * p.integers((m, 20), largest=1))
    w = operand(p, "nk", p.integers((19, 20), bf16))
    p.returns(p.contract(HEAD, p.cast(x, bf16), w))


@case(3, 64)
def f32_operands_keep_all_their_bits(p, m):
    x = operand(p, "mk", p.integers((m, 16), largest=2**17))
    p.returns(p.contract(HEAD, x, operand(p, "nk", p.integers((19, 16), bf16))))


@case((3, f32, 27), (70, bf16, 600))
def initial_values_count_once(p, m, dtype, k):
    pair = operands(p, HEAD, dtype, m=m, n=11, k=k)
    start = operand(p, "mn", p.integers((m, 11)))
    p.returns(p.contract(HEAD, *pair, start=start), start)
    p.returns(p.contract(HEAD, *pair, start=2))


@case((8, f16), (70, f32))
def epilogue(p, m, dtype):
    y = p.contract(HEAD, *operands(p, HEAD, dtype, m=m, n=43, k=300))
    y = p.apply("addf", y, operand(p, "n", p.integers(43)))
    y = p.apply("mulf", y, operand(p, "m", p.integers(m)), maps="mn,m->mn")
    p.returns(p.cast(p.apply("maximumf", y, 0), bf16))


@case(3, 64)
def a_result_with_several_users(p, m):
    x, w = operands(p, HEAD, m=m, n=39, k=10)
    y = p.contract(HEAD, x, w)
    p.returns(p.apply("addf", y, y), p.reduce(y, [1], "maximumf"), p.transpose(y, 1, 0))
    p.returns(p.contract("mn,nk->mk", y, w), p.contract(HEAD, x, x))


@case((3, f32), (8, bf16), (70, f16))
def nan_and_infinity_stay_in_their_rows_and_columns(p, m, dtype):
    # Beside the ends of rows, where a load of a whole vector would reach them.
    x, w = p.integers((m, 13), dtype), p.integers((21, 13), dtype)
    x[1, 0], x[-1, -1], w[5, 0], w[-1, -1] = np.nan, np.inf, -np.inf, np.nan
    p.returns(p.contract(HEAD, operand(p, "mk", x), operand(p, "nk", w)))


@case((0, 5, 8), (5, 0, 8), (3, 5, 0), (70, 5, 0))
def empty(p, m, n, k):
    p.returns(p.contract(HEAD, *operands(p, HEAD, bf16, m=m, n=n, k=k), start=2))


main()
