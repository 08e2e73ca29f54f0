"""Log-probabilities of logits whose columns may be split over ranks."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import ops
from ._checks import IDS, check_shape, check_tensor
from ._columns import Columns, locate_columns
from ._split import to_whole
from ._split_programs import run_split


class LogProbs(NamedTuple):
    """All are f32, the same on every rank, and take gradients."""

    # Of the ids' shape.
    log_probs: Tensor
    logsumexp: Tensor
    entropy: Tensor


def to_id_lists(ids: Tensor, rows: Tensor) -> Tensor:
    """Takes one id for each of `rows`, or a list for each."""
    ids = to_whole("ids", ids)
    check_tensor("ids", ids, IDS, beside=rows)
    is_list = ids.ndim >= rows.ndim
    check_shape(
        "ids", ids, (*rows.shape[:-1], *[ids.shape[-1] for _ in range(is_list)])
    )
    return ids if is_list else ids[..., None]


def make_fake_results(ids: Tensor) -> tuple[Tensor, ...]:
    shapes = ids.shape, *[ids.shape[:-1]] * 3
    return tuple(ids.new_empty(shape, dtype=torch.float32) for shape in shapes)


@torch.library.custom_op("tokir::log_probs", mutates_args=())
def _log_probs(
    logits: Tensor, ids: Tensor, vocab_size: int, offset: int, group: str | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    if group is None:
        results = ops.log_probs(logits, ids, vocab_size=vocab_size, with_remainder=True)
    else:
        split = ops.log_probs, Columns(vocab_size, offset, group), ids.shape[-1] + 3
        results = run_split(*split, logits, {"ids": ids}, with_remainder=True)
    return tuple(results)


_log_probs.register_fake(lambda logits, ids, *options: make_fake_results(ids))


@torch.library.custom_op("tokir::log_probs_grad", mutates_args=())
def _log_probs_grad(
    grads: list[Tensor], saved: list[Tensor], vocab_size: int, offset: int
) -> Tensor:
    return ops.log_probs_grad(
        *grads, *saved, vocab_size=vocab_size, shard_offset=offset
    )


_log_probs_grad.register_fake(
    lambda _, saved, *shard: saved[0].new_empty(saved[0].shape)
)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    logits, ids, *ctx.shard, _ = inputs
    ctx.save_for_backward(logits, ids, *output[1:])
    ctx.mark_non_differentiable(output[3])


def _differentiate(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
    grad = _log_probs_grad(list(grads[:3]), list(ctx.saved_tensors), *ctx.shard)
    return grad, *[None] * 4


_log_probs.register_autograd(_differentiate, setup_context=_save)


def log_probs(
    logits: Tensor, ids: Tensor, *, group: Any = None, vocab_size: int | None = None
) -> LogProbs:
    """The ids' log-probabilities, and each row's logsumexp and entropy.

    `logits` is a DTensor, or this rank's columns in `group`. Those from `vocab_size` on
    are padding. `ids` has one id for each row, or a list for each. An id of -1 gives 0.
    """
    logits, columns = locate_columns(logits, group, vocab_size)
    picked, logsumexp, entropy, _ = _log_probs(
        logits, to_id_lists(ids, logits), *columns
    )
    return LogProbs(picked.view(ids.shape), logsumexp, entropy)
