"""Lookups, masks and top-k."""

import math

import numpy as np

from harness import i32

from .builder import FLOATS, WILD, Operand, drawn, need

PAD_IDS = (-1, -1, 0, 3, 99, 2**40)


def draw_vocabulary(b, extent, must_say=False, least=1):
    """The size of a vocabulary with `extent` entries here, and its attributes."""
    if b.chance(0.15):
        size = b.random.randint(least, 3 * extent + least)
        offset = Operand(b.random.randint(0, size + 1))
        return size, {
            "vocab_size": b.choose(size, Operand(size)),
            "shard_offset": offset,
        }
    need(extent >= least)
    if must_say or b.chance(0.3):
        size = b.random.randint(least, extent)
        return size, {"vocab_size": size}
    return extent, {}


def draw_codebooks(b, size, attributes):
    """Returns their dimension, and the limit of their ids. May add offsets."""
    count = b.choose(1, 2, 3, 4, 9)
    if b.chance(0.7):
        offsets = [b.random.randrange(size) for _ in range(count)]
        attributes["codebook_offsets"], size = offsets, size - max(offsets)
    return (count, count), size


def new_table(b, columns, dtype):
    by_rows = [b.split(1)[0], []] if b.chance(0.5) else None
    return b.argument([b.dim(b.size()), columns], dtype, split=by_rows)


def look_up(b, table, tokens):
    size, attributes = draw_vocabulary(b, table.sizes[0])
    attributes |= b.some(0.5, pad_id=PAD_IDS)
    result = table.having([*tokens, table.dims[1]])
    if table.dtype not in FLOATS or b.chance(0.6):
        ids = b.ids(tokens, size, attributes.get("pad_id"))
        return b.tok("embedding", result, table, ids, **attributes)
    codebooks, limit = draw_codebooks(b, size, attributes)
    b.sizes([*result.dims, codebooks])
    ids = b.ids([*tokens, codebooks], limit, attributes.get("pad_id", -1))
    result = result.having(bound=table.bound * codebooks[0])
    return b.tok("codebook_sum", result, table, ids, **attributes)


def like(b, x):
    """A tensor of the type of `x`: an old one, a new argument or a new lookup."""
    old = [y for y in b.visible() if (y.sizes, y.dtype) == (x.sizes, x.dtype)]
    old = [y for y in old if y.name != x.name and not y.tolerance]
    if old and b.chance(0.5):
        return b.cast(b.choose(*old), x.shape)
    if x.rank and b.chance(0.4):
        return look_up(b, new_table(b, x.dims[-1], x.dtype), x.dims[:-1])
    return b.argument(x.dims, x.dtype, tame=x.is_tame and x.bound > 0)


@drawn(2)
def as_a_table(b, x):
    need(x.rank == 2)
    return look_up(b, x, [b.dim() for _ in range(b.choose(0, 1, 2))])


def draw_fill(b, x, default=-np.inf):
    """A tensor that holds the fill beside the elements of `x`, and the attributes."""
    fills = (-3.0, -3.0, -0.0, 0.1, -1e38, 1e300, -np.inf, np.inf, np.nan)
    attributes = b.some(0.4, fill=fills)
    fill = attributes.get("fill", default)
    is_tame = not np.isfinite(fill) or fill in (-3, 0)
    return x.having(bound=max(x.bound, 3) if is_tame else WILD), attributes


@drawn(3, keeps_shape=True)
def mask(b, x):
    need(x.rank and x.dtype in FLOATS)
    (y, attributes), has_bits = draw_fill(b, x), b.chance(0.5)
    size, vocabulary = draw_vocabulary(b, x.sizes[-1], not has_bits, least=0)
    if not has_bits:
        return b.tok("vocab_mask", y, x, **attributes, **vocabulary)
    words = b.dim(b.choose(0, 1, 2, *[math.ceil(size / 32)] * 4))
    dims = [*x.dims[:-1], words]
    bits = b.argument(dims, i32, b.wild_data(b.sizes(dims), i32))
    return b.tok("token_mask", y, x, bits, **attributes, **vocabulary)


@drawn(5)
def topk(b, x):
    need(x.rank and x.dtype in FLOATS)
    for _ in range(b.choose(0, 0, 1, 1, 2)):
        x = mask(b, x)
    size, attributes = draw_vocabulary(b, x.sizes[-1])
    k = b.choose(1, b.random.randint(1, min(size, 64)), b.random.randint(1, size))
    values = x.having([*x.dims[:-1], (k, k)])
    results = [values, values.having(dtype=i32, bound=size)]
    return b.choose(*b.tok("topk", results, x, k=k, **attributes))
