"""From the router to the experts, and back."""

from .._function import jit
from .._sizes import Size, static
from .._tracer import Tracer
from ._builder import FLOATS, IDS, Array, Builder, Int, check_type, match_shape, to_int


@jit
def dispatch_plan(
    ids: Array,
    *,
    num_experts: Int,
    align: Int = 1,
    segments: Int = 1,
    capacity: Int | None = None,
) -> Array:
    """`[T, K] -> (sources [N], slots [T, K], offsets [E + 1], counts [E])`.

    N is `T * K + E * (align - 1)`, or else `E * capacity`.
    """
    b = Builder("dispatch_plan", ids=ids)
    ids = b.tensor("ids", IDS, rank=2)
    ids.shape[1].specialize()
    experts = to_int("num_experts", num_experts, minimum=1)
    segments = to_int("segments", segments, minimum=1)
    align = to_int("align", align, minimum=1)
    b.integer("num_experts", experts)
    b.integer("align", align)
    b.integer("segments", segments)
    rows: Size
    if capacity is None:
        sizes = ids.graph.sizes
        rows = sizes.add(sizes.product(ids.shape), segments * experts * (align - 1))
    else:
        b.integer("capacity", capacity, minimum=0)
        rows = static(segments * experts * int(capacity))
    offsets, counts = static(segments * (experts + 1)), static(segments * experts)
    return b.build(*(("i32", s) for s in ([rows], ids.shape, [offsets], [counts])))


def fetch_rows(x: Array, sources: Array) -> Array:
    """Unlike a table in `embedding`, `x` may have any number of rows in one program."""
    b = Builder("embedding", x=x, sources=sources)
    x, sources = b.tensor("x", FLOATS, rank=2), b.tensor("sources", IDS, rank=1)
    x.shape[1].specialize()
    b.integer("pad_id", -1)
    return b.build((x.dtype, [*sources.shape, x.shape[1]]))


def _add_combined(b: Builder, segments: Int) -> tuple[Tracer, Tracer]:
    """Returns the rows and the weights."""
    rows, slots = b.tensor("rows", FLOATS, rank=2), b.tensor("slots", IDS, rank=2)
    rows.shape[1].specialize()
    slots.shape[1].specialize()
    b.integer("segments", segments, minimum=1)
    return rows, b.tensor("weights", FLOATS, shape=slots.shape)


@jit
def combine(rows: Array, slots: Array, weights: Array, *, segments: Int = 1) -> Array:
    """`([N, H], [T, K], [T, K]) -> [T, H]`: the weighted sum of each token's rows."""
    b = Builder("combine", rows=rows, slots=slots, weights=weights)
    rows, weights = _add_combined(b, segments)
    return b.build((rows.dtype, [weights.shape[0], rows.shape[1]]))


@jit
def combine_grad(
    grad: Array, rows: Array, slots: Array, weights: Array, *, segments: Int = 1
) -> Array:
    """The gradients of the rows and of the weights of `combine`."""
    b = Builder("combine_grad", grad=grad, rows=rows, slots=slots, weights=weights)
    grad = b.tensor("grad", FLOATS, rank=2)
    rows, weights = _add_combined(b, segments)
    check_type("grad", grad.dtype, [rows.dtype])
    match_shape("grad", grad, [weights.shape[0], rows.shape[1]])
    return b.build((rows.dtype, rows.shape), (weights.dtype, weights.shape))
