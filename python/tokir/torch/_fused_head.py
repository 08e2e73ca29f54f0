"""Log-probabilities and the loss from hidden states, without storing the logits."""

import math
from typing import Any

from torch import Tensor
from torch.distributed.tensor import DTensor

from ._checks import (
    FLOATS,
    IDS,
    check_choice,
    check_int,
    check_number,
    check_shape,
    check_tensor,
)
from ._collectives import Ranks, describe_group
from ._columns import Columns, find_columns, guess_columns
from ._fused_head_ops import score_tokens
from ._head import share_states
from ._log_probs import LogProbs, to_id_lists
from ._logits import reduce_losses
from ._split import find_split, read_mark, to_whole


def _locate_rows(
    weight: Tensor, bias: Tensor | None, group: Any, vocab_size: int | None
) -> tuple[Tensor, Tensor | None, Ranks, Columns]:
    """Returns this rank's part of a head as plain tensors, and where it lies."""
    check_tensor("weight", weight, FLOATS, rank=2)
    if bias is not None:
        check_tensor("bias", bias, FLOATS, min_rank=1, beside=weight)
    if vocab_size is not None:
        check_int("vocab_size", vocab_size, minimum=0)
    ranks = describe_group(group)
    is_dtensor = isinstance(weight, DTensor)
    split = find_split("weight", weight, (0,)) if is_dtensor else read_mark(weight)
    if split is None:
        return weight, bias, ranks, guess_columns(len(weight), ranks, vocab_size)
    if split.dim != 0:
        raise ValueError("weight: expected one that is split by rows")
    if group is not None and ranks != split.ranks:
        raise ValueError("group: expected None, or the group that splits the weight")
    bias = None if bias is None else split.to_part("bias", bias)
    columns = find_columns(split, vocab_size)
    return split.to_part("weight", weight), bias, split.ranks, columns


def _check_positive(name: str, value: Any) -> None:
    check_number(name, value)
    if not 0 < value < math.inf:
        raise ValueError(f"{name}: expected a positive, finite number, got {value}")


def _apply(
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    ids: Tensor,
    ignore_index: int | None,
    temperature: float,
    softcap: float | None,
    group: Any,
    vocab_size: int | None,
) -> LogProbs:
    weight, bias, ranks, columns = _locate_rows(weight, bias, group, vocab_size)
    if bias is not None:
        bias = to_whole("bias", bias)
        check_shape("bias", bias, weight.shape[:1])
    check_tensor("hidden_states", states, FLOATS, min_rank=1, beside=weight)
    check_shape("hidden_states", states, (*states.shape[:-1], weight.shape[1]))
    _check_positive("temperature", temperature)
    if softcap is not None:
        _check_positive("softcap", softcap)
    if ranks.name is None:
        states = to_whole("hidden_states", states)
    states = share_states(states, ranks, None)
    options = ignore_index, temperature, softcap, *columns
    picked, *others, _ = score_tokens(
        states, weight, bias, to_id_lists(ids, states), *options
    )
    return LogProbs(picked.view(ids.shape), *others)


def linear_log_probs(
    hidden_states: Tensor,
    weight: Tensor,
    ids: Tensor,
    bias: Tensor | None = None,
    *,
    temperature: float = 1.0,
    softcap: float | None = None,
    group: Any = None,
    vocab_size: int | None = None,
) -> LogProbs:
    """`log_probs` of a head's logits, which neither pass stores.

    The logits are `x / temperature`, where `x` is `hidden_states @ weight.T + bias`, or
    `softcap * tanh(x / softcap)` of that. The weight is whole, or split by rows: a
    DTensor, a layer's own parameter, or this rank's rows in `group`.
    """
    options = temperature, softcap, group, vocab_size
    return _apply(hidden_states, weight, bias, ids, None, *options)


def linear_cross_entropy(
    hidden_states: Tensor,
    weight: Tensor,
    targets: Tensor,
    bias: Tensor | None = None,
    *,
    temperature: float = 1.0,
    softcap: float | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    group: Any = None,
    vocab_size: int | None = None,
) -> Tensor:
    """The loss, in f32, of the logits of `linear_log_probs`.

    Ignored tokens cost no product. A "mean" is over the others, or 0 if there are none.
    """
    check_int("ignore_index", ignore_index)
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    check_tensor("hidden_states", hidden_states)
    targets = to_whole("targets", targets)
    check_tensor("targets", targets, IDS, beside=hidden_states)
    check_shape("targets", targets, hidden_states.shape[:-1])
    options = ignore_index, temperature, softcap, group, vocab_size
    losses = 0 - _apply(hidden_states, weight, bias, targets, *options).log_probs
    return reduce_losses(losses, targets != ignore_index, reduction)
