"""Top-k and cross entropy over logits whose columns are split over ranks.

On split logits each is a sharded program, so the compiler's rules merge the ranks'
answers, with one all-gather of a few numbers a token. The backward passes need none.
"""

from typing import Any

import torch
from torch import Tensor

from .. import ops
from ._checks import (
    IDS,
    check_choice,
    check_int,
    check_number,
    check_shape,
    check_tensor,
)
from ._columns import Columns, locate_columns
from ._split import to_whole
from ._split_programs import run_split


@torch.library.custom_op("tokir::topk", mutates_args=())
def _topk(
    logits: Tensor, k: int, vocab_size: int, offset: int, group: str | None
) -> tuple[Tensor, Tensor]:
    if group is None:
        values, indices = ops.topk(logits, k, vocab_size=vocab_size)
    else:
        columns = Columns(vocab_size, offset, group)
        values, indices = run_split(ops.topk, columns, 2 * k, logits, {}, k=k)
    return values, indices.long()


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
    return spread[..., :-1].contiguous(), *[None] * 4


_topk.register_autograd(_differentiate_topk, setup_context=_save_topk)


def vocab_parallel_topk(
    logits: Tensor, k: int, *, group: Any = None, vocab_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Returns on each rank the k best values of the whole rows, and their ids.

    `logits` is a DTensor, or this rank's columns in `group`. Those from `vocab_size` on
    are padding. Of equal values, the lower id wins.
    """
    logits, columns = locate_columns(logits, group, vocab_size)
    check_int("k", k, minimum=1)
    if k > columns.vocab_size:
        raise ValueError(f"k: expected at most {columns.vocab_size}, got {k}")
    return _topk(logits, k, *columns)  # type: ignore[no-any-return]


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
    options: dict[str, Any] = {
        "ignore_index": ignore_index,
        "label_smoothing": label_smoothing,
        "with_remainder": True,
    }
    if group is None:
        results = ops.cross_entropy(logits, targets, vocab_size=vocab_size, **options)
    else:
        columns, others = Columns(vocab_size, offset, group), {"targets": targets}
        results = run_split(ops.cross_entropy, columns, 3, logits, others, **options)
    return tuple(results)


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


def reduce_losses(losses: Tensor, is_counted: Tensor, reduction: str) -> Tensor:
    if reduction == "mean":
        return losses.sum() / is_counted.sum().clamp(min=1)
    return losses.sum() if reduction == "sum" else losses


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

    `logits` is a DTensor, or this rank's columns in `group`. Those from `vocab_size` on
    are padding. A "mean" is over the targets that are not ignored, or 0 if none are.
    """
    logits, (vocab_size, offset, name) = locate_columns(logits, group, vocab_size)
    targets = to_whole("targets", targets)
    check_tensor("targets", targets, IDS, beside=logits)
    check_shape("targets", targets, logits.shape[:-1])
    check_int("ignore_index", ignore_index)
    check_number("label_smoothing", label_smoothing)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing: expected 0 to 1, got {label_smoothing}")
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    options = vocab_size, offset, ignore_index, label_smoothing
    losses, _, _ = _cross_entropy(logits, targets, *options, name)
    return reduce_losses(losses, targets != ignore_index, reduction)
