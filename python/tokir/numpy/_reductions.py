"""Reductions and softmax. Sums and products of 16-bit floats accumulate in f32."""

from collections.abc import Callable, Sequence

from .._function import jit
from .._sizes import show
from .._tracer import Tracer
from .._tracing import is_float, to_element_type
from ._arguments import Array, Axes, Int, is_int, to_axes, to_axis, to_tracer
from ._broadcasting import map_elements
from ._elementwise import astype, exp, larger, smaller, sqrt
from ._generic import Output, generic
from ._scalars import Body, Scalar, check_computable, get_limits, widen
from ._shapes import ravel
from ._views import insert_ones, make_like

Combiner = Callable[[Scalar, Scalar], Scalar]


def _to_operand(function: str, array: Array) -> Tracer:
    x = to_tracer(function, array)
    check_computable(function, x.dtype)
    return x


def _to_result_type(function: str, dtype: object, default: str) -> str:
    result = default if dtype is None else to_element_type("dtype", dtype)
    check_computable(function, result)
    return result


def _check_not_empty(function: str, x: Tracer, dims: Sequence[int]) -> None:
    for dim in dims:
        if not x.graph.sizes.assume_at_least(x.shape[dim], 1):
            raise ValueError(f"{function}: axis {dim} of {show(x.shape)} is empty")


def _reduce(
    x: Tracer,
    dims: Sequence[int],
    keepdims: bool,
    combine: Combiner,
    initial: float,
    dtype: str,
) -> Tracer:
    body = Body(x.graph)
    term = body.element(x.dtype).to(dtype)
    output = Output(combine(body.element(dtype), term), initial)
    (result,) = generic(body, x.shape, [(x, range(x.ndim))], [output], dims)
    return insert_ones(result, dims) if keepdims else result


def _accumulate(
    function: str,
    a: Array,
    axis: Axes,
    dtype: object,
    keepdims: bool,
    combine: Combiner,
    initial: int,
) -> Array:
    x = _to_operand(function, a)
    dims = to_axes(function, axis, x.ndim)
    result = _to_result_type(function, dtype, x.dtype if is_float(x.dtype) else "i64")
    if result == "i1":
        raise TypeError(f"{function} does not support a result of i1; use any or all")
    # NumPy rounds the terms to the result's type first.
    if result != widen(result):
        x = astype(x, result)
    return astype(_reduce(x, dims, keepdims, combine, initial, widen(result)), result)


@jit
def sum(
    a: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False
) -> Array:
    """Integers and bools give i64, unless `dtype` says otherwise."""
    return _accumulate("sum", a, axis, dtype, keepdims, Scalar.__add__, 0)


@jit
def prod(
    a: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False
) -> Array:
    """Integers and bools give i64, unless `dtype` says otherwise."""
    return _accumulate("prod", a, axis, dtype, keepdims, Scalar.__mul__, 1)


def _prepare_average(
    function: str, a: Array, axis: Axes, dtype: object
) -> tuple[Tracer, list[int], str]:
    """Returns the array, the dimensions to reduce and the result's element type."""
    x = _to_operand(function, a)
    result = _to_result_type(function, dtype, x.dtype if is_float(x.dtype) else "f64")
    if not is_float(result):
        raise TypeError(f"{function}: expected a float type as dtype, got {result}")
    return x, to_axes(function, axis, x.ndim), result


def _average(
    x: Tracer, dims: Sequence[int], keepdims: bool, dtype: str, ddof: int = 0
) -> Tracer:
    sizes = x.graph.sizes
    count = sizes.product([x.shape[dim] for dim in dims])
    if ddof:
        count = sizes.maximum(sizes.subtract(count, ddof), 0)
    totals = _reduce(x, dims, keepdims, Scalar.__add__, 0, dtype)
    return map_elements("mean", lambda t: t / t.body.size(count).to(dtype), totals)


@jit
def mean(
    a: Array, axis: Axes = None, dtype: object = None, *, keepdims: bool = False
) -> Array:
    """Integers and bools give f64, unless `dtype` says otherwise."""
    x, dims, result = _prepare_average("mean", a, axis, dtype)
    return astype(_average(x, dims, keepdims, widen(result)), result)


def _variance(
    function: str, a: Array, axis: Axes, dtype: object, ddof: Int, keepdims: bool
) -> tuple[Tracer, str]:
    """Returns it unrounded, and the result's element type."""
    x, dims, result = _prepare_average(function, a, axis, dtype)
    if not is_int(ddof):
        raise TypeError(f"{function}: expected an int as ddof, got {ddof!r}")
    wide = widen(result)
    deviations = astype(x, wide) - _average(x, dims, True, wide)
    return _average(deviations**2, dims, keepdims, wide, int(ddof)), result


@jit
def var(
    a: Array,
    axis: Axes = None,
    dtype: object = None,
    *,
    ddof: Int = 0,
    keepdims: bool = False,
) -> Array:
    return astype(*_variance("var", a, axis, dtype, ddof, keepdims))


@jit
def std(
    a: Array,
    axis: Axes = None,
    dtype: object = None,
    *,
    ddof: Int = 0,
    keepdims: bool = False,
) -> Array:
    variance, result = _variance("std", a, axis, dtype, ddof, keepdims)
    return astype(sqrt(variance), result)


def _find_extreme(function: str, a: Array, axis: Axes, keepdims: bool) -> Tracer:
    x = _to_operand(function, a)
    dims = to_axes(function, axis, x.ndim)
    _check_not_empty(function, x, dims)
    lowest, highest = get_limits(x.dtype)
    combine, initial = (larger, lowest) if function == "max" else (smaller, highest)
    return _reduce(x, dims, keepdims, combine, initial, x.dtype)


@jit
def max(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """A NaN wins."""
    return _find_extreme("max", a, axis, keepdims)


@jit
def min(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """A NaN wins."""
    return _find_extreme("min", a, axis, keepdims)


@jit
def any(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    x = _to_operand("any", a)
    return _reduce(x, to_axes("any", axis, x.ndim), keepdims, larger, 0, "i1")


@jit
def all(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    x = _to_operand("all", a)
    return _reduce(x, to_axes("all", axis, x.ndim), keepdims, smaller, 1, "i1")


def _locate_extreme(
    function: str, a: Array, axis: Int | None, keepdims: bool
) -> Tracer:
    whole = _to_operand(function, a)
    x = ravel(whole) if axis is None else whole
    dim = 0 if axis is None else to_axis(function, axis, x.ndim)
    _check_not_empty(function, x, [dim])
    if x.dtype == "i1":
        x = astype(x, "i8")

    body, wants_max = Body(x.graph), function == "argmax"
    value, best, best_index = map(body.element, (x.dtype, x.dtype, "i64"))
    if is_float(x.dtype):
        is_better = value.compare("ogt" if wants_max else "olt", best)
        is_better |= value.compare("uno", value) & best.compare("ord", best)
    else:
        is_better = value.compare("sgt" if wants_max else "slt", best)
    lowest, highest = get_limits(x.dtype)
    outputs = [
        Output(is_better.select(value, best), lowest if wants_max else highest),
        Output(is_better.select(body.position(dim).to("i64"), best_index), 0),
    ]
    _, found = generic(body, x.shape, [(x, range(x.ndim))], outputs, [dim])
    ones = range(whole.ndim) if axis is None else [dim]
    return insert_ones(found, ones) if keepdims else found


@jit
def argmax(a: Array, axis: Int | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first NaN, or else of the first maximum, as an i64."""
    return _locate_extreme("argmax", a, axis, keepdims)


@jit
def argmin(a: Array, axis: Int | None = None, *, keepdims: bool = False) -> Array:
    """The position of the first NaN, or else of the first minimum, as an i64."""
    return _locate_extreme("argmin", a, axis, keepdims)


def _softmax_along(x: Tracer, dim: int) -> Tracer:
    graph, result = x.graph, make_like(x, x.shape)

    def print_op() -> str:
        return (
            f"{result.name} = linalg.softmax dimension({dim}) ins({x.name} : {x.type})"
            f" outs({graph.print_empty(result)} : {x.type}) -> {x.type}"
        )

    graph.add(print_op)
    return result


@jit
def softmax(x: Array, axis: Axes = -1) -> Array:
    """`exp(x - max(x)) / sum(exp(x - max(x)))`, computed in f32 or f64."""
    x = _to_operand("softmax", x)
    if not is_float(x.dtype):
        raise TypeError(f"softmax does not support {x.dtype}; use astype")
    dims, wide = to_axes("softmax", axis, x.ndim), astype(x, widen(x.dtype))
    if len(dims) == 1:
        return astype(_softmax_along(wide, dims[0]), x.dtype)
    lowest, _ = get_limits(wide.dtype)
    odds = exp(wide - _reduce(wide, dims, True, larger, lowest, wide.dtype))
    return astype(odds / sum(odds, dims, keepdims=True), x.dtype)
