"""The router as a layer: a gate, and then a choice that may be replayed."""

import math
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

from ._checks import (
    FLOATS,
    check_int,
    check_mask,
    check_shape,
    check_tensor,
)
from ._routing import check_options, grouped_topk, route_weights

# The attribute of a router that holds the ids to replay.
REPLAYED_IDS = "_tokir_replayed_ids"
_WEIGHTING = ("scoring", "renormalize", "scale", "score_type")


def route_or_replay(
    router: nn.Module, logits: Tensor, mask: Tensor | None = None, **options: Any
) -> tuple[Tensor, Tensor]:
    """`grouped_topk`, unless `replay_routing` has given the `router` its ids."""
    ids = getattr(router, REPLAYED_IDS, None)
    if ids is None:
        return grouped_topk(logits, mask=mask, **options)
    check_shape("routing", ids, (len(logits), options["top_k"]))
    # Ids from `inference_mode` could not be saved for the backward pass.
    ids = ids.to(logits.device, torch.int64, copy=True)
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
        check_options(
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
