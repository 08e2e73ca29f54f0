# TARGETS: cpu sm_90 grid
# RUN: %python %s %target
"""The elementwise functions of traced arrays, beside NumPy's."""

import numpy as np

from beside_numpy import compare, integers, rng
from harness import bf16, f16, f32, f64, i8, i64
from runner import run_tests

AWKWARD = [0, -0.0, 1, -1, 0.5, 1.5, -2.5, 3, 20, -20, np.inf, -np.inf, np.nan]
COMPARISONS = [f"x {op} y" for op in ("==", "!=", "<", "<=", ">", ">=")]
LOGIC = [f"np.logical_{op}(x, y)" for op in ("and", "or", "xor")]
LOGIC += ["np.logical_not(x)", "np.maximum(x, y)", "np.minimum(y, x)"]
BITS = ["x & y", "x | y", "x ^ y", "~x"]


def every_pair(values, dtype):
    x, y = np.meshgrid(*[np.array(values).astype(dtype)] * 2)
    return {"x": x, "y": y}


def test_exact_functions_of_floats():
    names = [
        "abs",
        "sign",
        "square",
        "floor",
        "ceil",
        "trunc",
        "rint",
        "isnan",
        "isinf",
        "isfinite",
    ]
    expressions = [f"np.{name}(x)" for name in names] + COMPARISONS + LOGIC
    expressions += ["-x", "+x", "abs(x)", "x - y", "x / y", "np.reciprocal(x)"]
    expressions += ["np.where(x > y, x, y)", "np.where(x, y, x)", "np.maximum(x, y)"]
    for dtype in f32, bf16:
        compare(expressions, every_pair(AWKWARD, dtype))


def test_transcendental_functions():
    names = [
        "sqrt",
        "exp",
        "exp2",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "sin",
        "cos",
        "tanh",
    ]
    expressions = [f"np.{name}(x)" for name in names]
    expressions += [f"tnp.{name}(x)" for name in ("rsqrt", "sigmoid", "erf")]
    values = np.concatenate([AWKWARD, 3 * rng.standard_normal(51)]).reshape(4, 16)
    for dtype, roundings in (f32, 8), (f16, 1), (f64, 8):
        compare(expressions, {"x": values.astype(dtype)}, roundings=roundings)


def test_powers():
    expressions = [f"x ** {n}" for n in (0, 1, 2, 3, 4.0, 7, 0.5, -1, -2, 1.5)]
    expressions += ["x ** y", "2 ** x", "np.power(x, 2)"]
    compare(expressions, every_pair(AWKWARD, f32), roundings=8)


def test_integers():
    expressions = ["x // y", "x % y", "x // 3", "7 % x", "-x", "abs(x)", "np.sign(x)"]
    expressions += [
        "x ** 5",
        "x ** 0",
        "x.clip(-2, y)",
        "np.isnan(x)",
        "np.isfinite(x)",
    ]
    for dtype in i8, i64:
        limits = np.iinfo(dtype)
        values = every_pair([0, 1, -1, 2, -3, 7, limits.min, limits.max], dtype)
        compare(expressions + COMPARISONS + LOGIC + BITS, values)


def test_bools():
    compare(COMPARISONS + LOGIC + BITS + ["x & True"], every_pair([0, 1], bool))


def test_numbers_and_broadcasts():
    expressions = [
        *("np.where(x > 0, x, -np.inf)", "np.where(row > 0, 0.5, x)"),
        *("np.where(x > 0, 1, 0)", "np.where(x > 0, 1.0, 0)", "np.where(True, x, row)"),
        *("np.where(x > 0, np.float32(1), 2)", "np.where(row < 0, column, row)"),
        *("np.clip(x, -1, 2)", "x.clip(min=row)", "np.clip(x, None, column)"),
        *("np.clip(x, 3, 1)", "np.maximum(0, x)", "np.float32(2) * x", "x * 0.1"),
        *("np.float64(1) < x", "x * scale", "x[:, None] - row[:, None]", "x + 1e300"),
        *("column[:, 0, None] * 2 + x", "np.logical_and(x, 2)"),
    ]
    calls = [
        {
            "x": integers((rows, columns)),
            "row": integers(columns),
            "column": integers((rows, 1)),
            "scale": integers(()),
        }
        for rows, columns in [(3, 5), (6, 33), (0, 2)]
    ]
    assert compare(expressions, *calls) == 1


run_tests(globals())
