"""Ops that give the same elements another shape or order of dimensions.

A result of `permute` or `insert_ones` remembers its operand. A linalg op then reads the
operand through its indexing map, and the view is only built if something else needs it.
"""

from collections.abc import Collection, Sequence

from .._sizes import Size, static
from .._tracer import Tracer
from ._generic import Loops

Groups = list[list[int]]


def make_like(x: Tracer, shape: Sequence[Size]) -> Tracer:
    return Tracer(x.graph, x.graph.make_name(), x.dtype, shape)


def look_through(x: Tracer, loops: Loops) -> tuple[Tracer, Loops]:
    """The array that `x` is a view of, and its loops."""
    if x._view is None:
        return x, loops
    source, positions = x._view
    return source, [loops[position] for position in positions]


def _mark_view(view: Tracer, x: Tracer, positions: Sequence[int]) -> Tracer:
    source, dims = x._view or (x, range(x.ndim))
    view._view = source, [positions[dim] for dim in dims]
    return view


def permute(x: Tracer, order: list[int]) -> Tracer:
    if order == sorted(order):
        return x
    graph, result = x.graph, make_like(x, [x.shape[dim] for dim in order])

    def print_op() -> str:
        return (
            f"{result.name} = linalg.transpose ins({x.name} : {x.type})"
            f" outs({graph.print_empty(result)} : {result.type}) permutation = {order}"
        )

    graph.add(print_op, optional=result)
    return _mark_view(result, x, [order.index(dim) for dim in range(x.ndim)])


def collapse(x: Tracer, groups: Groups) -> Tracer:
    """Merges each group of neighbouring dimensions."""
    if len(groups) == x.ndim:
        return x
    graph = x.graph
    shape = [graph.sizes.product([x.shape[dim] for dim in group]) for group in groups]
    result = make_like(x, shape)

    def print_op() -> str:
        return (
            f"{result.name} = tensor.collapse_shape {x.name} {groups}"
            f" : {x.type} into {result.type}"
        )

    graph.add(print_op, optional=result)
    return result


def expand(x: Tracer, groups: Groups, shape: Sequence[Size]) -> Tracer:
    """Splits each dimension into a group of those of `shape`."""
    graph, result = x.graph, make_like(x, shape)

    def print_op() -> str:
        return (
            f"{result.name} = tensor.expand_shape {x.name} {groups} output_shape"
            f" {graph.print_sizes(shape)} : {x.type} into {result.type}"
        )

    graph.add(print_op, optional=result)
    return result


def reshape_at_run_time(x: Tracer, shape: Sequence[Size]) -> Tracer:
    """For sizes that the data decides. The program checks that they multiply out."""
    graph, result = x.graph, make_like(x, shape)

    def print_op() -> str:
        kind = f"tensor<{len(shape)}xindex>"
        listed = ", ".join(map(graph.print_size, shape))
        sizes = graph.print_helper(f"tensor.from_elements {listed} : {kind}")
        return (
            f"{result.name} = tensor.reshape {x.name}({sizes})"
            f" : ({x.type}, {kind}) -> {result.type}"
        )

    graph.add(print_op)
    return result


def _group_ones(rank: int, ones: Collection[int]) -> Groups:
    """Puts each of `ones` with the next other dimension, or else with the last."""
    ends = [dim + 1 for dim in range(rank) if dim not in ones]
    ends[-1:] = [rank] * bool(ends)
    return [list(range(*pair)) for pair in zip([0, *ends], ends, strict=False)]


def insert_ones(x: Tracer, ones: Collection[int]) -> Tracer:
    """Adds dimensions of 1, which are at `ones` in the result."""
    if not ones:
        return x
    rank, sizes = x.ndim + len(ones), iter(x.shape)
    shape = [static(1) if dim in ones else next(sizes) for dim in range(rank)]
    result = expand(x, _group_ones(rank, ones), shape)
    return _mark_view(result, x, [dim for dim in range(rank) if dim not in ones])


def drop_ones(x: Tracer, ones: Collection[int]) -> Tracer:
    """Removes dimensions whose size is a static 1."""
    return collapse(x, _group_ones(x.ndim, ones))


def make_empty(x: Tracer, shape: Sequence[Size]) -> Tracer:
    """An array of the type of `x`, whose shape has a 0."""
    graph, result = x.graph, make_like(x, shape)
    graph.add(lambda: f"{result.name} = {graph.format_empty(result)}", optional=result)
    return result
