"""NumPy's basic indexing: ints, slices, None and the ellipsis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._sizes import Size, SizeArithmetic, show, static
from .._tracer import Tracer
from .._tracing import is_array_type
from ._arguments import is_int, to_tracer
from ._generic import Output, generic
from ._scalars import Body
from ._views import insert_ones, make_like

# Longer than any dimension. Larger numbers act alike, but might overflow.
_FAR = 2**48


class _Range(NamedTuple):
    """The positions that are taken from one dimension."""

    start: Size
    length: Size
    step: int = 1


def _to_position(value: Any) -> Size:
    """An int that is handed on stays dynamic. It is then never negative."""
    if isinstance(value, Size) and not value.is_static:
        return value
    if is_int(value):
        return static(max(-_FAR, min(int(value), _FAR)))
    if isinstance(value, Tracer | list) or is_array_type[type(value)]:
        raise TypeError(
            "a traced array cannot be indexed by an array or a list; use "
            "tokir.ops.embedding to look up rows, or where to mask"
        )
    kind = type(value).__name__
    raise TypeError(f"expected an int, a slice, None or ... as an index, got {kind}")


def _is_from_end(position: Size) -> bool:
    return position.is_static and int(position) < 0


def _take_one(sizes: SizeArithmetic, size: Size, item: Any, dim: int) -> _Range:
    position = _to_position(item)
    if _is_from_end(position):
        start = sizes.add(size, position)
        is_inside = sizes.assume_at_least(start, 0)
    else:
        start = position
        is_inside = sizes.assume_at_least(sizes.subtract(size, start), 1)
    if not is_inside:
        raise IndexError(
            f"index {position.value} is out of bounds for axis {dim} with size "
            f"{size.value}"
        )
    return _Range(start, static(1))


def _take_fixed(
    sizes: SizeArithmetic, size: Size, start: int, stop: int | None, step: int
) -> _Range | None:
    """A slice such as `[:4]` or `[-1:]` has a static length, unless it is cut short."""
    if size.value is None or (stop is None or stop < 0) != (start < 0):
        return None
    if not sizes.assume_at_least(size, max(abs(start), stop or 0)):
        return None
    first = sizes.add(size, start) if start < 0 else static(start)
    return _Range(first, static(len(range(start, stop or 0, step))), step)


def _take_forward(
    sizes: SizeArithmetic, size: Size, first: Any, last: Any, step: int
) -> _Range:
    start = _to_position(0 if first is None else first)
    stop = None if last is None else _to_position(last)
    if start.is_static and (stop is None or stop.is_static):
        if int(start) == 0 and stop is None and step == 1:
            return _Range(start, size)
        end = None if stop is None else int(stop)
        if fixed := _take_fixed(sizes, size, int(start), end, step):
            return fixed

    def clamp(position: Size) -> Size:
        if _is_from_end(position):
            return sizes.maximum(sizes.add(size, position), 0)
        is_zero = position.is_static and position.value == 0
        return position if is_zero else sizes.minimum(position, size)

    start, stop = clamp(start), size if stop is None else clamp(stop)
    length = sizes.maximum(sizes.subtract(stop, start), 0)
    if step > 1:
        length = sizes.divide(sizes.add(length, step - 1), step)
    return _Range(start, length, step)


def _take_slice(sizes: SizeArithmetic, size: Size, item: slice) -> _Range:
    """With a negative step, the range's start counts from the last position."""
    step = 1 if item.step is None else int(_to_position(item.step))
    if step == 0:
        raise ValueError("a slice's step cannot be zero")
    if step > 0:
        return _take_forward(sizes, size, item.start, item.stop, step)
    first, last = (
        None if bound is None else -1 - int(_to_position(bound))
        for bound in (item.start, item.stop)
    )
    return _take_forward(sizes, size, first, last, -step)._replace(step=step)


def _extract(x: Tracer, ranges: Sequence[_Range], kept: Sequence[int]) -> Tracer:
    """Takes forward ranges, and drops the dimensions that are not `kept`."""
    whole = [taken.length is size for taken, size in zip(ranges, x.shape, strict=True)]
    if all(whole):
        return x
    graph, result = x.graph, make_like(x, [ranges[dim].length for dim in kept])

    def print_length(dim: int) -> str:
        length = ranges[dim].length
        if length.is_static:
            return str(length)
        # This is how the partitioner sees that the slice leaves a dimension alone.
        return graph.print_dim(x, dim) if whole[dim] else graph.print_size(length)

    def print_op() -> str:
        # MLIR refuses any offset into a static size of 0.
        if any(size.is_static and size.value == 0 for size in result.shape):
            return f"{result.name} = {graph.format_empty(result)}"
        starts = graph.print_sizes(taken.start for taken in ranges)
        lengths = ", ".join(map(print_length, range(x.ndim)))
        steps = [taken.step for taken in ranges]
        return (
            f"{result.name} = tensor.extract_slice {x.name}{starts} [{lengths}] {steps}"
            f" : {x.type} to {result.type}"
        )

    graph.add(print_op, optional=result)
    return result


def _gather_backward(x: Tracer, ranges: dict[int, _Range]) -> Tracer:
    """Takes ranges with negative steps, which no slice of MLIR's can have."""
    body = Body(x.graph)
    positions = [body.position(dim) for dim in range(x.ndim)]
    shape = list(x.shape)
    for dim, (start, length, step) in ranges.items():
        end = body.size(x.graph.sizes.subtract(x.shape[dim], start))
        positions[dim] = (positions[dim].to("i64") * step + end - 1).to("index")
        shape[dim] = length
    listed = ", ".join(position.name for position in positions)
    element = body.add_late(
        lambda: f"tensor.extract {x.name}[{listed}] : {x.type}", x.dtype
    )
    return generic(body, shape, [], [Output(element)])[0]


def _spell_out(x: Tracer, key: object) -> list[Any]:
    """The items of an index, with a slice for each dimension that it leaves out."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses = [i for i, item in enumerate(items) if item is Ellipsis]
    if len(ellipses) > 1:
        raise IndexError("an index can only have a single ellipsis")
    count = sum(item is not None for item in items) - len(ellipses)
    if count > x.ndim:
        raise IndexError(f"too many indices for the shape {show(x.shape)}: {count}")
    at = ellipses[0] if ellipses else len(items)
    items[at : at + 1] = [slice(None)] * (x.ndim - count)
    return items


def index(array: Tracer, key: object) -> Tracer:
    x = to_tracer("an indexed array", array)
    forward: list[_Range] = []
    backward: dict[int, _Range] = {}
    kept: list[int] = []
    ones: list[int] = []
    for item in _spell_out(x, key):
        dim = len(forward)
        if item is None:
            ones.append(len(kept) + len(ones))
        elif isinstance(item, slice):
            taken = _take_slice(x.graph.sizes, x.shape[dim], item)
            if taken.step < 0:
                backward[len(kept)], taken = taken, _Range(static(0), x.shape[dim])
            forward.append(taken)
            kept.append(dim)
        else:
            forward.append(_take_one(x.graph.sizes, x.shape[dim], item, dim))
    x = _extract(x, forward, kept)
    return insert_ones(_gather_backward(x, backward) if backward else x, ones)
