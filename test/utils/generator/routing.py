"""The router and its gradient."""

import math

import numpy as np

import reference
from harness import bf16, f16, f32, i32

from .builder import FLOATS, INTEGERS, Unfit, drawn, inexact, need
from .chains import maybe_scale
from .elementwise import clamp

_EXPERTS = (1, 2, 4, 6, 8, 8, 12, 16, 16, 30, 32, 33, 64, 72, 128, 160, 256, 384, 1056)


def draw_router(b, experts):
    attributes = b.some(
        0.5,
        scoring=("sigmoid", "softmax", "sqrt_softplus"),
        group_score=("top2_sum", "max"),
        renormalize=(False, False, True),
        scale=(2.5, 16.0, -1.0, 0.0),
        score_type=(f32, f32, f16, bf16),
    )
    remaining = experts
    if b.chance(0.6):
        groups = b.choose(0, 5, *[b.divisor(experts)] * 8)
        kept = b.choose(0, groups + 1, *[b.random.randint(1, max(groups, 1))] * 6)
        attributes |= {"n_group": groups, "topk_group": kept}
        if 0 < kept < groups and experts % groups == 0:
            remaining = experts // groups * kept
    attributes["top_k"] = b.random.randint(1, min(remaining, b.choose(2, 8, 8, 70)))
    return attributes


def route(b, logits, *bias, **attributes):
    need(math.prod(logits.sizes[:-1]) < 100)
    k, dtype = attributes["top_k"], b.choose(f32, logits.dtype)
    weights = logits.having([*logits.dims[:-1], (k, k)], dtype=dtype)
    results = [inexact(weights), weights.having(dtype=i32, bound=logits.sizes[-1])]
    implied = {"weight_type": dtype}
    weights, ids = b.tok(
        "grouped_topk", results, logits, *bias, implied=implied, **attributes
    )
    maybe_scale(b, weights)
    return ids


@drawn()
def route_integers(b, x):
    """The order of a few small integers is beyond doubt, unless scores are added."""
    need(x.rank and x.dtype in FLOATS and x.shape[-1] and x.sizes[-1] < 2100)
    attributes = draw_router(b, x.sizes[-1]) | {"group_score": "max"}
    attributes.pop("score_type", None)
    return route(b, clamp(b, x), **attributes)


@drawn(3)
def route_anything(b, x):
    tokens, experts, dtype = x.dims[:-1], b.choose(*_EXPERTS), b.choose(*FLOATS)
    need(math.prod(b.sizes(tokens)) < 40)
    attributes, dims = draw_router(b, experts), [*tokens, (experts, experts)]
    router, bias, biases = reference.Router(**attributes), None, []
    if b.chance(0.6):
        bias = b.wild_data(experts, b.choose(f32, dtype))
        biases = [b.argument([b.dim(experts)], bias.dtype.type, bias)]

    def draw_token():
        for _ in range(8):
            logits = b.wild_data(experts, dtype, spread=b.choose(None, 3))
            with np.errstate(all="ignore"):
                if router.is_decided(logits, bias):
                    return logits
        raise Unfit

    array = np.zeros(b.sizes(dims), dtype)
    for token in np.ndindex(array.shape[:-1]):
        array[token] = draw_token()
    return route(b, b.argument(dims, dtype, array), *biases, **attributes)


@drawn(2)
def router_gradient(b, x):
    tokens, experts, dtype = x.dims[:-1], b.choose(*_EXPERTS[:-1]), b.choose(*FLOATS)
    need(math.prod(b.sizes(tokens)) < 40)
    attributes, dims = draw_router(b, experts), [*tokens, (experts, experts)]
    k, sizes = attributes["top_k"], b.sizes(dims)
    picks = np.argsort(b.rng.random(sizes))[..., :k]
    gaps = b.choose(-1, *[-2, experts] * b.has_bad_data)
    picks[b.rng.random(picks.shape) < b.choose(0, 0.2)] = gaps
    chosen = [*tokens, (k, k)]
    grad = b.argument(chosen, b.choose(f32, dtype), b.rng.standard_normal(picks.shape))
    logits = b.argument(dims, dtype, b.rng.standard_normal(sizes))
    ids = b.argument(chosen, b.choose(*INTEGERS), picks)
    # A score beside a tie may be rounded either way.
    is_rounded = attributes.get("score_type", f32) != f32
    result = inexact(logits, abs(attributes.get("scale", 1)))
    result = result.having(
        tolerance=result.tolerance * (1 + is_rounded * (dtype == f32) * 500)
    )
    b.tok("grouped_topk_grad", result, grad, logits, ids, **attributes)
    if not is_rounded:
        names = "scoring", "renormalize", "scale", "score_type"
        weighting = {name: attributes[name] for name in names if name in attributes}
        weights, implied = inexact(grad), {"weight_type": grad.dtype}
        b.tok("route_weights", weights, logits, ids, implied=implied, **weighting)
    return x
