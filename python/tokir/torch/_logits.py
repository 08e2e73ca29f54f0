"""Top-k and cross entropy over logits whose columns are split over a group.

Each rank works on its own columns, and one all-gather of a few numbers a token
merges the answers. The backward passes need no collective.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .. import ops
from ._checks import (
    FLOATS,
    IDS,
    check_choice,
    check_int,
    check_number,
    check_shape,
    check_tensor,
)
from ._collectives import Ranks, describe_group, stack_ranks

_known_widths: dict[tuple[str, int, int], list[int]] = {}


def _locate(logits: Tensor, ranks: Ranks, vocab_size: int | None) -> tuple[int, int]:
    """Returns the size of the vocabulary, and the position of the first column."""
    check_tensor("logits", logits, FLOATS, min_rank=1)
    width = logits.shape[-1]
    if vocab_size is None:
        return width * ranks.size, width * ranks.rank
    check_int("vocab_size", vocab_size, minimum=0)
    # The shards are either equal and padded, or as ParallelEmbedding splits its rows.
    stride = max(width, (vocab_size + ranks.size - 1) // ranks.size)
    return vocab_size, stride * ranks.rank


def _gather(
    words: Tensor, width: int, vocab_size: int, offset: int, group: str
) -> tuple[Tensor, list[int]]:
    """Stacks each rank's i32 `words`, and returns how many real columns each has.

    The layouts travel along, so that one that `_locate` has misjudged is an error.
    """
    layout = min(offset, vocab_size), min(offset + width, vocab_size), vocab_size
    header = [words.new_full([1], number) for number in layout]
    stacked = stack_ranks(torch.cat([*header, words.flatten()]), group)
    key = group, width, vocab_size
    # Reading the layouts makes a GPU wait, so there it happens once.
    if words.is_cpu or key not in _known_widths:
        starts, ends, sizes = stacked[:, : len(layout)].T.tolist()
        if [*starts, vocab_size] != [0, *ends] or set(sizes) != {vocab_size}:
            raise ValueError(
                "logits: expected shards of one width, or else a `vocab_size` and "
                "shards of ceil(vocab_size / ranks) columns, with fewer in the last"
            )
        _known_widths[key] = [
            end - start for start, end in zip(starts, ends, strict=True)
        ]
    payload = stacked[:, len(layout) :]
    return payload.view(len(stacked), *words.shape), _known_widths[key]


@torch.library.custom_op("tokir::topk", mutates_args=())
def _topk(
    logits: Tensor, k: int, vocab_size: int, offset: int, group: str | None
) -> tuple[Tensor, Tensor]:
    if group is None:
        values, indices = ops.topk(logits, k, vocab_size=vocab_size)
        return values, indices.long()
    values, indices = ops.topk(logits, k, vocab_size=vocab_size, shard_offset=offset)
    words = torch.stack([values.float().view(torch.int32), indices])
    stacked, widths = _gather(words, logits.shape[-1], vocab_size, offset, group)
    # A shard with fewer than k columns has filled up with candidates that are none.
    real = [part[..., :width] for part, width in zip(stacked, widths, strict=True)]
    values, indices = torch.cat(real, -1)
    values, chosen = ops.topk(values.view(torch.float32), k)
    return values.to(logits.dtype), indices.gather(-1, chosen.long()).long()


@_topk.register_fake
def _(logits: Tensor, k: int, *options: object) -> tuple[Tensor, Tensor]:
    shape = *logits.shape[:-1], k
    return logits.new_empty(shape), logits.new_empty(shape, dtype=torch.int64)


def _save_topk(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(output[1])
    ctx.width, ctx.offset = inputs[0].shape[-1], inputs[3]


def _differentiate_topk(ctx: Any, grad: Tensor, _: object) -> tuple[Tensor | None, ...]:
    columns = ctx.saved_tensors[0] - ctx.offset
    # An extra column takes what belongs to other ranks.
    columns = columns.where((columns >= 0) & (columns < ctx.width), ctx.width)
    spread = grad.new_zeros(*grad.shape[:-1], ctx.width + 1).scatter(-1, columns, grad)
    return spread[..., :-1], *[None] * 4


_topk.register_autograd(_differentiate_topk, setup_context=_save_topk)


def vocab_parallel_topk(
    logits: Tensor, k: int, *, group: Any = None, vocab_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Returns on each rank the k best values of the whole rows, and their ids.

    Columns from `vocab_size` on are padding. Of equal values, the lower id wins.
    """
    ranks = describe_group(group)
    vocab_size, offset = _locate(logits, ranks, vocab_size)
    check_int("k", k, minimum=1)
    if k > vocab_size:
        raise ValueError(f"k: expected at most {vocab_size}, got {k}")
    return _topk(logits, k, vocab_size, offset, ranks.name)  # type: ignore[no-any-return]


@torch.library.custom_op("tokir::cross_entropy_with_remainder", mutates_args=())
def _cross_entropy(
    logits: Tensor,
    targets: Tensor,
    vocab_size: int,
    offset: int,
    ignore_index: int,
    label_smoothing: float,
    group: str | None,
) -> tuple[Tensor, Tensor, Tensor]:
    results = ops.cross_entropy(
        logits,
        targets,
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        vocab_size=vocab_size,
        shard_offset=None if group is None else offset,
        with_remainder=True,
    )
    if group is None:
        return results  # type: ignore[no-any-return]

    width = logits.shape[-1]
    # How much of the target distribution lies in this shard.
    share = (1 - label_smoothing) * ((targets >= offset) & (targets < offset + width))
    share += (
        label_smoothing * min(max(vocab_size - offset, 0), width) / max(vocab_size, 1)
    )
    share = share.float().where(targets != ignore_index, 0)
    words = torch.stack([*results, share]).view(torch.int32)
    stacked, _ = _gather(words, width, vocab_size, offset, group)
    return _merge_losses(*stacked.view(torch.float32).unbind(1))


def _merge_losses(
    losses: Tensor, logsumexps: Tensor, remainders: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Each argument is `[ranks, ...]`. Sums are taken near 0, where f32 is exact."""
    largest = logsumexps.amax(0).nan_to_num(0, 0, 0)
    is_empty = logsumexps == -math.inf
    parts = ((logsumexps - largest) + remainders).masked_fill(is_empty, -math.inf)
    whole = parts.logsumexp(0)
    gaps = (shares * (whole - parts)).where(shares > 0, 0)
    logsumexp = largest + whole
    remainder = (largest - logsumexp + whole).masked_fill(whole == -math.inf, 0)
    return (losses + gaps).sum(0), logsumexp, remainder


@_cross_entropy.register_fake
def _(logits: Tensor, targets: Tensor, *options: object) -> tuple[Tensor, ...]:
    return tuple(logits.new_empty(targets.shape, dtype=torch.float32) for _ in range(3))


@torch.library.custom_op("tokir::cross_entropy_grad", mutates_args=())
def _cross_entropy_grad(
    grad: Tensor,
    logits: Tensor,
    targets: Tensor,
    logsumexp: Tensor,
    vocab_size: int,
    offset: int,
    ignore_index: int,
    label_smoothing: float,
    remainder: Tensor | None = None,
) -> Tensor:
    is_whole = offset == 0 and logits.shape[-1] >= vocab_size
    return ops.cross_entropy_grad(
        grad,
        logits,
        targets,
        logsumexp,
        remainder=remainder,
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        vocab_size=vocab_size,
        shard_offset=None if is_whole else offset,
    )


@_cross_entropy_grad.register_fake
def _(grad: Tensor, logits: Tensor, *others: object) -> Tensor:
    return logits.new_empty(logits.shape)


def _save_loss(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    logits, targets, *ctx.options, _ = inputs
    ctx.save_for_backward(logits, targets, *output[1:])
    ctx.mark_non_differentiable(*output[1:])


def _differentiate_loss(
    ctx: Any, grad: Tensor, *_: object
) -> tuple[Tensor | None, ...]:
    *saved, remainder = ctx.saved_tensors
    return _cross_entropy_grad(grad, *saved, *ctx.options, remainder), *[None] * 6


_cross_entropy.register_autograd(_differentiate_loss, setup_context=_save_loss)

# Graphs that were exported with release 0.1 call this op.
torch.library.define(
    "tokir::cross_entropy",
    "(Tensor logits, Tensor targets, SymInt vocab_size, SymInt offset, "
    "SymInt ignore_index, float label_smoothing, str? group) -> (Tensor, Tensor)",
)
torch.library.impl(
    "tokir::cross_entropy",
    "CompositeImplicitAutograd",
    lambda *arguments: _cross_entropy(*arguments)[:2],
)


def vocab_parallel_cross_entropy(
    logits: Tensor,
    targets: Tensor,
    label_smoothing: float = 0.0,
    *,
    group: Any = None,
    vocab_size: int | None = None,
    ignore_index: int = -100,
    reduction: str = "none",
) -> Tensor:
    """`([..., columns], [...]) -> [...]`: each token's loss in f32, on every rank.

    Columns from `vocab_size` on are padding. A "mean" is over the targets that are not
    ignored, and 0 if there are none.
    """
    ranks = describe_group(group)
    vocab_size, offset = _locate(logits, ranks, vocab_size)
    check_tensor("targets", targets, IDS, beside=logits)
    check_shape("targets", targets, logits.shape[:-1])
    check_int("ignore_index", ignore_index)
    check_number("label_smoothing", label_smoothing)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing: expected 0 to 1, got {label_smoothing}")
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    options = vocab_size, offset, ignore_index, label_smoothing
    losses, _, _ = _cross_entropy(logits, targets, *options, ranks.name)
    if reduction == "mean":
        return losses.sum() / (targets != ignore_index).sum().clamp(min=1)
    return losses.sum() if reduction == "sum" else losses
