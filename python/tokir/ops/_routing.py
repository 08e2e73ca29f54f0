"""Expert routing."""

from .._function import jit
from .._sizes import static
from .._tracer import lift
from ..numpy import where
from ._builder import (
    FLOATS,
    IDS,
    INTEGERS,
    Array,
    Builder,
    Int,
    check_type,
    match_shape,
    to_dtype,
    to_int,
)

SCORINGS = ("sigmoid", "softmax", "sqrt_softplus")
GROUP_SCORES = ("top2_sum", "max")


def _add_choice(
    b: Builder, top_k: Int, n_group: Int, topk_group: Int, group_score: str
) -> None:
    b.integer("top_k", top_k)
    b.integer("n_group", n_group)
    b.integer("topk_group", topk_group)
    b.choice("group_score", group_score, GROUP_SCORES)


def _add_weighting(
    b: Builder, scoring: str, renormalize: bool, scale: float, score_type: object
) -> None:
    b.choice("scoring", scoring, SCORINGS)
    b.flag("renormalize", renormalize)
    b.number("scale", scale)
    if score_type is not None:
        b.attribute("score_type", to_dtype("score_type", score_type, FLOATS))


@jit
def grouped_topk(
    logits: Array,
    bias: Array = None,
    *,
    top_k: Int,
    n_group: Int = 1,
    topk_group: Int = 1,
    scoring: str = "sigmoid",
    group_score: str = "top2_sum",
    renormalize: bool = True,
    scale: float = 1.0,
    score_type: object = None,
    dtype: object = "f32",
    mask: Array = None,
) -> Array:
    """`([..., E], [E]) -> (weights [..., top_k], ids [..., top_k])`, best first.

    A token whose `mask` is 0 gets weights of 0 and ids of -1.
    """
    b = Builder("grouped_topk", logits=logits, bias=bias)
    logits = b.tensor("logits", FLOATS, min_rank=1)
    logits.shape[-1].specialize()
    if bias is not None:
        b.tensor("bias", (logits.dtype, "f32"), shape=logits.shape[-1:])
    shape = [*logits.shape[:-1], static(to_int("top_k", top_k, minimum=1))]
    _add_choice(b, top_k, n_group, topk_group, group_score)
    _add_weighting(b, scoring, renormalize, scale, score_type)
    weight_type = to_dtype("dtype", dtype, (logits.dtype, "f32"))
    weights, ids = b.build((weight_type, shape), ("i32", shape))
    if mask is None:
        return weights, ids
    mask = lift(logits.graph, "mask", mask)
    check_type("mask", mask.dtype, [t for t in INTEGERS if not t.startswith("u")])
    match_shape("mask", mask, logits.shape[:-1])
    return where(mask[..., None], weights, 0), where(mask[..., None], ids, -1)


@jit
def route_weights(
    logits: Array,
    ids: Array,
    *,
    scoring: str = "sigmoid",
    renormalize: bool = True,
    scale: float = 1.0,
    score_type: object = None,
    dtype: object = "f32",
) -> Array:
    """`([..., E], [..., K]) -> [..., K]`: the weights of experts already chosen."""
    b = Builder("route_weights", logits=logits, ids=ids)
    logits = b.logits()
    ids = b.tensor("ids", IDS, shape=[*logits.shape[:-1], None])
    ids.shape[-1].specialize()
    _add_weighting(b, scoring, renormalize, scale, score_type)
    return b.build((to_dtype("dtype", dtype, (logits.dtype, "f32")), ids.shape))


@jit
def grouped_topk_grad(
    grad_weights: Array,
    logits: Array,
    ids: Array,
    *,
    top_k: Int | None = None,
    n_group: Int = 1,
    topk_group: Int = 1,
    scoring: str = "sigmoid",
    group_score: str = "top2_sum",
    renormalize: bool = True,
    scale: float = 1.0,
    score_type: object = None,
) -> Array:
    """The gradient of the logits of `grouped_topk`, given the ids that it chose.

    It takes the router's options, of which the grouping changes nothing.
    """
    b = Builder("grouped_topk_grad", grad_weights=grad_weights, logits=logits, ids=ids)
    grad_weights = b.tensor("grad_weights", FLOATS, min_rank=1)
    logits = b.tensor("logits", FLOATS, min_rank=1)
    logits.shape[-1].specialize()
    chosen = None if top_k is None else static(to_int("top_k", top_k, minimum=1))
    ids = b.tensor("ids", IDS, shape=[*logits.shape[:-1], chosen])
    match_shape("grad_weights", grad_weights, ids.shape)
    _add_choice(b, ids.shape[-1], n_group, topk_group, group_score)
    _add_weighting(b, scoring, renormalize, scale, score_type)
    return b.build((logits.dtype, logits.shape))
