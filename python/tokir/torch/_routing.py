"""Routing of tokens to experts."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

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

# The attribute of a router that holds the ids to replay.
REPLAYED_IDS = "_tokir_replayed_ids"
_WEIGHTING = ("scoring", "renormalize", "scale", "score_type")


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
    ctx.save_for_backward(inputs[0], output[1])
    ctx.weighting = inputs[6:10]


def _differentiate(ctx: Any, grad: Tensor, _: object) -> tuple[Tensor | None, ...]:
    return _route_grad(grad, *ctx.saved_tensors, *ctx.weighting), *[None] * 10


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


_weigh.register_autograd(
    lambda ctx, grad: _differentiate(ctx, grad, None)[:6], setup_context=_save_given
)


def _check_weighting(
    scoring: str, scale: float, score_type: torch.dtype | None
) -> None:
    check_choice("scoring", scoring, SCORINGS)
    check_number("scale", scale)
    if score_type is not None and score_type not in FLOATS:
        raise TypeError(f"score_type: expected one of {FLOATS}, got {score_type!r}")


def _check_options(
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
    """`options` are those of `_check_options`."""
    _check_options(*options)
    names = inspect.signature(_check_options).parameters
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
    _check_options(*options)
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


def route_or_replay(
    router: nn.Module, logits: Tensor, mask: Tensor | None = None, **options: Any
) -> tuple[Tensor, Tensor]:
    """`grouped_topk`, unless `replay_routing` has given the `router` its ids."""
    ids = getattr(router, REPLAYED_IDS, None)
    if ids is None:
        return grouped_topk(logits, mask=mask, **options)
    check_shape("routing", ids, (len(logits), options["top_k"]))
    ids = ids.to(logits.device, torch.int64)
    if mask is not None:
        ids = ids.where(mask.bool()[:, None], -1)
    weighting = {name: options[name] for name in _WEIGHTING if name in options}
    return route_weights(logits, ids, **weighting), ids


def apply_gate_in_f32(
    tokens: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor:
    with torch.autocast("cuda" if tokens.is_cuda else "cpu", enabled=False):
        bias = None if bias is None else bias.float()
        return nn.functional.linear(tokens.float(), weight.float(), bias)


class GroupedTopKRouter(nn.Module):
    """A linear gate in f32, and then `grouped_topk`.

    It has the state and the results of DeepSeek-V3's router in `transformers` 5.
    """

    # For a router that release 0.1 pickled.
    score_type: torch.dtype | None = None

    def __init__(
        self,
        hidden_size: int,
        num_experts: int,
        top_k: int,
        *,
        n_group: int = 1,
        topk_group: int = 1,
        scoring: str = "sigmoid",
        group_score: str = "top2_sum",
        renormalize: bool = True,
        scale: float = 1.0,
        score_type: torch.dtype | None = None,
        correction_bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        check_int("hidden_size", hidden_size, minimum=1)
        check_int("num_experts", num_experts, minimum=1)
        _check_options(
            top_k, n_group, topk_group, scoring, group_score, scale, score_type
        )
        if top_k > num_experts:
            raise ValueError(f"top_k: there are only {num_experts} experts")
        self.hidden_size, self.num_experts, self.top_k = hidden_size, num_experts, top_k
        self.n_group, self.topk_group = n_group, topk_group
        self.scoring, self.group_score = scoring, group_score
        self.renormalize, self.scale = renormalize, scale
        self.score_type = score_type
        weight = torch.empty(num_experts, hidden_size, device=device, dtype=dtype)
        self.weight = nn.Parameter(weight)
        bias = torch.empty(num_experts, device=device, dtype=torch.float32)
        self.register_buffer(
            "e_score_correction_bias", bias if correction_bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.hidden_size)
        nn.init.uniform_(self.weight, -bound, bound)
        if self.e_score_correction_bias is not None:
            self.e_score_correction_bias.zero_()

    def _apply(
        self, convert: Callable[[Tensor], Tensor], *args: Any, **kwargs: Any
    ) -> Self:
        """Keeps the bias in f32: 16 bits would erase the gaps that decide a choice."""
        before = self.e_score_correction_bias
        super()._apply(convert, *args, **kwargs)
        after = self.e_score_correction_bias
        if before is not None and after.dtype != before.dtype:
            self._buffers["e_score_correction_bias"] = before.to(after.device)
        return self

    def forward(
        self, hidden_states: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the logits, the weights and the ids, with one row for each token.

        A token whose `mask` is 0 gets weights of 0 and ids of -1.
        """
        check_tensor(
            "hidden_states", hidden_states, FLOATS, min_rank=1, beside=self.weight
        )
        shape = *hidden_states.shape[:-1], self.hidden_size
        check_shape("hidden_states", hidden_states, shape)
        if mask is not None:
            check_mask("mask", mask, beside=hidden_states)
            check_shape("mask", mask, shape[:-1])
            mask = mask.reshape(-1)
        tokens = hidden_states.reshape(-1, self.hidden_size)
        logits = apply_gate_in_f32(tokens, self.weight)
        bias = self.e_score_correction_bias
        return logits, *route_or_replay(
            self,
            logits,
            mask,
            bias=None if bias is None else bias.float(),
            top_k=self.top_k,
            n_group=self.n_group,
            topk_group=self.topk_group,
            scoring=self.scoring,
            group_score=self.group_score,
            renormalize=self.renormalize,
            scale=self.scale,
            score_type=self.score_type,
        )

    def extra_repr(self) -> str:
        return f"{self.hidden_size}, {self.num_experts}, top_k={self.top_k}"
