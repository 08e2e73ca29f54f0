"""Log-probabilities and the loss from hidden states, without storing the logits."""

import math
from typing import Any

import torch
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
from ._columns import Columns, Layouts, find_columns, guess_columns
from ._head import share_states
from ._head_blocks import HeadBlocks, merge_sums
from ._log_probs import LogProbs, make_fake_results, to_id_lists
from ._logits import reduce_losses
from ._split import find_split, read_mark, to_whole


def _flatten(x: Tensor, tokens: torch.Size) -> Tensor:
    return x.reshape(math.prod(tokens), *x.shape[len(tokens) :])


def _select(x: Tensor, kept: Tensor) -> Tensor:
    return x if len(kept) == len(x) else x[kept]


def _spread(x: Tensor, kept: Tensor, tokens: torch.Size) -> Tensor:
    """Undoes `_select` and `_flatten`, with zeros for the other tokens."""
    if len(kept) < math.prod(tokens):
        x = x.new_zeros(math.prod(tokens), *x.shape[1:]).index_copy_(0, kept, x)
    # Autograd would refuse in-place changes to a result that is a view.
    return x.view((*tokens, *x.shape[1:])).detach()


def _check_ids(ids: Tensor, ignore_index: int | None, vocab_size: int) -> None:
    """A block's program would name a position in the block."""
    name, none = ("ids", -1) if ignore_index is None else ("targets", ignore_index)
    is_bad = ((ids < 0) | (ids >= vocab_size)) & (ids != none)
    for position in is_bad.flatten().nonzero()[:1].flatten().tolist():
        raise IndexError(
            f"{name}: at position {position}, id {ids.flatten()[position].item()} is"
            f" outside [0, {vocab_size})"
        )


@torch.library.custom_op("tokir::linear_log_probs", mutates_args=())
def _linear_log_probs(
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    ids: Tensor,
    ignore_index: int | None,
    temperature: float,
    softcap: float | None,
    vocab_size: int,
    offset: int,
    group: str | None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """With an `ignore_index`, a token that has only such ids gives zeros."""
    tokens = ids.shape[:-1]
    ids = _flatten(ids, tokens)
    kept = torch.arange(len(ids), device=ids.device)
    if ignore_index is not None:
        kept = kept[(ids != ignore_index).any(-1)]
    states, wanted = _select(_flatten(states, tokens), kept), _select(ids, kept)
    blocks = HeadBlocks(states, weight, bias, temperature, softcap, vocab_size, offset)
    # Bad ids are reported once the ranks are known to agree on the vocabulary.
    sums = blocks.sum_rows(wanted.clamp(-1, vocab_size - 1))
    if group is not None:
        layouts = Layouts(len(weight), Columns(vocab_size, offset, group), "weight")
        words = layouts.gather(sums.view(torch.int32).flatten())
        layouts.check()
        parts = words.clone().view(len(words), len(sums), 2 * sums.shape[1])
        sums = merge_sums(parts.view(torch.float64))
    _check_ids(ids, ignore_index, vocab_size)
    level, entropy = sums[:, 0], sums[:, 1]
    log_probs = (sums[:, 2:] - level[:, None]).where(wanted >= 0, 0)
    remainder = (level - level.float()).nan_to_num(0)
    results = log_probs, level, entropy, remainder
    return tuple(_spread(x.float(), kept, tokens) for x in results)


@_linear_log_probs.register_fake
def _(
    states: Tensor, weight: Tensor, bias: Tensor | None, ids: Tensor, *options: object
) -> tuple[Tensor, ...]:
    return make_fake_results(ids)


@torch.library.custom_op("tokir::linear_log_probs_grad", mutates_args=())
def _linear_log_probs_grad(
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    rows: list[Tensor],
    for_states: bool,
    for_weight: bool,
    temperature: float,
    softcap: float | None,
    vocab_size: int,
    offset: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """`rows` are the operands of `log_probs_grad` but the logits."""
    tokens = states.shape[:-1]
    rows = [_flatten(x, tokens) for x in rows]
    kept = (rows[0].ne(0).any(-1) | rows[1].ne(0) | rows[2].ne(0)).nonzero().flatten()
    options = temperature, softcap, vocab_size, offset
    grad_states, grad_weight, grad_bias = HeadBlocks(
        _select(_flatten(states, tokens), kept), weight, bias, *options
    ).differentiate([_select(x, kept) for x in rows], for_states, for_weight)
    grad_states = grad_states.to(states.dtype)
    if for_states:
        grad_states = _spread(grad_states, kept, tokens)
    return grad_states, grad_weight, grad_bias


@_linear_log_probs_grad.register_fake
def _(
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    rows: list[Tensor],
    for_states: bool,
    for_weight: bool,
    *options: object,
) -> tuple[Tensor, Tensor, Tensor]:
    unwanted = 0, weight.shape[1]
    return (
        states.new_empty(states.shape if for_states else unwanted),
        weight.new_empty(weight.shape if for_weight else unwanted),
        weight.new_empty(0 if bias is None else bias.shape, dtype=torch.float32),
    )


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*inputs[:4], *output[1:])
    ctx.ignore_index, *ctx.options, _ = inputs[4:]
    ctx.mark_non_differentiable(output[3])


def _differentiate(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
    states, weight, bias, ids, *results = ctx.saved_tensors
    grad = (
        grads[0]
        if ctx.ignore_index is None
        else grads[0].where(ids != ctx.ignore_index, 0)
    )
    is_wanted = ctx.needs_input_grad[:3]
    rows = [grad, *grads[1:3], ids, *results]
    found = _linear_log_probs_grad(
        states, weight, bias, rows, *is_wanted[:2], *ctx.options
    )
    return *(
        x if wanted else None for x, wanted in zip(found, is_wanted, strict=True)
    ), *[None] * 7


_linear_log_probs.register_autograd(_differentiate, setup_context=_save)


def _locate_rows(
    weight: Tensor, bias: Tensor | None, group: Any, vocab_size: int | None
) -> tuple[Tensor, Tensor | None, Ranks, Columns]:
    """Returns this rank's part of a head as plain tensors, and where it lies."""
    check_tensor("weight", weight, FLOATS)
    if weight.ndim != 2:
        raise ValueError(f"weight: expected 2 dimensions, got {weight.ndim}")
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
    if ranks.name is None and columns.vocab_size > len(weight):
        raise ValueError(
            f"vocab_size: expected at most {len(weight)}, got {vocab_size}"
        )
    check_tensor("hidden_states", states, FLOATS, min_rank=1, beside=weight)
    check_shape("hidden_states", states, (*states.shape[:-1], weight.shape[1]))
    _check_positive("temperature", temperature)
    if softcap is not None:
        _check_positive("softcap", softcap)
    if ranks.name is None:
        states = to_whole("hidden_states", states)
    states = share_states(states, ranks, None)
    options = ignore_index, temperature, softcap, *columns
    picked, *others, _ = _linear_log_probs(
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
