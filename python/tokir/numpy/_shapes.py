"""reshape, transpose and their relatives."""

from collections.abc import Sequence
from typing import Any

from .._function import jit
from .._sizes import Size, show, specialize, static
from .._tracer import Tracer
from ._arguments import Array, Axes, Int, is_int, to_axes, to_axis, to_tracer
from ._views import (
    collapse,
    drop_ones,
    expand,
    insert_ones,
    make_empty,
    permute,
    reshape_at_run_time,
)

# A new shape, in which None stands for the size that is to be inferred.
_Wanted = list[Size | None]


def _to_wanted(shape: Any) -> _Wanted:
    wanted: _Wanted = []
    for given in shape if isinstance(shape, tuple | list) else [shape]:
        if not is_int(given):
            kind = type(given).__name__
            raise TypeError(f"reshape: expected an int as a size, got {kind}")
        size = given if isinstance(given, Size) else static(int(given))
        if size.value is not None and size.value < -1:
            raise ValueError(f"reshape: the size {size.value} is negative")
        wanted.append(None if size.value == -1 else size)
    if sum(size is None for size in wanted) > 1:
        raise ValueError("reshape: only one size may be -1")
    return wanted


def _count_kept(old: Sequence[Size], wanted: _Wanted) -> int:
    """How many sizes both shapes start with. They stay equal from now on."""
    for count, (size, new) in enumerate(zip(old, wanted, strict=False)):
        if new is None or not (
            size is new or (None not in (size.value, new.value) and size.unify(new))
        ):
            return count
    return min(len(old), len(wanted))


def _reshape_nothing(x: Tracer, wanted: _Wanted) -> Tracer:
    """For sizes that do not multiply out, which only an empty array allows."""
    shape = [static(0) if size is None else size for size in wanted]
    if not all(any(size.value == 0 for size in sizes) for sizes in (x.shape, shape)):
        listed = show(static(-1) if size is None else size for size in wanted)
        raise ValueError(f"reshape: cannot give {show(x.shape)} the shape {listed}")
    specialize([*x.shape, *shape])
    return make_empty(x, shape)


def _groups(rank: int, begin: int, count: int) -> list[list[int]]:
    """Each dimension alone, but for one run."""
    before = [[dim] for dim in range(begin)]
    after = [[dim] for dim in range(begin + count, rank)]
    return [*before, list(range(begin, begin + count)), *after]


@jit
def reshape(a: Array, shape: Int | Sequence[Int]) -> Array:
    """One size may be -1. It stays dynamic, as do sizes that are only handed on."""
    x, wanted = to_tracer("reshape", a), _to_wanted(shape)
    sizes = x.graph.sizes
    # Dimensions at either end that stay as they are can also stay split over a grid.
    begin = _count_kept(x.shape, wanted)
    kept_last = _count_kept(x.shape[begin:][::-1], wanted[begin:][::-1])
    old = x.shape[begin : x.ndim - kept_last]
    changed = wanted[begin : len(wanted) - kept_last]

    count = sizes.product(old)
    given = [size for size in changed if size is not None]
    inferred = sizes.divide(count, sizes.product(given)) if given else count
    new = [inferred if size is None else size for size in changed]
    whole = [*x.shape[:begin], *new, *x.shape[begin + len(old) :]]
    total = sizes.product(new)
    if (given or not new) and (count.value is None or total.value is None):
        result = reshape_at_run_time(x, whole or [static(1)])
        return result if whole else drop_ones(result, [0])
    if not count.unify(total):
        return _reshape_nothing(x, wanted)

    if not old or not new:
        specialize([*old, *new])
        x = drop_ones(x, range(begin, begin + len(old)))
        return insert_ones(x, range(begin, begin + len(new)))
    x = collapse(x, _groups(x.ndim, begin, len(old)))
    x.shape[begin].unify(total)
    if len(new) == 1:
        return x
    return expand(x, _groups(len(whole), begin, len(new)), whole)


@jit
def ravel(a: Array) -> Array:
    return reshape(to_tracer("ravel", a), -1)


@jit
def expand_dims(a: Array, axis: Int | Sequence[Int]) -> Array:
    x = to_tracer("expand_dims", a)
    axes: Any = axis if isinstance(axis, tuple | list) else [axis]
    return insert_ones(x, to_axes("expand_dims", axes, x.ndim + len(axes)))


@jit
def squeeze(a: Array, axis: Axes = None) -> Array:
    """Without `axis`, the rank depends on every size, so all of them become static."""
    x = to_tracer("squeeze", a)
    dims = to_axes("squeeze", axis, x.ndim)
    ones = [dim for dim in dims if int(x.shape[dim]) == 1]
    if axis is not None and ones != dims:
        raise ValueError(f"squeeze: axis {axis} of {show(x.shape)} is not of size 1")
    return drop_ones(x, ones)


@jit
def transpose(a: Array, axes: Sequence[Int] | None = None) -> Array:
    x = to_tracer("transpose", a)
    order = to_axes("transpose", axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"transpose: expected {x.ndim} axes, got {axes}")
    return permute(x, order[::-1] if axes is None else order)


@jit
def swapaxes(a: Array, axis1: Int, axis2: Int) -> Array:
    x = to_tracer("swapaxes", a)
    first, second = (to_axis("swapaxes", axis, x.ndim) for axis in (axis1, axis2))
    order = list(range(x.ndim))
    order[first], order[second] = second, first
    return permute(x, order)


@jit
def matrix_transpose(x: Array) -> Array:
    x = to_tracer("matrix_transpose", x)
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose: expected matrices, got {show(x.shape)}")
    return swapaxes(x, -1, -2)


@jit
def moveaxis(a: Array, source: Axes, destination: Axes) -> Array:
    x = to_tracer("moveaxis", a)
    moved, places = (to_axes("moveaxis", s, x.ndim) for s in (source, destination))
    if len(moved) != len(places):
        raise ValueError("moveaxis: expected as many destinations as sources")
    order = [dim for dim in range(x.ndim) if dim not in moved]
    for place, dim in sorted(zip(places, moved, strict=True)):
        order.insert(place, dim)
    return permute(x, order)
