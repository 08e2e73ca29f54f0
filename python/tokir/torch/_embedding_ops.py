"""The custom ops behind the embedding layers.

`weight` holds the rows from `offset` on of a table of `vocab_size`. Given a group, an
op sums its result over the ranks.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .. import ops
from .._function import jit
from ._collectives import stack_ranks, sum_in_place

_renorm = jit(ops.embedding_renorm, donate="table")


@torch.library.custom_op("tokir::embedding", mutates_args=())
def embedding(
    weight: Tensor,
    ids: Tensor,
    vocab_size: int,
    offset: int,
    padding_idx: int | None,
    scale_grad_by_freq: bool,
    sparse: bool,
    group: str | None,
) -> Tensor:
    shard = _describe_shard(len(weight), vocab_size, offset)
    if not weight.shape[1]:
        _check_ids(ops.embedding, ids, vocab_size)
    return sum_in_place(ops.embedding(weight, ids, **shard), group)


@embedding.register_fake
def _(weight: Tensor, ids: Tensor, *options: object) -> Tensor:
    return weight.new_empty(*ids.shape, weight.shape[1])


@torch.library.custom_op("tokir::embedding_grad", mutates_args=())
def embedding_grad(
    grad: Tensor,
    ids: Tensor,
    num_rows: int,
    vocab_size: int,
    offset: int,
    padding_idx: int | None,
    scale_grad_by_freq: bool,
) -> Tensor:
    return ops.embedding_grad(
        grad,
        ids,
        num_rows,
        padding_idx=padding_idx,
        scale_grad_by_freq=scale_grad_by_freq,
        **_describe_shard(num_rows, vocab_size, offset),
    )


@torch.library.custom_op("tokir::embedding_sparse_grad", mutates_args=())
def embedding_sparse_grad(
    grad: Tensor,
    ids: Tensor,
    num_rows: int,
    offset: int,
    padding_idx: int | None,
    scale_grad_by_freq: bool,
) -> tuple[Tensor, Tensor]:
    rows = ids.long() - offset
    is_wanted = (rows >= 0) & (rows < num_rows)
    if padding_idx is not None:
        is_wanted &= ids != padding_idx
    return ops.embedding_sparse_grad(  # type: ignore[no-any-return]
        grad,
        rows.where(is_wanted, -1),
        num_rows,
        pad_id=-1,
        scale_grad_by_freq=scale_grad_by_freq,
    )


@embedding_sparse_grad.register_fake
def _(grad: Tensor, ids: Tensor, *options: object) -> tuple[Tensor, Tensor]:
    count = torch.library.get_ctx().new_dynamic_size()
    rows = ids.new_empty(count, dtype=torch.int64)
    return rows, grad.new_empty(count, grad.shape[-1])


def _save_lookup(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    weight, ids, *ctx.options = inputs
    ctx.save_for_backward(ids)
    ctx.shape = weight.shape


def _differentiate_embedding(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    vocab_size, *options, sparse, _ = ctx.options
    operands = grad, *ctx.saved_tensors, ctx.shape[0]
    if not sparse:
        return embedding_grad(*operands, vocab_size, *options), *[None] * 7
    rows, values = embedding_sparse_grad(*operands, *options)
    table = torch.sparse_coo_tensor(
        rows[None], values, ctx.shape, is_coalesced=True, check_invariants=False
    )
    return table, *[None] * 7


embedding.register_autograd(_differentiate_embedding, setup_context=_save_lookup)


@torch.library.custom_op("tokir::codebook_sum", mutates_args=())
def codebook_sum(
    weight: Tensor,
    ids: Tensor,
    vocab_size: int,
    offset: int,
    codebook_offsets: list[int] | None,
    group: str | None,
    codebook_sizes: list[int] | None = None,
) -> Tensor:
    shard = _describe_shard(len(weight), vocab_size, offset)
    books = _describe_codebooks(codebook_offsets, codebook_sizes)
    if not weight.shape[1]:
        _check_ids(ops.codebook_sum, ids, vocab_size, **books)
    return sum_in_place(ops.codebook_sum(weight, ids, **books, **shard), group)


@codebook_sum.register_fake
def _(weight: Tensor, ids: Tensor, *options: object) -> Tensor:
    return weight.new_empty(*ids.shape[:-1], weight.shape[1])


@torch.library.custom_op("tokir::codebook_sum_grad", mutates_args=())
def codebook_sum_grad(
    grad: Tensor,
    ids: Tensor,
    num_rows: int,
    vocab_size: int,
    offset: int,
    codebook_offsets: list[int] | None,
    codebook_sizes: list[int] | None = None,
) -> Tensor:
    shard = _describe_shard(num_rows, vocab_size, offset)
    books = _describe_codebooks(codebook_offsets, codebook_sizes)
    return ops.codebook_sum_grad(grad, ids, num_rows, **books, **shard)


@embedding_grad.register_fake
@codebook_sum_grad.register_fake
def _(grad: Tensor, ids: Tensor, num_rows: int, *options: object) -> Tensor:
    return grad.new_empty(num_rows, grad.shape[-1])


def _differentiate_codebook_sum(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    *options, _, sizes = ctx.options
    table = codebook_sum_grad(grad, *ctx.saved_tensors, ctx.shape[0], *options, sizes)
    return table, *[None] * 6


codebook_sum.register_autograd(_differentiate_codebook_sum, setup_context=_save_lookup)


@torch.library.custom_op("tokir::embedding_renorm_", mutates_args=["weight"])
def embedding_renorm_(
    weight: Tensor,
    ids: Tensor,
    vocab_size: int,
    offset: int,
    max_norm: float,
    norm_type: float,
    column_group: str | None,
) -> None:
    options = _describe_shard(len(weight), vocab_size, offset)
    # A bad id must fail before the table changes.
    if ids.is_cpu:
        _check_ids(ops.embedding, ids, vocab_size)
    if column_group is not None:
        options["norms"] = _measure_whole_rows(weight, ids, norm_type, column_group)
    limited = _renorm(weight, ids, max_norm, norm_type=norm_type, **options)
    # The runtime works on a copy of a table that is strided or misaligned.
    if limited.data_ptr() != weight.data_ptr():
        weight.copy_(limited)


def _measure_whole_rows(weight: Tensor, ids: Tensor, p: float, group: str) -> Tensor:
    if weight.shape[1]:
        rows = ops.embedding(weight, ids)
        norms = torch.linalg.vector_norm(rows, p, -1, dtype=torch.float32)
    else:
        norms = weight.new_full(ids.shape, math.inf if p < 0 else 0).float()
    # A p-norm is that of its parts' norms, but for p = 0 it is a count.
    return torch.linalg.vector_norm(stack_ranks(norms, group), p or 1, 0)


def _check_ids(look_up: Any, ids: Tensor, vocab_size: int, **options: Any) -> None:
    """Looks them up in a stand-in, since a table without columns reports no bad id."""
    table = ids.new_zeros(1, 1, dtype=torch.float32)
    look_up(table, ids, vocab_size=vocab_size, shard_offset=0, **options)


def _describe_shard(num_rows: int, vocab_size: int, offset: int) -> dict[str, Any]:
    if num_rows == vocab_size and offset == 0:
        return {}
    return {"vocab_size": vocab_size, "shard_offset": offset}


def _describe_codebooks(offsets: object, sizes: object) -> dict[str, Any]:
    return {"codebook_offsets": offsets, "codebook_sizes": sizes}
