"""Plans, and the ops that follow one."""

import numpy as np

import reference
from harness import i1, i8, i32, i64

from .builder import FLOATS, INTEGERS, NUMBERS, Operand, Tensor, drawn, need, vary
from .logits import draw_fill


def draw_capacity(b, size, segments):
    """The dimension of a result that needs `size` entries."""
    if b.chance(0.3):
        return size, None
    spare = b.choose(0, 0, 1, 5, *[-1, -3] * b.has_bad_data)
    size = max(size + segments * spare, 0)
    return size, size


def draw_plan(b, mask, **shared):
    """Returns the indices and the running totals, as tensors and as arrays."""
    options = shared | b.some(0.4, align=(1, 2, 4, 16), min_length=(0, 1, 3, 100))
    batch, segments = mask.dims[0], shared.get("segments", 1)
    count = len(reference.unpad_plan(b.inputs[mask.name], **options)[0])
    slots = draw_capacity(b, count, segments)
    arrays = reference.unpad_plan(b.inputs[mask.name], capacity=slots[1], **options)
    totals = (batch[0] + segments, None if batch[1] is None else batch[0] + segments)
    number = Tensor((), (), i32, (mask.sizes[0] + 5) * mask.sizes[1])
    results = [number.having(dims) for dims in ([slots], [totals], [batch], [])]
    implied = {"capacity": slots[1]}
    results = b.tok("unpad_plan", results, mask, implied=implied, **options)
    if b.chance(0.7):
        del b.blocks[-1].tensors[-3:]
    return results[:2], arrays[:2]


def shuffled(b, indices, array, segments):
    """An argument with each segment's indices in any order, and perhaps bad ones."""
    array = b.rng.permuted(array.reshape(segments, -1), axis=1).ravel()
    if b.has_bad_data:
        array[b.rng.random(array.shape) < 0.2] = b.choose(-2, 2**31 - 1)
    return b.argument(indices.dims, b.choose(*INTEGERS), array)


def add_bias(b, name, dim, *operands, **attributes):
    bias = Tensor((), (), b.choose(*FLOATS), 0).having([dim])
    bias, fill = draw_fill(b, bias, default=-10000.0)
    implied = {"dtype": bias.dtype} | (
        {"capacity": dim[1]} if "heads" in attributes else {}
    )
    b.tok(name, bias, *operands, implied=implied, **attributes, **fill)


@drawn(6)
def pack(b, x):
    need(x.rank > 1 and b.sizes(x.dims[:2]) and x.sizes[0] * x.sizes[1] < 3000)
    rows, width = x.sizes[:2]
    shared = b.some(0.7, segments=(rows, b.divisor(rows))) if rows else {}
    shared |= b.some(0.1, shard_offset=(Operand(0), Operand(5)))
    segments, dtype = shared.get("segments", 1), b.choose(i1, i1, i8, i32, i64)
    is_real = b.rng.random((rows, width)) < b.choose(0, 0.2, 0.6, 0.6, 0.6, 0.9, 1)
    truth = b.choose(1, np.iinfo(dtype).min) if dtype != i1 else 1
    mask = b.argument(x.dims[:2], dtype, is_real * truth)
    (indices, totals), arrays = draw_plan(b, mask, **shared)

    if b.chance(0.25) and rows * width * width < 20000:
        pairs = shared | {"heads": b.choose(1, 2, 3)}
        size = len(reference.pair_bias(is_real, *arrays, **pairs))
        dim = draw_capacity(b, size, segments)
        add_bias(b, "pair_bias", dim, mask, indices, totals, **pairs)
    if b.chance(0.25):
        indices = shuffled(b, indices, arrays[0], segments)
    if b.chance(0.25):
        add_bias(b, "key_bias", indices.dims[0], mask, indices, **shared)

    for _ in range(b.choose(1, 1, 2)):
        x = vary(b, x)
        packed = x.having([*indices.dims, *x.dims[2:]], bound=max(x.bound, 1))
        fill = b.some(0.4, fill=(0, 1, -1) if x.dtype in NUMBERS else (0, 1))
        if x.dtype in FLOATS and b.chance(0.2):
            fill = {"fill": b.choose(-np.inf, np.nan, -0.0)}
        packed = b.tok("unpad", packed, x, indices, **fill, **shared)
        if b.chance(0.3):
            return packed
        packed = vary(b, packed)
        sizes = [b.size_of(mask, dim) for dim in (0, 1) if x.shape[dim] is None]
        x, implied = x.having(bound=packed.bound), {"batch": rows, "width": width}
        x = b.tok("pad", x, packed, indices, sizes=sizes, implied=implied, **shared)
    return x
