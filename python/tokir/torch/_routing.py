"""The choice of each token's experts from its logits, and their weights."""

import functools
import inspect
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._function import jit
from .._program import Program
from ..ops._routing import GROUP_SCORES, SCORINGS
from ._checks import (
    FLOATS,
    IDS,
    check_choice,
    check_int,
    check_mask,
    check_number,
    check_shape,
    check_tensor,
)
from ._shortcut import is_unobserved, make_example


@jit
def _route_to_long_ids(logits: Any, bias: Any, **options: Any) -> Any:
    weights, ids = ops.grouped_topk(logits, bias, **options)
    return weights, ids.astype("i64")


@torch.library.custom_op("tokir::grouped_topk", mutates_args=())
def _route(
    logits: Tensor,
    bias: Tensor | None,
    top_k: int,
    n_group: int,
    topk_group: int,
    group_score: str,
    scoring: str,
    renormalize: bool,
    scale: float,
    score_type: torch.dtype | None = None,
    mask: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    return _route_to_long_ids(  # type: ignore[no-any-return]
        logits,
        bias,
        top_k=top_k,
        n_group=n_group,
        topk_group=topk_group,
        group_score=group_score,
        scoring=scoring,
        renormalize=renormalize,
        scale=scale,
        score_type=score_type,
        mask=mask,
    )


@_route.register_fake
def _(logits: Tensor, bias: object, top_k: int, *options: object) -> tuple[Tensor, ...]:
    shape = *logits.shape[:-1], top_k
    return tuple(logits.new_empty(shape, dtype=t) for t in (torch.float32, torch.int64))


@torch.library.custom_op("tokir::grouped_topk_grad", mutates_args=())
def _route_grad(
    grad: Tensor,
    logits: Tensor,
    ids: Tensor,
    scoring: str,
    renormalize: bool,
    scale: float,
    score_type: torch.dtype | None = None,
) -> Tensor:
    return ops.grouped_topk_grad(
        grad,
        logits,
        ids,
        scoring=scoring,
        renormalize=renormalize,
        scale=scale,
        score_type=score_type,
    )


@_route_grad.register_fake
def _(grad: Tensor, logits: Tensor, *others: object) -> Tensor:
    return logits.new_empty(logits.shape)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    logits, *_, scoring, renormalize, scale, score_type, _mask = inputs
    ctx.save_for_backward(logits, output[1])
    ctx.weighting = scoring, renormalize, scale, score_type


def _differentiate(ctx: Any, grad: Tensor, *_: object) -> tuple[Tensor | None, ...]:
    """For both ops. Only the logits, which come first, have a gradient."""
    others = [None] * (len(ctx.needs_input_grad) - 1)
    return _route_grad(grad, *ctx.saved_tensors, *ctx.weighting), *others


_route.register_autograd(_differentiate, setup_context=_save)


@torch.library.custom_op("tokir::route_weights", mutates_args=())
def _weigh(
    logits: Tensor,
    ids: Tensor,
    scoring: str,
    renormalize: bool,
    scale: float,
    score_type: torch.dtype | None,
) -> Tensor:
    return ops.route_weights(
        logits,
        ids,
        scoring=scoring,
        renormalize=renormalize,
        scale=scale,
        score_type=score_type,
    )


@_weigh.register_fake
def _(logits: Tensor, ids: Tensor, *options: object) -> Tensor:
    return logits.new_empty(ids.shape, dtype=torch.float32)


def _save_given(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:2])
    ctx.weighting = inputs[2:]


_weigh.register_autograd(_differentiate, setup_context=_save_given)


def _check_weighting(
    scoring: str, scale: float, score_type: torch.dtype | None
) -> None:
    check_choice("scoring", scoring, SCORINGS)
    check_number("scale", scale)
    if score_type is not None and score_type not in FLOATS:
        raise TypeError(f"score_type: expected one of {FLOATS}, got {score_type!r}")


def check_options(
    top_k: int,
    n_group: int,
    topk_group: int,
    scoring: str,
    group_score: str,
    scale: float,
    score_type: torch.dtype | None,
) -> None:
    check_int("top_k", top_k, minimum=1)
    check_int("n_group", n_group)
    check_int("topk_group", topk_group)
    check_choice("group_score", group_score, GROUP_SCORES)
    _check_weighting(scoring, scale, score_type)


@functools.lru_cache(maxsize=None, typed=True)
def _compile_route(
    experts: int,
    rank: int,
    dtype: torch.dtype,
    device: Any,
    bias_type: torch.dtype | None,
    renormalize: bool,
    *options: Any,
) -> Program:
    """`options` are those of `check_options`."""
    check_options(*options)
    names = inspect.signature(check_options).parameters
    named = dict(zip(names, options, strict=True), renormalize=renormalize)
    logits = make_example((*[1] * (rank - 1), experts), dtype, device)
    bias = bias_type and make_example((experts,), bias_type, device)
    return _route_to_long_ids.compile(logits, bias, **named)


def grouped_topk(
    logits: Tensor,
    bias: Tensor | None = None,
    *,
    top_k: int,
    n_group: int = 1,
    topk_group: int = 1,
    scoring: str = "sigmoid",
    group_score: str = "top2_sum",
    renormalize: bool = True,
    scale: float = 1.0,
    score_type: torch.dtype | None = None,
    mask: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns the f32 weights and the i64 ids of each token's experts, best first.

    A `score_type` of 16 bits rounds the scores, as a router that works in it does.
    A token whose `mask` is 0 gets weights of 0 and ids of -1.
    """
    options = top_k, n_group, topk_group, scoring, group_score, scale, score_type
    if mask is None and is_unobserved(logits, bias) and (rank := logits.ndim):
        kind = logits.shape[-1], rank, logits.dtype, logits.device
        arrays = (logits,) if bias is None else (logits, bias)
        try:
            bias_type = None if bias is None else bias.dtype
            route = _compile_route(*kind, bias_type, renormalize, *options)
            return route(*arrays)  # type: ignore[no-any-return]
        except (TypeError, ValueError):
            pass
    check_tensor("logits", logits, FLOATS, min_rank=1)
    if bias is not None:
        check_tensor("bias", bias, (logits.dtype, torch.float32), beside=logits)
        check_shape("bias", bias, logits.shape[-1:])
    if mask is not None:
        check_mask("mask", mask, beside=logits)
        check_shape("mask", mask, logits.shape[:-1])
        mask = mask.bool()
    check_options(*options)
    grouping = top_k, n_group, topk_group, group_score
    weighting = scoring, bool(renormalize), scale, score_type
    return _route(logits, bias, *grouping, *weighting, mask)  # type: ignore[no-any-return]


def route_weights(
    logits: Tensor,
    ids: Tensor,
    *,
    scoring: str = "sigmoid",
    renormalize: bool = True,
    scale: float = 1.0,
    score_type: torch.dtype | None = None,
) -> Tensor:
    """The f32 weights that `grouped_topk` would give, had it chosen these `ids`."""
    check_tensor("logits", logits, FLOATS, min_rank=1)
    check_tensor("ids", ids, IDS, min_rank=1, beside=logits)
    check_shape("ids", ids, (*logits.shape[:-1], ids.shape[-1]))
    _check_weighting(scoring, scale, score_type)
    return _weigh(logits, ids, scoring, bool(renormalize), scale, score_type)
