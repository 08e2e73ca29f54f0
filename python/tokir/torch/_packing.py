"""Packing a padded batch, and attention masks for one."""

from typing import Any

import torch
from torch import Tensor

from .. import ops
from ._checks import (
    FLOATS,
    IDS,
    check_int,
    check_mask,
    check_number,
    check_shape,
    check_tensor,
)

# MLPerf BERT's kernels take sequences in multiples of this.
_BERT_ALIGNMENT = 16
# No row is longer, so a `min_length` of this keeps the padded layout.
_WHOLE_ROW = 2**31 - 1


def _new_dynamic_size() -> Any:
    return torch.library.get_ctx().new_dynamic_size()


@torch.library.custom_op("tokir::unpad_plan", mutates_args=())
def _plan(
    mask: Tensor, align: int, min_length: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    indices, *others = ops.unpad_plan(mask, align=align, min_length=min_length)
    return indices.long(), *others


@_plan.register_fake
def _(mask: Tensor, align: int, min_length: int) -> tuple[Tensor, ...]:
    count = mask.numel() if min_length == _WHOLE_ROW else _new_dynamic_size()
    shapes = (mask.shape[0] + 1,), (mask.shape[0],), ()
    others = (mask.new_empty(shape, dtype=torch.int32) for shape in shapes)
    return mask.new_empty(count, dtype=torch.int64), *others


@torch.library.custom_op("tokir::unpad", mutates_args=())
def _unpad(x: Tensor, indices: Tensor) -> Tensor:
    return ops.unpad(x, indices)


@_unpad.register_fake
def _(x: Tensor, indices: Tensor) -> Tensor:
    return x.new_empty(indices.shape[0], *x.shape[2:])


@torch.library.custom_op("tokir::pad", mutates_args=())
def _pad(packed: Tensor, indices: Tensor, batch: int, length: int) -> Tensor:
    return ops.pad(packed, indices, batch, length)


@_pad.register_fake
def _(packed: Tensor, indices: Tensor, batch: int, length: int) -> Tensor:
    return packed.new_empty(batch, length, *packed.shape[1:])


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.shape = inputs[0].shape


_unpad.register_autograd(
    lambda ctx, grad: (_pad(grad, *ctx.saved_tensors, *ctx.shape[:2]), None),
    setup_context=_save,
)
_pad.register_autograd(
    lambda ctx, grad: (_unpad(grad, *ctx.saved_tensors), None, None, None),
    setup_context=_save,
)


@torch.library.custom_op("tokir::key_bias", mutates_args=())
def _key_bias(mask: Tensor, indices: Tensor, fill: float, dtype: torch.dtype) -> Tensor:
    return ops.key_bias(mask, indices, fill=fill, dtype=dtype)


@_key_bias.register_fake
def _(mask: Tensor, indices: Tensor, fill: float, dtype: torch.dtype) -> Tensor:
    return mask.new_empty(indices.shape, dtype=dtype)


@torch.library.custom_op("tokir::pair_bias", mutates_args=())
def _pair_bias(
    mask: Tensor,
    indices: Tensor,
    cu_seqlens: Tensor,
    heads: int,
    fill: float,
    dtype: torch.dtype,
) -> Tensor:
    return ops.pair_bias(mask, indices, cu_seqlens, heads, fill=fill, dtype=dtype)


@_pair_bias.register_fake
def _(mask: Tensor, *others: Any) -> Tensor:
    return mask.new_empty(_new_dynamic_size(), dtype=others[-1])


def _check_indices(indices: Tensor, beside: Tensor) -> None:
    check_tensor("indices", indices, IDS, beside=beside)
    if indices.ndim != 1:
        raise ValueError(f"indices: expected [tokens], got {list(indices.shape)}")


def _check_mask(name: str, mask: Tensor, beside: Tensor | None = None) -> None:
    check_mask(name, mask, beside)
    if mask.ndim != 2:
        raise ValueError(f"{name}: expected [batch, seqlen], got {list(mask.shape)}")
    if beside is not None:
        check_shape(name, mask, beside.shape[:2])


def unpad(x: Tensor, indices: Tensor) -> Tensor:
    """`([batch, seqlen, ...], [tokens]) -> [tokens, ...]`, zero where an index is -1.

    An index counts through the flattened batch.
    """
    check_tensor("x", x, min_rank=2)
    _check_indices(indices, x)
    return _unpad(x, indices)


def pad(packed: Tensor, indices: Tensor, batch: int, seqlen: int) -> Tensor:
    """`([tokens, ...], [tokens]) -> [batch, seqlen, ...]`, zero elsewhere."""
    check_tensor("packed", packed, min_rank=1)
    _check_indices(indices, packed)
    check_int("batch", batch, minimum=0)
    check_int("seqlen", seqlen, minimum=0)
    return _pad(packed, indices, batch, seqlen)


def unpad_input(
    hidden_states: Tensor, attention_mask: Tensor, unused_mask: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor, int, Tensor]:
    """FlashAttention's: `(hidden_states, indices, cu_seqlens, max_seqlen, seqused)`.

    The tokens of `unused_mask` are kept too, but do not count in `seqused`.
    """
    check_tensor("hidden_states", hidden_states, min_rank=2)
    _check_mask("attention_mask", attention_mask, hidden_states)
    kept = attention_mask
    if unused_mask is not None:
        _check_mask("unused_mask", unused_mask, hidden_states)
        kept = attention_mask.logical_or(unused_mask)
    indices, cu_seqlens, lengths, max_seqlen = _plan(kept, 1, 0)
    if unused_mask is not None:
        lengths = attention_mask.bool().sum(1, dtype=torch.int32)
    return (
        _unpad(hidden_states, indices),
        indices,
        cu_seqlens,
        max_seqlen.item(),
        lengths,
    )


def pad_input(
    hidden_states: Tensor, indices: Tensor, batch: int, seqlen: int
) -> Tensor:
    """FlashAttention's: `[tokens, ...] -> [batch, seqlen, ...]`, zero elsewhere."""
    check_tensor("hidden_states", hidden_states, min_rank=1)
    return pad(hidden_states, indices, batch, seqlen)


def make_attention_bias(
    attention_mask: Tensor,
    heads: int,
    *,
    packed: bool = True,
    per_pair: bool = False,
    fill: float = -10000.0,
    dtype: torch.dtype = torch.float16,
) -> tuple[Tensor, Tensor, Tensor, int]:
    """MLPerf BERT's four layouts: returns `(indices, bias, seqlens, num_tokens)`.

    A sequence keeps L slots: its tokens rounded up to a positive multiple of 16 if
    `packed`, and else its whole row. The flat `bias` has L entries for it, or
    `heads * L * L` if `per_pair`: 0 where the slots are real tokens, and else `fill`.
    """
    _check_mask("attention_mask", attention_mask)
    check_int("heads", heads, minimum=1)
    check_number("fill", fill)
    if dtype not in FLOATS:
        raise TypeError(f"dtype: expected one of {FLOATS}, got {dtype}")
    min_length = _BERT_ALIGNMENT if packed else _WHOLE_ROW
    indices, cu_seqlens, _, _ = _plan(attention_mask, _BERT_ALIGNMENT, min_length)
    if per_pair:
        bias = _pair_bias(attention_mask, indices, cu_seqlens, heads, fill, dtype)
    else:
        bias = _key_bias(attention_mask, indices, fill, dtype)
    return indices, bias, cu_seqlens.diff(), indices.shape[0]
