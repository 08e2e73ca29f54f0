"""The elementwise functions. Arithmetic on 16-bit floats is done in f32."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .._function import Function, jit
from .._sizes import Size
from .._tracer import Tracer
from .._tracing import is_float, to_element_type
from ._arguments import Array, is_number, to_tracer
from ._broadcasting import find_common_type, lift_arrays, map_elements
from ._scalars import BITS, Scalar, check_computable, widen

_FLOATS = {dtype for dtype in BITS if is_float(dtype)}
_NUMBERS = BITS.keys() - {"i1"}
_INTEGERS = _NUMBERS - _FLOATS
_BIT_FIELDS = BITS.keys() - _FLOATS

# Up to this exponent, repeated multiplication is about as exact as pow.
_MAX_MULTIPLIED_POWER = 4

Formula = Callable[..., Scalar]


def _apply(
    name: str,
    types: Collection[str],
    formula: Formula,
    *given: Array,
    widens: bool = True,
) -> Tracer:
    operands = lift_arrays(name, *given)
    dtype = find_common_type(name, operands)
    if dtype not in types:
        raise TypeError(f"{name} does not support {dtype}; use astype")
    wide = widen(dtype) if widens else dtype

    def compute(*elements: Any) -> Scalar:
        body = next(x.body for x in elements if isinstance(x, Scalar))
        value = formula(
            *(
                x.to(wide) if isinstance(x, Scalar) else body.constant(x, wide)
                for x in elements
            )
        )
        return value if value.dtype == "i1" else value.to(dtype)

    return map_elements(name, compute, *operands)


def _publish(name: str, function: Callable[..., Tracer]) -> Function[...]:
    function.__name__ = function.__qualname__ = name
    return jit(function)


def _unary(name: str, types: Collection[str], formula: Formula) -> Function[...]:
    return _publish(name, lambda x: _apply(name, types, formula, x))


def _binary(
    name: str, types: Collection[str], formula: Formula, widens: bool = True
) -> Function[...]:
    return _publish(
        name, lambda x1, x2: _apply(name, types, formula, x1, x2, widens=widens)
    )


def _math(name: str, op: str = "") -> Function[...]:
    return _unary(name, _FLOATS, lambda x: x.apply(f"math.{op or name}"))


def _rounding(name: str, op: str = "") -> Function[...]:
    def formula(x: Scalar) -> Scalar:
        return x.apply(f"math.{op or name}") if is_float(x.dtype) else x

    return _unary(name, _NUMBERS, formula)


def _choose(x: Scalar, on_floats: str, on_ints: str, on_bools: str) -> str:
    return on_floats if is_float(x.dtype) else on_bools if x.dtype == "i1" else on_ints


def _comparison(name: str, *predicates: str) -> Function[...]:
    # Like NumPy, a comparison rounds a number to the array's type first.
    return _binary(
        name, BITS, lambda a, b: a.compare(_choose(a, *predicates), b), widens=False
    )


def _logical(name: str, formula: Formula) -> Function[...]:
    def function(x1: Array, x2: Array) -> Tracer:
        operands = lift_arrays(name, x1, x2)
        truths = (bool(x) if is_number(x) else astype(x, "i1") for x in operands)
        return _apply(name, BITS, formula, *truths)

    return _publish(name, function)


def _classification(name: str, formula: Formula, of_integers: bool) -> Function[...]:
    def classify(x: Scalar) -> Scalar:
        return formula(x) if is_float(x.dtype) else x.body.constant(of_integers, "i1")

    return _unary(name, BITS, classify)


def larger(a: Scalar, b: Scalar) -> Scalar:
    return a.apply("arith." + _choose(a, "maximumf", "maxsi", "ori"), b)


def smaller(a: Scalar, b: Scalar) -> Scalar:
    return a.apply("arith." + _choose(a, "minimumf", "minsi", "andi"), b)


def _absolute(x: Scalar) -> Scalar:
    return x.apply("math.absf") if is_float(x.dtype) else larger(x, -x)


def _sign(x: Scalar) -> Scalar:
    above, below = _choose(x, "ogt", "sgt", ""), _choose(x, "olt", "slt", "")
    others = x.compare(below, 0).select(x.like(-1), x)
    return x.compare(above, 0).select(x.like(1), others)


def _sigmoid(x: Scalar) -> Scalar:
    return x.like(1) / ((-x).apply("math.exp") + 1)


def _divide_down(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """Python's divmod. As in NumPy, a divisor of 0 gives 0 for both."""
    # The processor would trap on 0, and on -1 under the lowest number.
    is_special = b.compare("eq", 0) | b.compare("eq", -1)
    divisor = is_special.select(b.like(1), b)
    quotient = a.apply("arith.divsi", divisor)
    rest = a - quotient * divisor
    was_rounded_up = rest.compare("ne", 0) & (rest ^ divisor).compare("slt", 0)
    return (
        is_special.select(a * b, was_rounded_up.select(quotient - 1, quotient)),
        was_rounded_up.select(rest + divisor, rest),
    )


def _multiply_out(x: Scalar, exponent: int) -> Scalar:
    if exponent < 2:
        return x if exponent else x.like(1)
    root = _multiply_out(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


add = _binary("add", _NUMBERS, Scalar.__add__)
subtract = _binary("subtract", _NUMBERS, Scalar.__sub__)
multiply = _binary("multiply", _NUMBERS, Scalar.__mul__)
divide = _binary("divide", _FLOATS, Scalar.__truediv__)
floor_divide = _binary("floor_divide", _INTEGERS, lambda a, b: _divide_down(a, b)[0])
remainder = _binary("remainder", _INTEGERS, lambda a, b: _divide_down(a, b)[1])
maximum = _binary("maximum", BITS, larger)
minimum = _binary("minimum", BITS, smaller)

negative = _unary("negative", _NUMBERS, Scalar.__neg__)
positive = _unary("positive", _NUMBERS, lambda x: x)
absolute = _unary("absolute", _NUMBERS, _absolute)
sign = _unary("sign", _NUMBERS, _sign)
square = _unary("square", _NUMBERS, lambda x: x * x)
reciprocal = _unary("reciprocal", _FLOATS, lambda x: x.like(1) / x)
sigmoid = _unary("sigmoid", _FLOATS, _sigmoid)

sqrt, rsqrt = _math("sqrt"), _math("rsqrt")
exp, exp2, expm1 = _math("exp"), _math("exp2"), _math("expm1")
log, log2, log10, log1p = _math("log"), _math("log2"), _math("log10"), _math("log1p")
sin, cos, tanh, erf = _math("sin"), _math("cos"), _math("tanh"), _math("erf")
floor, ceil, trunc = _rounding("floor"), _rounding("ceil"), _rounding("trunc")
rint = _math("rint", "roundeven")

equal = _comparison("equal", "oeq", "eq", "eq")
not_equal = _comparison("not_equal", "une", "ne", "ne")
less = _comparison("less", "olt", "slt", "ult")
less_equal = _comparison("less_equal", "ole", "sle", "ule")
greater = _comparison("greater", "ogt", "sgt", "ugt")
greater_equal = _comparison("greater_equal", "oge", "sge", "uge")

isnan = _classification("isnan", lambda x: x.compare("uno", x), False)
isinf = _classification("isinf", lambda x: _absolute(x).compare("oeq", math.inf), False)
isfinite = _classification(
    "isfinite", lambda x: _absolute(x).compare("olt", math.inf), True
)

bitwise_and = _binary("bitwise_and", _BIT_FIELDS, Scalar.__and__)
bitwise_or = _binary("bitwise_or", _BIT_FIELDS, Scalar.__or__)
bitwise_xor = _binary("bitwise_xor", _BIT_FIELDS, Scalar.__xor__)
invert = _unary(
    "invert", _BIT_FIELDS, lambda x: x ^ x.like(1 if x.dtype == "i1" else -1)
)
logical_and = _logical("logical_and", Scalar.__and__)
logical_or = _logical("logical_or", Scalar.__or__)
logical_xor = _logical("logical_xor", Scalar.__xor__)
logical_not = _unary("logical_not", BITS, lambda x: x.to("i1").compare("eq", 0))


@jit
def astype(x: Array, dtype: object) -> Array:
    x, target = to_tracer("astype", x), to_element_type("dtype", dtype)
    check_computable("astype", x.dtype)
    check_computable("astype", target)
    if x.dtype == target:
        return x
    return map_elements("astype", lambda element: element.to(target), x)


@jit
def power(x1: Array, x2: Array) -> Array:
    """An integer's exponent must be a number, and not an array."""
    if is_number(x2):
        base, exponent = to_tracer("power", x1), x2
        is_whole = isinstance(exponent, int | np.integer | Size)
        if not is_float(base.dtype) and is_whole and exponent < 0:
            raise ValueError("power: an integer's exponent cannot be negative")
        if is_float(base.dtype):
            is_whole = exponent in range(_MAX_MULTIPLIED_POWER + 1)
        if is_whole:
            return _apply(
                "power", _NUMBERS, lambda x: _multiply_out(x, int(exponent)), base
            )
        if is_float(base.dtype) and exponent in (0.5, -1):
            return sqrt(base) if exponent == 0.5 else reciprocal(base)
    return _apply("power", _FLOATS, lambda a, b: a.apply("math.powf", b), x1, x2)


@jit
def clip(
    a: Array,
    a_min: Array = None,
    a_max: Array = None,
    *,
    min: Array = None,
    max: Array = None,
) -> Array:
    """Each bound is a number, an array or None, and has two names as in NumPy."""
    if (a_min is not None and min is not None) or (
        a_max is not None and max is not None
    ):
        raise TypeError("clip: a bound is given twice")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    steps = [step for step in ((larger, low), (smaller, high)) if step[1] is not None]

    def formula(x: Scalar, *bounds: Scalar) -> Scalar:
        for (limit, _), bound in zip(steps, bounds, strict=True):
            x = limit(x, bound)
        return x

    return _apply("clip", BITS, formula, a, *(bound for _, bound in steps))


@jit
def where(condition: Array, x: Array, y: Array) -> Array:
    """If `x` and `y` are both numbers, the result has the type that NumPy gives it."""
    test, *choices = lift_arrays("where", condition, x, y)
    if all(map(is_number, choices)):
        choices = [int(c) if isinstance(c, Size) else c for c in choices]
        dtype = to_element_type("where", np.result_type(*choices))
        check_computable("where", dtype)
    else:
        dtype = find_common_type("where", choices)
    if isinstance(test, Tracer):
        check_computable("where", test.dtype)

    def formula(*elements: Any) -> Scalar:
        body = next(e.body for e in elements if isinstance(e, Scalar))
        chosen, *values = (
            e.to(kind) if isinstance(e, Scalar) else body.constant(e, kind)
            for e, kind in zip(elements, ("i1", dtype, dtype), strict=True)
        )
        return chosen.select(*values)

    return map_elements(
        "where", formula, bool(test) if is_number(test) else test, *choices
    )
