"""Lookups, their gradients and max-norm."""

import math

import numpy as np

import reference
from harness import f32, i64

from .builder import FLOATS, WILD, Operand, drawn, inexact, need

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
    """Returns their dimension, and the limit of their ids. May add attributes."""
    count = b.choose(1, 2, 3, 4, 9)
    if b.chance(0.7):
        offsets = [b.random.randrange(size) for _ in range(count)]
        attributes["codebook_offsets"], size = offsets, size - max(offsets)
    if b.chance(0.3):
        sizes = [b.random.randint(1, size) for _ in range(count)]
        attributes["codebook_sizes"], size = sizes, min(sizes)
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


def draw_sums(b, grad, size, attributes):
    """What a table's gradient will be like. May add attributes."""
    attributes |= b.some(
        0.4,
        pad_id=PAD_IDS,
        padding_idx=(b.random.randrange(-size, size),),
        scale_grad_by_freq=(True, True, False),
    )
    bound = grad.bound * max(math.prod(grad.sizes[:-1]), 1)
    sums = grad.having(dtype=b.choose(grad.dtype, f32), bound=bound)
    if not attributes.get("scale_grad_by_freq"):
        return sums
    need(grad.bound < 1000)
    return inexact(sums, 2 * grad.bound)


@drawn(4)
def table_gradient(b, x):
    need(x.rank and x.dtype in FLOATS)
    rows = b.dim(b.size())
    size, attributes = draw_vocabulary(b, rows[0])
    sums = draw_sums(b, x, size, attributes).having([rows, x.dims[-1]])
    name, dims, pad_id = "embedding_grad", x.dims[:-1], attributes.get("pad_id")
    if b.chance(0.3):
        codebooks, size = draw_codebooks(b, size, attributes)
        name, dims = "codebook_sum_grad", [*dims, codebooks]
        pad_id = attributes.get("pad_id", -1)
        if not sums.tolerance:
            sums = sums.having(bound=sums.bound * codebooks[0])
    ids = b.ids(dims, size, pad_id)
    sizes = [b.index(rows[0])] if rows[1] is None else []
    implied = {"rows": rows[0], "dtype": sums.dtype}
    sums = b.tok(name, sums, x, ids, sizes=sizes, implied=implied, **attributes)
    return x if sums.tolerance else sums


@drawn(2)
def sparse_gradient(b, x):
    need(x.rank and x.dtype in FLOATS)
    size = b.choose(1, 9, 9, 300, 2**31 - 1, 2**40)
    attributes = {"vocab_size": size}
    sums = draw_sums(b, x, size, attributes)
    ids = b.ids(x.dims[:-1], min(size, 2**31 - 1), attributes.get("pad_id"))
    operands = np.zeros(x.sizes), b.inputs[ids.name]
    count = len(reference.embedding_sparse_grad(*operands, **attributes)[0])
    capacity = max(count + b.choose(0, 3, *[-1] * b.has_bad_data), 0)
    length = b.choose((count, None), (capacity, capacity))
    rows = x.having([length], dtype=i64, bound=WILD)
    results = [rows, sums.having([length, x.dims[-1]])]
    implied = {"capacity": length[1], "dtype": sums.dtype}
    name = "embedding_sparse_grad"
    _, sums = b.tok(name, results, x, ids, implied=implied, **attributes)
    return x if sums.tolerance else sums


def reals_like(b, x, spread):
    """`x` if it is tame, or else and at times an argument with all but huge values."""
    need(x.dtype in FLOATS)
    if x.bound <= 1000 and b.chance(0.6):
        return x, x.bound
    array = b.wild_data(x.sizes, x.dtype, spread)
    return b.argument(x.dims, x.dtype, array), 4 * spread


@drawn(3)
def renorm(b, x):
    need(x.rank == 2)
    table, _ = reals_like(b, x, 2)
    size, attributes = draw_vocabulary(b, x.sizes[0])
    orders = (1.0, 2.0, 3.0, 0.5, 0.0, -1.0, np.inf, -np.inf)
    attributes |= b.some(0.6, pad_id=PAD_IDS, norm_type=orders)
    dims = [b.dim() for _ in range(b.choose(0, 1, 2))]
    ids = b.ids(dims, size, attributes.get("pad_id"))
    limit = b.choose(0.0, 0.5, 2.5, 2.5, 40.0)
    b.tok("embedding_renorm", inexact(table), table, ids, max_norm=limit, **attributes)
    return x
