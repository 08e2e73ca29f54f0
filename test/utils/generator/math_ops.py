"""Every op of the math dialect that can be compiled."""

import ml_dtypes
import numpy as np

import arithmetic
from harness import f64, i1, i8, i16, i32, i64
from program import names

from .builder import NUMBERS, drawn, inexact, is_float, need

FUNCTIONS = {
    name: function
    for name, function in (arithmetic.APPROXIMATE | arithmetic.ROUNDED).items()
    if name.startswith("math.")
}
# These show the sign of a zero or a NaN, which is not defined where one was computed.
SEE_SIGNS = ("math.atan2", "math.copysign", "math.fpowi", "math.powf", "math.rsqrt")


def in_f64(function):
    return lambda *arrays: function(*(array.astype(f64) for array in arrays))


def moderate(b, x, name):
    """`x` or another of its type, small enough that no error is amplified."""
    if x.bound < 10 and name not in SEE_SIGNS and b.chance(0.7):
        return x
    return b.argument(x.dims, x.dtype, b.wild_data(x.sizes, x.dtype, spread=2))


@drawn(4)
def real_function(b, x):
    need(x.dtype in NUMBERS and is_float(x.dtype))
    name = b.choose(*FUNCTIONS, "math.fpowi", "math.sincos")
    y, flags = moderate(b, x, name), b.choose("", "", "fastmath<contract>")
    if name == "math.sincos":
        both = in_f64(lambda array: (np.sin(array), np.cos(array)))
        b.op([inexact(x)] * 2, f"{name} {y.name} {flags} : {x.type}", both, y)
    elif name == "math.fpowi":
        n = b.argument(x.dims, b.choose(i8, i32, i64), tame=True)
        text = f"{name} {names([y, n])} {flags} : {x.type}, {n.type}"
        b.op(inexact(x), text, in_f64(np.power), y, n)
    else:
        count = arithmetic.count_operands(FUNCTIONS[name])
        operands = [y, *(moderate(b, x, name) for _ in range(count - 1))]
        text = f"{name} {names(operands)} {flags} : {x.type}"
        b.op(inexact(x), text, in_f64(FUNCTIONS[name]), *operands)
    return x


@drawn()
def classify(b, x):
    need(x.dtype in NUMBERS and is_float(x.dtype))
    name, tiny = b.choose(*arithmetic.CLASSES), float(ml_dtypes.finfo(x.dtype).tiny)
    function = in_f64(lambda array: arithmetic.CLASSES[name](array, tiny))
    return b.op(x.having(dtype=i1, bound=1), f"{name} {x.name} : {x.type}", function, x)


@drawn(2, keeps_shape=True)
def count_bits(b, x):
    need(x.dtype in (i8, i16, i32, i64))
    name = b.choose(*arithmetic.BIT_COUNTS)

    def function(array):
        return arithmetic.apply_to_integers(arithmetic.BIT_COUNTS[name], array)

    y = x if name == "math.absi" else x.having(bound=64)
    return b.op(y, f"{name} {x.name} : {x.type}", function, x)
