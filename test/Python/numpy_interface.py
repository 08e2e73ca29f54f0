# RUN: %python %s
"""tokir.numpy on real arrays, what it refuses, and the ops that it emits."""

import pickle

import numpy as np

import tokir
import tokir.numpy as tnp
from harness import assert_equal, bf16, f32, i32
from runner import raises, run_tests

x = np.arange(12, dtype=f32).reshape(3, 4)


def trace(function, array=x):
    return tokir.jit(function).trace(array)


def test_real_arrays():
    # The program is named after a function of the C library, which it also calls.
    assert_equal(tnp.tanh(x), np.tanh(x), 1e-6)
    assert_equal(tnp.sum(x, 1), x.sum(1))
    assert_equal(tnp.sum(x[:2], 0), x[:2].sum(0))
    assert_equal(tnp.reshape(x, (2, -1)), x.reshape(2, 6))
    assert pickle.loads(pickle.dumps(tnp.tanh)) is tnp.tanh


def test_captured_arrays():
    limit = np.array(3, f32)
    function = tokir.jit(lambda y: np.where(limit < y, x, np.maximum(x[0], y)))
    for limit[()] in 3, 9:
        assert_equal(
            function(2 * x), np.where(limit < 2 * x, x, np.maximum(x[0], 2 * x))
        )


def test_queries():
    def scale(y):
        return y * (np.ndim(y) + np.size(y) + np.shape(y)[1])

    assert_equal(tokir.jit(scale)(x), scale(x))


def test_each_call_is_checked():
    function = tokir.jit(lambda y, i: (y[i], y.max(1), y.reshape(-1, 2)))
    assert_equal(function(x, 2)[0], x[2])
    with raises(IndexError, "index 3 is out of bounds for axis 0 with size 3"):
        function(x, 3)
    with raises(ValueError, r"max: axis 1 of \[3, 0\] is empty"):
        function(x[:, :0], 1)
    with raises(ValueError, r"cannot give \[3, 3\] the shape \[-1, 2\]"):
        function(x[:, :3], 1)


def test_a_norm_and_a_head_need_no_views():
    def head(y):
        y = y * tnp.rsqrt((y * y).mean(-1, keepdims=True) + 1e-5)
        return tnp.matmul(y, x.astype(bf16).T, dtype=f32), y @ y.T

    source = trace(head)
    assert "expand_shape" not in source and "linalg.transpose" not in source, source


def test_bad_input():
    def assign(y):
        y[0] = 1

    axis_error = np.exceptions.AxisError
    for kind, message, function in [
        (IndexError, "index -4 is out of bounds for axis 0", lambda y: y[-4]),
        (IndexError, "too many indices", lambda y: y[0, 0, 0]),
        (IndexError, "single ellipsis", lambda y: y[..., ...]),
        (ValueError, "step cannot be zero", lambda y: y[::0]),
        (TypeError, "indexed by an array .*embedding", lambda y: y[y > 0]),
        (TypeError, "indexed by an array or a list", lambda y: y[[0, 1]]),
        (TypeError, "as an index, got float", lambda y: y[:1.5]),
        (TypeError, "as an index, got bool", lambda y: y[True]),
        (TypeError, "cannot be changed", assign),
        (ValueError, r"cannot give \[3, 4\] the shape \[5\]", lambda y: y.reshape(5)),
        (ValueError, r"the shape \[0, -1\]", lambda y: y.reshape(0, -1)),
        (ValueError, r"the shape \[3\]", lambda y: y.reshape(3)),
        (ValueError, "only one size may be -1", lambda y: y.reshape(-1, -1)),
        (ValueError, "-2 is negative", lambda y: y.reshape(-2, 6)),
        (TypeError, "int as a size, got float", lambda y: y.reshape(12.0)),
        (ValueError, "is not of size 1", lambda y: y.squeeze(0)),
        (ValueError, "expected 2 axes", lambda y: y.transpose(0)),
        (ValueError, "expected matrices", lambda y: y[0].mT),
        (ValueError, "sum: an axis is repeated", lambda y: y.sum((1, -1))),
        (axis_error, "mean: axis 2 is out of bounds", lambda y: y.mean(2)),
        (TypeError, "argmax: expected an int as an axis", lambda y: y.argmax((0, 1))),
        (TypeError, "expected a float type", lambda y: y.mean(dtype=i32)),
        (TypeError, "initial", lambda y: y.max(initial=0)),
        (TypeError, "exp does not support i32", lambda y: np.exp(y.astype(i32))),
        (TypeError, "softmax does not support i1", lambda y: tnp.softmax(y > 0)),
        (TypeError, "power does not support i32", lambda y: 2 ** y.astype(i32)),
        (ValueError, "cannot be negative", lambda y: y.astype(i32) ** -1),
        (TypeError, "where expects one element", lambda y: np.where(y, y, y > 0)),
        (TypeError, "a bound is given twice", lambda y: y.clip(0, min=1)),
        (TypeError, "add: expected an array, got str", lambda y: y + "1"),
        (TypeError, "sqrt: expected an array, got int", lambda y: y * tnp.sqrt(2)),
        (TypeError, "@ expects one element type", lambda y: y @ y.T.astype(bf16)),
        (ValueError, "@ cannot broadcast", lambda y: y[:, None] @ y[:2, :, None]),
        (TypeError, "sort is not supported", np.sort),
        (TypeError, "add.reduce is not supported", np.add.reduce),
        (TypeError, "written into `out`", lambda y: np.exp(y, out=x)),
    ]:
        with raises(kind, message):
            trace(function)


run_tests(globals())
