"""Applies a formula to each element of arrays, which broadcast as NumPy's do."""

from collections.abc import Callable, Sequence

from .._tracer import Tracer, lift
from ._arguments import Array, find_graph, is_number
from ._generic import Output, broadcast, generic
from ._scalars import Body, Scalar, check_computable
from ._views import insert_ones, look_through


def lift_arrays(function: str, *operands: Array) -> list[Array]:
    """Makes tracers of all operands but the numbers."""
    graph = find_graph(function, *operands)
    return [x if is_number(x) else lift(graph, function, x) for x in operands]


def find_common_type(function: str, operands: Sequence[Array]) -> str:
    """Element types are never promoted, and a number takes that of the arrays."""
    first, *others = (x.dtype for x in operands if isinstance(x, Tracer))
    for other in others:
        if other != first:
            raise TypeError(
                f"{function} expects one element type, got {first} and {other};"
                " use astype"
            )
    check_computable(function, first)
    return first


def map_elements(
    function: str, formula: Callable[..., Scalar], *operands: Array
) -> Tracer:
    """`formula` is given an element of each tracer, and each number as it is."""
    arrays = [x for x in operands if isinstance(x, Tracer)]
    body = Body(arrays[0].graph)
    value = formula(
        *(body.element(x.dtype) if isinstance(x, Tracer) else x for x in operands)
    )
    shape, loops = broadcast(function, [x.shape for x in arrays])
    inputs = [look_through(*pair) for pair in zip(arrays, loops, strict=True)]

    # A dimension that only `keepdims` or None has added is added to the result again.
    # So the steps between a reduction and its broadcast need no reshape.
    walked = sorted({i for _, used in inputs for i in used if i is not None})
    inputs = [
        (x, [None if i is None else walked.index(i) for i in used])
        for x, used in inputs
    ]
    (result,) = generic(body, [shape[i] for i in walked], inputs, [Output(value)])
    return insert_ones(result, [i for i in range(len(shape)) if i not in walked])
