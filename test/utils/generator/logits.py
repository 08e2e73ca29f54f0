"""Masks, top-k and cross entropy."""

import math

import numpy as np

from harness import f32, i32

from .builder import FLOATS, WILD, drawn, inexact, need
from .chains import maybe_scale
from .embedding import PAD_IDS, draw_vocabulary, reals_like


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
    return b.choose(*choose_best(b, x))


def choose_best(b, x, is_inexact=False):
    size, attributes = draw_vocabulary(b, x.sizes[-1])
    k = b.choose(
        1, b.random.randint(1, min(size, 64)), b.random.randint(1, min(size, 6000))
    )
    values = x.having([*x.dims[:-1], (k, k)])
    results = [
        inexact(values) if is_inexact else values,
        values.having(dtype=i32, bound=size),
    ]
    return b.tok("topk", results, x, k=k, **attributes)


@drawn(4)
def loss(b, x):
    need(x.rank)
    score(b, *reals_like(b, x, b.choose(1, 5, 100)))
    return x


def score(b, x, largest, is_inexact=False):
    """The loss, and mostly its gradient. No finite logit exceeds `largest`."""
    error = 1e-6 * largest
    size, attributes = draw_vocabulary(b, x.sizes[-1])
    attributes |= b.some(0.4, ignore_index=PAD_IDS, label_smoothing=(0.0, 0.25, 1.0))
    tokens = x.dims[:-1]
    targets = b.ids(tokens, size, attributes.get("ignore_index", -100))
    result = inexact(x.having(tokens, dtype=f32))
    result = result.having(tolerance=result.tolerance + error * is_inexact)
    losses, whole = b.tok("cross_entropy", [result] * 2, x, targets, **attributes)
    maybe_scale(b, losses)
    if b.chance(0.6):
        # Finite, since a probability that underflows only in f32 would meet infinity.
        dtype = b.choose(f32, x.dtype)
        factors = np.array(b.rng.integers(-3, 4, b.sizes(tokens))).astype(dtype)
        grad = b.argument(tokens, dtype, factors)
        # The log-sum-exp is rounded at the size of the logits.
        gradient = inexact(x, 3)
        gradient = gradient.having(tolerance=gradient.tolerance + error)
        operands = grad, x, targets, whole
        b.tok("cross_entropy_grad", gradient, *operands, **attributes)
