"""The matrix product."""

from .._function import jit
from .._sizes import show, specialize
from .._tracer import Tracer, lift
from .._tracing import to_element_type
from ._arguments import Array, find_graph
from ._broadcasting import find_common_type
from ._elementwise import astype
from ._generic import Loops, Output, broadcast, generic
from ._scalars import Body, check_computable, widen
from ._views import drop_ones, look_through


def _to_operand(x: Tracer, loops: Loops) -> tuple[Tracer, Loops]:
    """Reads a transpose in place, and leaves out the dimensions that are stretched."""
    source, source_loops = look_through(x, loops)
    if {*loops} <= {*source_loops, None}:
        x, loops = source, source_loops
    stretched = [dim for dim, loop in enumerate(loops) if loop is None]
    return drop_ones(x, stretched), [loop for loop in loops if loop is not None]


@jit
def matmul(x1: Array, x2: Array, *, dtype: object = None) -> Array:
    """NumPy's product of vectors, matrices or batches of them.

    16-bit floats are summed in f32, and `dtype="f32"` returns that sum unrounded. With
    a `dtype`, the operands' element types may differ.
    """
    graph = find_graph("matmul", x1, x2)
    left, right = (lift(graph, "an operand of @", x) for x in (x1, x2))
    if dtype is None:
        result_type = find_common_type("@", [left, right])
    else:
        result_type = to_element_type("dtype", dtype)
    for element_type in left.dtype, right.dtype, result_type:
        check_computable("@", element_type)
    if result_type == "i1":
        raise TypeError("@ does not support i1; use astype")
    if not (left.ndim and right.ndim and left.shape[-1].unify(right.shape[-2:][0])):
        shapes = f"{show(left.shape)} and {show(right.shape)}"
        raise ValueError(f"@ expects [..., M, K] and [..., K, N], got {shapes}")
    # A single matrix is a weight, whose shape rarely changes.
    if right.ndim == 2:
        specialize(right.shape)

    batch, (left_loops, right_loops) = broadcast(
        "@", [left.shape[:-2], right.shape[:-2]]
    )
    sizes = list(batch)
    if left.ndim > 1:
        left_loops.append(len(sizes))
        sizes.append(left.shape[-2])
    column = [len(sizes)] if right.ndim > 1 else []
    sizes += right.shape[-1:] if column else ()
    depth = len(sizes)
    sizes.append(left.shape[-1])

    wide = widen(result_type)
    if wide != result_type:
        left, right = astype(left, result_type), astype(right, result_type)
    inputs = [
        _to_operand(left, [*left_loops, depth]),
        _to_operand(right, [*right_loops, depth, *column]),
    ]
    body = Body(graph)
    a, b, total = map(body.element, (left.dtype, right.dtype, wide))
    output = Output(total + a.to(wide) * b.to(wide), initial=0)
    return astype(generic(body, sizes, inputs, [output], [depth])[0], result_type)
