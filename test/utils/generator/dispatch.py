"""From the router to the experts, and back."""

import reference
from harness import i32

from .builder import FLOATS, INTEGERS, Operand, Tensor, drawn, need, vary


def draw_plan(b, tokens, shared):
    """Returns the sources and the slots, and the slots' array."""
    experts, choices = b.choose(1, 2, 5, 8, 33), b.choose(1, 2, 3, 8)
    ids = b.ids([tokens, (choices, choices)], experts, -1)
    options = shared | {"num_experts": experts} | b.some(0.5, align=(1, 2, 3, 16))
    if b.chance(0.4):
        align = options.get("align", 1)
        most = int(reference.dispatch_plan(b.inputs[ids.name], **options)[3].max())
        spare = b.choose(0, 1, *[-1] * b.has_bad_data)
        options["capacity"] = max(-(-most // align) + spare, 0) * align
    arrays = reference.dispatch_plan(b.inputs[ids.name], **options)
    rows = len(arrays[0])
    is_static = tokens[1] is not None or "capacity" in options
    shapes = [[b.dim(rows) if is_static else (rows, None)], ids.dims]
    shapes += [[b.dim(len(array))] for array in arrays[2:]]
    results = [Tensor((), (), i32, 4 * rows + 1).having(dims) for dims in shapes]
    return *b.tok("dispatch_plan", results, ids, **options)[:2], arrays[1]


@drawn(8)
def visit_experts(b, x):
    need(x.rank == 2 and x.dtype in FLOATS and x.is_tame and x.sizes[0] < 600)
    tokens, columns = x.dims
    shared = b.some(0.7, segments=(b.divisor(tokens[0]),)) if tokens[0] else {}
    shared |= b.some(0.1, segment_offset=(Operand(0), Operand(1)))
    sources, slots, array = draw_plan(b, tokens, shared)
    rows = x.having([*sources.dims, columns])
    if shared.get("segment_offset"):
        rows = b.argument(rows.dims, x.dtype, tame=True)
    else:
        rows = vary(b, b.tok("embedding", rows, x, sources, pad_id=-1))
    need(rows.is_tame and not rows.tolerance)

    if b.has_bad_data and b.chance(0.5):
        array[b.rng.random(array.shape) < 0.2] = b.choose(-2, 0, 2**31 - 1)
        slots = b.argument(slots.dims, b.choose(*INTEGERS), array)
    elif not shared.get("segment_offset") and b.chance(0.2):
        sums = x.having(bound=rows.bound * slots.sizes[1])
        return b.tok("codebook_sum", sums, rows, slots)
    weights = b.argument(slots.dims, b.choose(*FLOATS), tame=True)
    if b.chance(0.4):
        repeats = max(array.size, 1) if b.has_bad_data else 1
        results = [
            rows.having(bound=3 * x.bound * repeats),
            weights.having(bound=x.bound * rows.bound * columns[0]),
        ]
        b.tok("combine_grad", results, x, rows, slots, weights, **shared)
    sums = x.having(bound=3 * rows.bound * slots.sizes[1])
    return b.tok("combine", sums, rows, slots, weights, **shared)
