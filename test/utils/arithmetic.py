"""What upstream's `math` and `arith` ops compute, by name.

The functions of floats take arrays of f64 or wider. Those of integers take the width
in bits and then Python's ints, signed, and their result is still to be wrapped.
"""

import math
import operator

import numpy as np


def _by_element(function):
    return lambda x: np.vectorize(function, otypes=[float])(x.astype(float))


def _round(x):
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _multiply_add(x, y, z):
    """Splits the factors, since the sum may cancel all but the product's last bits."""

    def split(factor):
        fraction, exponent = np.frexp(factor)
        high = np.ldexp(np.trunc(np.ldexp(fraction, 26)), exponent - 26)
        return high, factor - high

    (x1, x2), (y1, y2), plain = split(x), split(y), x * y + z
    return np.where(
        np.isfinite(plain), x1 * y1 + z + (x1 * y2 + x2 * y1) + x2 * y2, plain
    )


_SAME_NAME = "cbrt cos cosh exp exp2 expm1 log log10 log1p log2 sin sinh tan tanh"
_INVERTED = "cos cosh sin sinh tan tanh"

APPROXIMATE = {
    **{f"math.{name}": getattr(np, name) for name in _SAME_NAME.split()},
    **{f"math.a{name}": getattr(np, f"arc{name}") for name in _INVERTED.split()},
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "math.erf": _by_element(math.erf),
    "math.erfc": _by_element(math.erfc),
    "math.atan2": np.arctan2,
    "math.powf": np.power,
}

ROUNDED = {
    "math.absf": np.abs,
    "math.ceil": np.ceil,
    "math.floor": np.floor,
    "math.round": _round,
    "math.roundeven": np.rint,
    "math.sqrt": np.sqrt,
    "math.trunc": np.trunc,
    "math.copysign": np.copysign,
    "math.fma": _multiply_add,
    "arith.negf": np.negative,
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
}

# These also take the smallest normal number of the type.
CLASSES = {
    "math.isfinite": lambda x, tiny: np.isfinite(x),
    "math.isinf": lambda x, tiny: np.isinf(x),
    "math.isnan": lambda x, tiny: np.isnan(x),
    "math.isnormal": lambda x, tiny: np.isfinite(x) & (abs(x) >= tiny),
}


def count_operands(function):
    return getattr(function, "nin", None) or function.__code__.co_argcount


def _signed(function):
    return lambda bits, x, y: function(x, y)


def _unsigned(function):
    return lambda bits, x, y: function(x % 2**bits, y % 2**bits)


def _divide(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def _divide_up(x, y):
    return -(-x // y)


BIT_COUNTS = {
    "math.absi": lambda bits, x: abs(x),
    "math.ctlz": lambda bits, x: bits - (x % 2**bits).bit_length(),
    "math.cttz": lambda bits, x: (x & -x).bit_length() - 1 if x else bits,
    "math.ctpop": lambda bits, x: (x % 2**bits).bit_count(),
}

# The second operand must not be 0.
INTEGER_OPS = {
    "arith.addi": _signed(operator.add),
    "arith.subi": _signed(operator.sub),
    "arith.muli": _signed(operator.mul),
    "arith.andi": _signed(operator.and_),
    "arith.ori": _signed(operator.or_),
    "arith.xori": _signed(operator.xor),
    "arith.maxsi": _signed(max),
    "arith.minsi": _signed(min),
    "arith.maxui": _unsigned(max),
    "arith.minui": _unsigned(min),
    "arith.divsi": _signed(_divide),
    "arith.divui": _unsigned(operator.floordiv),
    "arith.ceildivsi": _signed(_divide_up),
    "arith.ceildivui": _unsigned(_divide_up),
    "arith.floordivsi": _signed(operator.floordiv),
    "arith.remsi": _signed(lambda x, y: x - y * _divide(x, y)),
    "arith.remui": _unsigned(operator.mod),
}

# The second operand must be below the width.
SHIFTS = {
    "arith.shli": _signed(operator.lshift),
    "arith.shrsi": _signed(operator.rshift),
    "arith.shrui": _unsigned(operator.rshift),
}


def apply_to_integers(function, *arrays):
    dtype = arrays[0].dtype
    bits, columns = 8 * dtype.itemsize, [array.ravel().tolist() for array in arrays]
    wrapped = [function(bits, *row) % 2**bits for row in zip(*columns, strict=True)]
    return np.array(wrapped, f"u{dtype.itemsize}").view(dtype).reshape(arrays[0].shape)
