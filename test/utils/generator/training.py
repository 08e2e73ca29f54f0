"""The gradients of a table, max-norm and cross entropy."""

import math

import numpy as np

import reference
from harness import f32, i64

from .builder import FLOATS, WILD, drawn, inexact, need
from .vocabulary import PAD_IDS, draw_codebooks, draw_vocabulary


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


@drawn(4)
def loss(b, x):
    need(x.rank)
    logits, largest = reals_like(b, x, b.choose(1, 5, 100))
    size, attributes = draw_vocabulary(b, x.sizes[-1])
    attributes |= b.some(0.4, ignore_index=PAD_IDS, label_smoothing=(0.0, 0.25, 1.0))
    tokens = x.dims[:-1]
    targets = b.ids(tokens, size, attributes.get("ignore_index", -100))
    results = [inexact(x.having(tokens, dtype=f32))] * 2
    _, whole = b.tok("cross_entropy", results, logits, targets, **attributes)
    if b.chance(0.8):
        # Finite, since a probability that underflows only in f32 would meet infinity.
        dtype = b.choose(f32, x.dtype)
        factors = np.array(b.rng.integers(-3, 4, b.sizes(tokens))).astype(dtype)
        grad = b.argument(tokens, dtype, factors)
        # The log-sum-exp is rounded at the size of the logits.
        gradient = inexact(x, 3)
        gradient = gradient.having(tolerance=gradient.tolerance + 1e-6 * largest)
        operands = grad, logits, targets, whole
        b.tok("cross_entropy_grad", gradient, *operands, **attributes)
    return x
