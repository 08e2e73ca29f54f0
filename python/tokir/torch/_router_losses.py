"""The losses that keep a router balanced, and its logits small."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..ops._routing import SCORINGS
from ._checks import FLOATS, IDS, check_choice, check_mask, check_shape, check_tensor
from ._collectives import all_reduce, describe_group


def _find_real_tokens(logits: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """Returns `[tokens, experts]` in f32, with zeros for padding, and `[tokens, 1]`."""
    check_tensor("logits", logits, FLOATS, min_rank=2)
    logits = logits.flatten(0, -2).float()
    if mask is None:
        return logits, logits.new_ones(len(logits), 1, dtype=torch.bool)
    check_mask("mask", mask, logits)
    if mask.numel() != len(logits):
        raise ValueError(f"mask: expected {len(logits)} tokens, got {mask.numel()}")
    is_real = mask.reshape(-1, 1) != 0
    return logits.where(is_real, 0), is_real


def _average(terms: Tensor, is_real: Tensor, group: Any) -> Tensor:
    """Divides this rank's sums by the real tokens, both added up over the group."""
    ranks = describe_group(group)
    sums = torch.cat([terms, is_real.sum(0)])
    if ranks.name is not None:
        # Data parallelism will divide the gradient by the number of ranks.
        sums = all_reduce(sums.detach(), ranks.name) + ranks.size * (
            sums - sums.detach()
        )
    return sums[:-1] / sums[-1].clamp(min=1)


def _to_log_scores(logits: Tensor, scoring: str) -> Tensor:
    if scoring == "softmax":
        return logits
    if scoring == "sigmoid":
        return functional.logsigmoid(logits)
    # Far below 0, a softplus is an exponential, and would underflow.
    return (
        logits.where(logits < -20, functional.softplus(logits.clamp(min=-20)).log()) / 2
    )


def load_balancing_loss(
    logits: Tensor,
    ids: Tensor,
    mask: Tensor | None = None,
    *,
    scoring: str = "softmax",
    group: Any = None,
) -> Tensor:
    """`E * sum(share of the choices * mean share of the scores)` over the E experts.

    It is 1 if they are balanced. Tokens where `mask` is 0 are left out, and the means
    are over the tokens of all ranks of the data-parallel `group`.
    """
    check_choice("scoring", scoring, SCORINGS)
    rows, is_real = _find_real_tokens(logits, mask)
    check_tensor("ids", ids, IDS, min_rank=2, beside=logits)
    check_shape("ids", ids, (*logits.shape[:-1], ids.shape[-1]))
    experts, top_k = rows.shape[1], ids.shape[-1]
    # The first count is of what chooses no expert.
    bins = (ids.flatten(0, -2).long() + 1).where(is_real, 0).flatten()
    counts = bins.new_zeros(experts + 1).scatter_add(0, bins, torch.ones_like(bins))
    shares = _to_log_scores(rows, scoring).softmax(-1).where(is_real, 0).sum(0)
    means = _average(torch.cat([counts[1:], shares]), is_real, group)
    return (means[:experts] * means[experts:]).sum() * (experts / max(top_k, 1))


def router_z_loss(
    logits: Tensor, mask: Tensor | None = None, *, group: Any = None
) -> Tensor:
    """The mean square of the tokens' logsumexp, as `load_balancing_loss` averages."""
    rows, is_real = _find_real_tokens(logits, mask)
    squares = rows.logsumexp(-1, keepdim=True).square().where(is_real, 0)
    return _average(squares.sum(0), is_real, group)[0]
