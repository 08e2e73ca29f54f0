# TARGETS: cpu sm_90 grid
# RUN: %python %s %target
"""Indexing, reshapes and transposes of traced arrays, beside NumPy's."""

import numpy as np

from beside_numpy import compare
from harness import f8, f32, i32, u8
from runner import run_tests
from tokir import ops


def counting(*shape, dtype=f32):
    return {"x": np.arange(np.prod(shape)).reshape(shape).astype(dtype)}


INDICES = [
    *("x[0]", "x[-1]", "x[:, -2]", "x[1, -1, 2]", "x[..., 0]", "x[:, 1:]", "x[:, :-1]"),
    *("x[:2, -2:]", "x[..., ::2]", "x[1::3, :, -3:-1]", "x[:, 1:-1, -9:99]", "x[2:1]"),
    *("x[:, 99:]", "x[::10**30]", "x[None]", "x[:, None, -1, ..., None]", "x[...]"),
    *("x[::-1]", "x[-1, ::-2, 2:0:-1]", "x[:, -2::-1, :-99:-3]", "x[np.int64(1)]"),
    *("x[:, 1:] - x[:, :-1]", "x[1:][:, ::2][-1]", "x[:1, -1:, 0]", "sum(x[:2])"),
]


def test_indexing_keeps_sizes_dynamic():
    assert (
        compare(INDICES, counting(5, 7, 4), counting(3, 4, 3), counting(9, 12, 8)) == 1
    )


def test_indexing_of_static_sizes():
    compare(INDICES, counting(4, 5, 3), static=True)


def test_every_short_slice():
    bounds = ["", "0", "2", "-1", "-3"]
    for step in "", "-2":
        slices = [f"x[:, {start}:{stop}:{step}]" for start in bounds for stop in bounds]
        # The first program is for slices that are cut short, and serves all others.
        calls = [counting(2, n, dtype=i32) for n in (0, 1, 2, 3, 6)]
        assert compare(slices, *calls) <= 2


def test_a_fixed_slice_that_is_cut_short_compiles_again():
    assert compare(["x[:, :4] * 2"], *(counting(2, n) for n in (6, 4, 3, 1))) == 2


def test_an_int_argument_as_an_index():
    calls = [counting(4, 6) | {"i": i} for i in (1, 3, 0, -1)]
    assert compare(["x[i]", "x[:, i:]", "x[:i, i]", "x[:, -5:i:2]"], *calls) == 2


RESHAPES = [
    *("x.reshape(-1)", "x.reshape(-1, x.shape[-1])", "x.reshape((x.shape[0], -1))"),
    *("x.reshape(*x.shape[:2], 2, -1)", "np.reshape(x, (-1, 3, 2))", "x.T.ravel()"),
    *("x.reshape(1, *x.shape, 1)", "x.reshape(x.shape[1], -1, x.shape[0])"),
    *("x[:, 1:].reshape(-1, 2) * 2", "x[:1, :1, :1].reshape(())", "x.reshape(x.size)"),
    *("np.expand_dims(x, (0, -1))", "x[:, :1, None].squeeze((1, 2))"),
]
TRANSPOSES = [
    *("x.T", "x.mT", "x.transpose(1, 0, 2)", "np.transpose(x, (-1, 0, 1))", "x.T.T"),
    *("x.swapaxes(0, -1)[1:]", "np.moveaxis(x, 0, -1)", "x[None].transpose()"),
]


def test_reshapes_keep_sizes_dynamic():
    assert compare(RESHAPES, counting(5, 7, 6), counting(3, 4, 12)) == 1


def test_reshapes_of_static_sizes():
    more = ["x.reshape(9, 8)", "x.reshape(6, 2, 6)", "x[:1].squeeze()"]
    compare(RESHAPES + more, counting(3, 4, 6), static=True)


def test_a_constant_size_of_a_dynamic_product():
    calls = counting(3, 4), counting(6, 2)
    assert compare(["x.reshape(12)", "x.reshape(1, 12) + 1"], *calls) == 2


def test_reshapes_of_nothing():
    compare(["x.reshape(-1)", "x.reshape(0, 5)", "x.reshape(2, -1)"], counting(0, 3))


def test_transposes():
    sums = ["x.T + x.T * x[0].T[..., None]", "x[:, :, 0, None].T - x[:, 0, 0]"]
    assert compare(TRANSPOSES + sums, counting(2, 3, 4), counting(5, 2, 3)) == 1


def test_types_that_can_only_be_moved():
    values = counting(2, 3, dtype=u8) | {"y": counting(2, 3, dtype=f8)["x"]}
    compare(["x.T[1:]", "x[::-1].ravel()", "y.T[-1]"], values)


def test_sizes_that_the_data_decides():
    def unpad(x):
        if isinstance(x, np.ndarray):
            return x[x > 2]
        return ops.unpad(x, ops.unpad_plan(x > 2)[0])

    expressions = [
        "f(x)[1:]",
        "f(x)[-1]",
        "f(x)[:2, None]",
        "f(x).reshape(-1, 1).mean()",
    ]
    compare(expressions, *(counting(2, n) | {"f": unpad} for n in (2, 5)))
    compare(
        ["f(x).reshape(2, 3)", "f(x)[:1].reshape(())", "f(x).reshape(-1, 2)"],
        counting(3, 3) | {"f": unpad},
    )


run_tests(globals())
