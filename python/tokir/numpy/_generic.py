"""Adds a linalg.generic to a trace."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from .._sizes import Size, show
from .._tracer import Tracer
from .._tracing import format_operands
from ._scalars import Body, Scalar, format_constant

# For each dimension of an operand, the loop that walks it, or None to stay at 0.
Loops = Sequence[int | None]


class Output(NamedTuple):
    yielded: Scalar
    # What a reduction starts from.
    initial: float | None = None


def broadcast(
    function: str, shapes: Sequence[Sequence[Size]]
) -> tuple[list[Size], list[list[int | None]]]:
    """Returns the shape that NumPy would give, and each operand's loops over it."""
    rank = max(map(len, shapes))
    result: list[Size] = []
    loops: list[list[int | None]] = [[] for _ in shapes]
    for dim in range(-rank, 0):
        sizes = [
            (i, shape[dim]) for i, shape in enumerate(shapes) if len(shape) >= -dim
        ]
        # A dynamic 1 may be a batch of one, so it is the last to be stretched.
        longest = max(
            (size for _, size in sizes),
            key=lambda s: (s.value != 1, s.value != 1 or not s.is_static),
        )
        result.append(longest)
        for i, size in sizes:
            is_stretched = size.value == 1 and (
                longest.value != 1 or (size.is_static and not longest.is_static)
            )
            if is_stretched:
                size.specialize()
            elif not size.unify(longest):
                listed = " and ".join(map(show, shapes))
                raise ValueError(f"{function} cannot broadcast the shapes {listed}")
            loops[i].append(None if is_stretched else rank + dim)
    return result, loops


def generic(
    body: Body,
    sizes: Sequence[Size],
    inputs: Sequence[tuple[Tracer, Loops]],
    outputs: Sequence[Output],
    reduced: Collection[int] = (),
) -> list[Tracer]:
    """Has a loop for each of `sizes`. The results span those that are not reduced."""
    graph = body.graph
    kept = [loop for loop in range(len(sizes)) if loop not in reduced]
    shape = [sizes[loop] for loop in kept]
    results = [Tracer(graph, graph.make_name(), y.dtype, shape) for y, _ in outputs]
    for result in results[len(body.elements) - len(inputs) :]:
        body.element(result.dtype)

    def format_map(loops: Loops) -> str:
        dims = ", ".join(f"d{loop}" for loop in range(len(sizes)))
        used = ", ".join("0" if loop is None else f"d{loop}" for loop in loops)
        return f"affine_map<({dims}) -> ({used})>"

    maps = [*(loops for _, loops in inputs), *[kept] * len(results)]
    kinds = ['"parallel"' if i in kept else '"reduction"' for i in range(len(sizes))]

    def print_init(result: Tracer, initial: float | None) -> tuple[str, str]:
        init = graph.print_empty(result)
        if initial is not None:
            value = graph.print_helper(format_constant(initial, result.dtype))
            init = graph.print_helper(
                f"linalg.fill ins({value} : {result.dtype})"
                f" outs({init} : {result.type}) -> {result.type}"
            )
        return init, result.type

    def print_op() -> str:
        inits = [
            print_init(r, o.initial) for r, o in zip(results, outputs, strict=True)
        ]
        ins = format_operands([(x.name, x.type) for x, _ in inputs])
        yielded = format_operands([(y.name, y.dtype) for y, _ in outputs])
        lines = [
            f"{', '.join(result.name for result in results)} = linalg.generic {{",
            f"    indexing_maps = [{', '.join(map(format_map, maps))}],",
            f"    iterator_types = [{', '.join(kinds)}]}}",
            "    " + f"ins({ins}) " * bool(ins) + f"outs({format_operands(inits)}) {{",
            f"^bb0({', '.join(f'{x.name}: {x.dtype}' for x in body.elements)}):",
            *(f"  {line}" for line in body.print()),
            f"  linalg.yield {yielded}",
            f"}} -> ({', '.join(result.type for result in results)})",
        ]
        return "\n  ".join(lines)

    graph.add(print_op)
    return results
