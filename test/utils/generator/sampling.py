"""Penalties, biases, sampling and log-probabilities."""

import numpy as np

import reference
from harness import f32, i64
from program import names, types

from .builder import FLOATS, INTEGERS, WILD, drawn, inexact, need
from .embedding import draw_vocabulary, reals_like


def draw_parameters(b, x, **options):
    """Some of the `options`, each with one value or one for each row."""
    named = {}
    for name, values in options.items():
        if b.chance(0.6):
            dims = b.choose([], x.dims[:-1])
            dtype = b.choose(*INTEGERS) if name == "top_k" else f32
            named[name] = b.argument(dims, dtype, b.rng.choice(values, b.sizes(dims)))
    return named


def draw_list(b, x, size):
    return b.ids([*x.dims[:-1], b.dim()], size, -1)


@drawn(3, keeps_shape=True)
def penalize(b, x):
    need(x.rank and x.dtype in FLOATS)
    size, attributes = draw_vocabulary(b, x.sizes[-1])
    named = draw_parameters(
        b, x, repetition=[1, 2, 0.5], frequency=[0, 1, -0.25], presence=[0, 2]
    )
    lists = draw_list(b, x, size), draw_list(b, x, size)
    return b.tok("penalize", x.having(bound=WILD), x, *lists, named=named, **attributes)


@drawn(2, keeps_shape=True)
def logit_bias(b, x):
    need(x.rank and x.dtype in FLOATS)
    size, attributes = draw_vocabulary(b, x.sizes[-1])
    dims = [*x.dims[:-1], b.dim(b.random.randint(0, min(size, 40)))]
    b.sizes([*x.dims[:-1], (size, size)])
    chosen = b.rng.random((*x.sizes[:-1], size)).argsort(-1)[..., : dims[-1][0]]
    chosen = np.where(b.rng.random(chosen.shape) < 0.2, -1, chosen)
    ids = b.ids(dims, size, -1) if b.has_bad_data else b.argument(dims, i64, chosen)
    values = b.argument(dims, b.choose(*FLOATS), tame=True)
    y = x.having(bound=min(x.bound + 3, WILD))
    return b.tok("logit_bias", y, x, ids, values, **attributes)


@drawn(5)
def sample(b, x):
    need(x.rank and x.sizes[-1] and x.dtype in FLOATS)
    attributes = b.some(
        0.4,
        vocab_size=range(1, x.sizes[-1] + 1),
        max_top_k=(5, 64),
        top_p_of=("kept", "top_k", "all"),
    )
    if not (b.has_bad_data and x.is_tame):
        array = b.rng.standard_normal(x.sizes) * b.choose(1, 4)
        array = np.round(array) if b.chance(0.5) else array
        array[..., 1:][b.rng.random(x.sizes)[..., 1:] < b.choose(0, 0.9)] = -np.inf
        x = b.argument(x.dims, x.dtype, array)
    bad = [-1, np.nan] * b.has_bad_data
    named = draw_parameters(
        b,
        x,
        temperature=[0, 0.5, 1, 1, 3, *bad],
        top_k=[-1, 0, 1, 2, 5, 10**6, *[70] * b.has_bad_data],
        top_p=[0, 0.1003, 0.6007, 0.9011, 1, *bad],
        min_p=[0, 0, 0.03, 0.4, 1, *bad],
    )
    seed_dims, rows = b.choose([], x.dims[:-1]), x.dims[:-1]
    seeds = b.argument(seed_dims, i64, b.wild_data(b.sizes(seed_dims), i64))
    positions = b.argument(
        rows, b.choose(*INTEGERS), b.rng.integers(-1, 9, x.sizes[:-1])
    )
    result = x.having(rows, dtype=np.int32, bound=x.sizes[-1])
    return b.tok("sample", result, x, seeds, positions, named=named, **attributes)


@drawn(4)
def log_probs(b, x):
    need(x.rank and x.sizes[-1])
    y, _ = reals_like(b, x, b.choose(1, 5, 100))
    attributes = b.some(0.3, vocab_size=range(1, y.sizes[-1] + 1))
    ids = draw_list(b, y, attributes.get("vocab_size", y.sizes[-1]))
    picked, row = (
        inexact(y.having(dims, dtype=f32)) for dims in (ids.dims, y.dims[:-1])
    )
    if b.chance(0.4):
        b.tok("log_probs", [picked, row, row], y, ids, **attributes)
        return x

    size = "".join(f"{{vocab_size = {n}}}" for n in attributes.values())
    text = f"tok.log_probs {names([y, ids])} {size} : ({types([y, ids])})"
    results = [picked, row, row, row]

    def forward(*arrays):
        answers = reference.log_probs(*arrays, **attributes)
        return [*answers, answers[-1]]

    saved = b.op(results, f"{text} -> ({types(results)})", forward, y, ids)[1:]
    # The reference has no remainder.
    b.blocks[-1].tensors.pop()
    grads = [
        b.argument(z.dims, f32, b.rng.integers(-1, 2, z.sizes)) for z in results[:3]
    ]
    operands = [*grads, y, ids, *saved]
    text = (
        f"tok.log_probs_grad {names(operands)} {size} : ({types(operands)}) -> {y.type}"
    )

    def backward(*arrays):
        return reference.log_probs_grad(*arrays, **attributes)

    b.op(inexact(y, 3 + ids.sizes[-1] ** 0.5), text, backward, *grads, y, ids)
    return x
