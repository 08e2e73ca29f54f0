# TARGETS: cpu sm_90 grid
# RUN: %python %s %target
"""Reductions, softmax and matmul of traced arrays, beside NumPy's."""

import numpy as np

from beside_numpy import compare, integers, rng
from harness import bf16, f16, f32, f64, i8, i32
from runner import run_tests


def test_axes_and_keepdims():
    expressions = [
        *("x.sum()", "x.sum(1)", "np.sum(x, (0, -1), keepdims=True)", "x.sum(())"),
        *("x.max(-1)", "np.amax(x, axis=(1, 0))", "x.min(keepdims=True)", "x.T.min(0)"),
        *("x.mean(-1)", "np.mean(x, (0, 1), keepdims=True)", "x.argmax()"),
        *("x.argmax(-1)", "np.argmin(x, 0, keepdims=True)", "x.argmin(keepdims=True)"),
        *("x - x.max(1, keepdims=True)", "x[0, 0, 0].sum()", "x[0, 0, 0].argmax()"),
        *("x[..., :3].prod(-1)", "(x > 3).any(-1)", "np.all(x, 0)"),
    ]
    calls = [{"x": integers(shape)} for shape in [(3, 5, 37), (4, 2, 8)]]
    assert compare(expressions, *calls) == 1


def test_nan_infinities_and_ties():
    x = integers((7, 41))
    x[0, [9, 33]] = x[1, 40] = np.nan
    x[1, 0] = x[2, [17, 18]] = x[3] = np.inf
    x[4], x[5], x[5, 20] = -np.inf, -0.0, 0
    names = "max", "min", "argmax", "argmin"
    expressions = [f"x.{name}({axis})" for name in names for axis in (0, 1)]
    for dtype in f32, f16:
        compare([*expressions, "x.sum(1)"], {"x": x.astype(dtype)})


def test_result_types():
    names = "sum", "prod", "mean", "max", "min", "argmax", "argmin", "any", "all"
    expressions = [f"x.{name}(1)" for name in names]
    expressions += ["x.sum(0, np.int32)", "x.mean(1, dtype=np.float32)"]
    compare(expressions, {"x": np.array([[127, 127, 5, 1], [-128] * 4], i8)})
    compare(expressions, {"x": np.array([[0, 1, 1, 0], [0] * 4, [1] * 4], bool)})


def test_16_bit_floats_accumulate_in_f32():
    def wide(x):
        return x.astype(f32) if isinstance(x, np.ndarray) else x

    # In its own type, each sum would stop growing long before its end.
    expressions = [f"f(x).{name}(0).astype(x.dtype)" for name in ("sum", "mean")]
    expressions += ["x.sum(0, dtype=np.float32)", "(f(x).T @ f(x)).astype(x.dtype)"]
    for dtype in f16, bf16:
        compare(expressions, {"x": np.ones((4096, 2), dtype), "f": wide})


def test_empty_dimensions():
    expressions = ["x.sum(0)", "x.prod(0)", "x.mean(0)", "x.max(1)", "x.argmax(1)"]
    expressions += ["x.all(0)", "tnp.softmax(x)", "x.T @ x"]
    for static in False, True:
        compare(expressions, {"x": integers((0, 3))}, static=static)


def test_norms_and_softmax():
    expressions = [
        "x * tnp.rsqrt((x**2).mean(-1, keepdims=True) + 1e-5) * x[0, 0]",
        *("x.var(-1)", "np.std(x, (0, 2), ddof=1, keepdims=True)", "tnp.softmax(x)"),
        *("tnp.softmax(x, 0)", "tnp.softmax(x, (1, 2))", "tnp.softmax(x + 1000)"),
        "tnp.softmax(np.where(x > 1, x, -np.inf), 1)",
    ]
    calls = [
        {"x": rng.standard_normal(shape, f32)} for shape in [(3, 4, 70), (2, 5, 9)]
    ]
    assert compare(expressions, *calls, roundings=32) == 1
    compare(["tnp.softmax(x)"], {"x": integers((3, 600), bf16)}, roundings=1)


def test_products():
    expressions = [
        *("x @ w.T", "x[0] @ w.T", "x @ x.mT", "x[0, 0] @ w.T", "x @ w[0]", "w @ x.mT"),
        *("w[0] @ w[1]", "x[0].T @ x[1]", "np.matmul(x[:, None], x.swapaxes(1, 2))"),
        *("x[:1] @ x.mT", "w[0, :, None] @ w[None, 1]", "w[0] @ x.mT"),
    ]
    calls = [
        {"x": integers((batch, rows, 11)), "w": integers((7, 11))}
        for batch, rows in [(3, 5), (2, 9)]
    ]
    compare(expressions, *calls)
    assert compare(expressions[:3], *calls) == 1


def test_types_of_products():
    values = {"x": 8 * integers((3, 40), bf16), "w": integers((5, 40), f16) + 100}
    expressions = [
        "np.matmul(x, x.T, dtype=np.float32)",
        "np.matmul(x, w.T, dtype=np.float32)",
        "np.matmul(x.astype(np.float32), w.T, dtype=np.float32)",
        "x.astype(np.float16) @ w.T",
    ]
    compare(expressions, values)
    for dtype in f64, i32:
        compare(["x @ x.T"], {"x": integers((3, 4), dtype)})


run_tests(globals())
