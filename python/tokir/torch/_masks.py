"""Masks for logits whose columns may be split over ranks."""

import math
from typing import Any

import torch
from torch import Tensor

from .. import ops
from ._checks import check_int, check_number, check_shape, check_tensor
from ._columns import Columns, compare_layouts, locate_unmerged_columns, wrap_like
from ._split import to_whole


@torch.library.custom_op("tokir::mask_logits", mutates_args=())
def _mask(
    logits: Tensor,
    bits: Tensor | None,
    fill: float,
    vocab_size: int,
    offset: int,
    group_to_check: str | None,
) -> Tensor:
    compare_layouts(logits, Columns(vocab_size, offset, group_to_check))
    shard: dict[str, Any] = {
        "fill": fill,
        "vocab_size": vocab_size,
        "shard_offset": offset,
    }
    if bits is None:
        return ops.vocab_mask(logits, **shard)
    return ops.token_mask(logits, bits, **shard)


@_mask.register_fake
def _(logits: Tensor, *others: object) -> Tensor:
    return logits.new_empty(logits.shape)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.shard = inputs[3:5]


def _differentiate(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return _mask(grad, *ctx.saved_tensors, 0.0, *ctx.shard, None), *[None] * 5


_mask.register_autograd(_differentiate, setup_context=_save)


def _apply(
    logits: Tensor, bits: Tensor | None, fill: float, group: Any, vocab_size: int | None
) -> Tensor:
    part, columns = locate_unmerged_columns(logits, group, vocab_size)
    check_number("fill", fill)
    if bits is not None:
        check_tensor("bits", bits, (torch.int32,), min_rank=1, beside=part)
        check_shape("bits", bits, (*part.shape[:-1], bits.shape[-1]))
    return wrap_like(logits, _mask(part, bits, fill, *columns))


def vocab_mask(
    logits: Tensor, vocab_size: int, *, fill: float = -math.inf, group: Any = None
) -> Tensor:
    """Sets the columns from `vocab_size` on to `fill`. A DTensor stays one."""
    check_int("vocab_size", vocab_size, minimum=0)
    return _apply(logits, None, fill, group, vocab_size)


def token_mask(
    logits: Tensor,
    bits: Tensor,
    *,
    fill: float = -math.inf,
    group: Any = None,
    vocab_size: int | None = None,
) -> Tensor:
    """Sets column j to `fill` unless bit `j % 32` of `bits[..., j // 32]` is set.

    Every rank passes the i32 `bits` of the whole rows. A DTensor stays one.
    """
    check_tensor("bits", bits)
    return _apply(logits, to_whole("bits", bits), fill, group, vocab_size)
