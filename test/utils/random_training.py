"""The training ops of a random program. Importing this adds them to `draw`.

An op whose result is inexact returns its operand, so that nothing builds on it.
"""

import math
from functools import partial

import ml_dtypes
import numpy as np

import reference
from harness import f32, i64
from random_builder import FLOATS, INTEGERS, need
from random_ops import drawn


def inexact(tensor, size):
    """`tensor`, whose elements are at most `size` and may be a little off."""
    error = 1e-5 + 2 * float(ml_dtypes.finfo(tensor.dtype).eps)
    return tensor.having(bound=1, tolerance=error * size)


def draw_ids(b, dims, limit, skipped=None):
    numbers = b.rng.integers(limit, size=[size for size, _ in dims])
    if skipped is not None:
        numbers = np.where(b.rng.random(numbers.shape) < 0.3, skipped, numbers)
    return b.argument(dims, b.choose(*INTEGERS), numbers)


def draw_vocabulary(b, rows):
    """How many of `rows` are real, and the attributes that say so."""
    attributes = {"pad_id": b.choose(-1, 0, 99)} if b.chance(0.4) else {}
    if b.chance(0.3):
        rows = attributes["vocab_size"] = b.random.randint(1, rows)
    return rows, attributes


def draw_gradient(b, grad, rows):
    """As `draw_vocabulary`, and what a table's gradient will be like."""
    need(grad.rank and grad.dtype in FLOATS)
    real, attributes = draw_vocabulary(b, rows)
    if b.chance(0.3):
        attributes["padding_idx"] = b.random.randrange(-real, real)
    bound = grad.bound * max(math.prod(grad.sizes[:-1]), 1)
    sums = grad.having(dtype=b.choose(grad.dtype, f32), bound=bound)
    if b.chance(0.4):
        attributes["scale_grad_by_freq"] = "true"
        sums = inexact(sums, 2 * grad.bound)
    return real, attributes, sums


@drawn(4)
def table_gradient(b, x):
    rows = b.dim(b.random.randint(1, 13))
    real, attributes, sums = draw_gradient(b, x, rows[0])
    name, dims = "embedding_grad", x.dims[:-1]
    if b.chance(0.3):
        name, count = "codebook_sum_grad", b.random.randint(1, 3)
        offsets = [b.random.randrange(real) for _ in range(count)]
        attributes["codebook_offsets"], real = offsets, real - max(offsets)
        dims, sums = [*dims, (count, count)], sums.having(bound=sums.bound * count)
    ids = draw_ids(b, dims, real, attributes.get("pad_id"))
    function = partial(getattr(reference, name), rows=rows[0], dtype=sums.dtype)
    sums, indices = sums.having([rows, x.dims[-1]]), []
    if rows[1] is None:
        indices = [b.index(rows[0])]
    sums = b.tok(name, sums, function, x, ids, indices=indices, **attributes)
    return x if sums.tolerance else sums


@drawn()
def sparse_gradient(b, x):
    real, attributes, sums = draw_gradient(b, x, 9)
    attributes["vocab_size"] = real
    ids = draw_ids(b, x.dims[:-1], real, attributes.get("pad_id"))
    function = partial(reference.embedding_sparse_grad, dtype=sums.dtype)
    if b.chance(0.5):
        length, function = (real, real), partial(function, capacity=real)
    else:
        rows, _ = function(np.zeros(x.sizes), b.inputs[ids.name], **attributes)
        length = len(rows), None
    results = [
        x.having([length], dtype=i64, bound=9),
        sums.having([length, x.dims[-1]]),
    ]
    _, sums = b.tok("embedding_sparse_grad", results, function, x, ids, **attributes)
    return x if sums.tolerance else sums


@drawn(3)
def renorm(b, x):
    need(x.rank == 2 and x.sizes[0] and x.dtype in FLOATS)
    real, attributes = draw_vocabulary(b, x.sizes[0])
    dims = [b.dim() for _ in range(b.choose(0, 1, 2))]
    ids = draw_ids(b, dims, real, attributes.get("pad_id"))
    order, text = b.choose((1, "1.0"), (2, "2.0"), (np.inf, "0x7FF0000000000000 : f64"))

    def function(*operands, norm_type, **others):
        return reference.embedding_renorm(*operands, norm_type=order, **others)

    # No norm of integers ties with this limit.
    attributes |= {"max_norm": 2.5, "norm_type": text}
    b.tok("embedding_renorm", inexact(x, 2.5), function, x, ids, **attributes)
    return x


@drawn(3)
def loss(b, x):
    need(x.rank and x.sizes[-1] and x.dtype in FLOATS and x.bound < 1000)
    real, attributes = draw_vocabulary(b, x.sizes[-1])
    attributes["ignore_index"] = attributes.pop("pad_id", -100)
    attributes["label_smoothing"] = b.choose(0.0, 0.0, 0.25)
    tokens = x.dims[:-1]
    targets = draw_ids(b, tokens, real, attributes["ignore_index"])
    results = [inexact(x.having(tokens, dtype=f32), x.bound + 3)] * 2
    name = "cross_entropy"
    _, whole = b.tok(name, results, reference.cross_entropy, x, targets, **attributes)
    operands = b.argument(tokens, f32), x, targets, whole
    gradient = inexact(x, 3)
    gradient = gradient.having(tolerance=gradient.tolerance + 3 * whole.tolerance)
    b.tok(
        f"{name}_grad", gradient, reference.cross_entropy_grad, *operands, **attributes
    )
    return x


@drawn()
def router_gradient(b, x):
    need(x.rank and x.shape[-1] and x.dtype in FLOATS)
    top_k = b.random.randint(1, x.sizes[-1])
    dims = [*x.dims[:-1], (top_k, top_k)]
    picks = np.argsort(b.rng.random(x.sizes))[..., :top_k]
    logits = b.argument(x.dims, x.dtype, b.rng.integers(-3, 4, x.sizes))
    operands = b.argument(dims, f32, picks % 3), logits, b.argument(dims, i64, picks)
    function = reference.grouped_topk_grad
    b.tok("grouped_topk_grad", inexact(x, 2), function, *operands, top_k=top_k)
    return x
