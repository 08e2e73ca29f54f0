"""Lookups in a table that is split over ranks, as functions."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from .. import ops
from .._program import Program
from . import _embedding_ops
from ._checks import FLOATS, IDS, check_int, check_number, check_tensor
from ._collectives import describe_group, reduce_scatter
from ._shortcut import is_unobserved, make_example
from ._split import Split, find_split, read_mark, to_whole


def check_sequence_dim(sequence_dim: int | None, split_dim: int = 0) -> None:
    if sequence_dim is not None:
        check_int("sequence_dim", sequence_dim, minimum=0)
        if split_dim != 0:
            raise ValueError('sequence_dim: only split="rows" can reduce-scatter')


def check_lookup_options(
    num_rows: int, padding_idx: int | None, max_norm: float | None, norm_type: float
) -> int | None:
    """Returns `padding_idx`, counted from the first row."""
    if max_norm is not None:
        check_number("max_norm", max_norm)
    check_number("norm_type", norm_type)
    if padding_idx is None:
        return None
    check_int("padding_idx", padding_idx)
    if not -num_rows <= padding_idx < num_rows:
        raise ValueError(f"padding_idx: there is no row {padding_idx}")
    return int(padding_idx % num_rows)


def check_sparse(sparse: bool, is_dtensor: bool) -> None:
    if sparse and is_dtensor:
        raise ValueError("sparse: a DTensor cannot have a sparse gradient")


def _unwrap(ids: Tensor, weight: Tensor, split: Split) -> tuple[Tensor, Tensor]:
    ids, part = to_whole("ids", ids), split.to_part("weight", weight)
    check_tensor("weight", part, FLOATS)
    check_tensor("ids", ids, IDS, beside=part)
    return ids, part


def _locate_rows(part: Tensor, split: Split) -> tuple[int, int]:
    """The rows of the whole table, and the first of them that this rank has."""
    if split.dim == 0 and split.ranks.size > 1:
        return split.total, split.locate()[0]
    return part.shape[0], 0


def _combine(
    look_up: Callable[[str | None], Tensor], split: Split, sequence_dim: int | None
) -> Tensor:
    """`look_up` takes the group over which to sum its result."""
    group = split.ranks.name
    states = look_up(group if split.dim == 0 and sequence_dim is None else None)
    if sequence_dim is not None and sequence_dim >= states.ndim - 1:
        raise ValueError(f"ids: the tokens have no dimension {sequence_dim} to scatter")
    if group is not None and sequence_dim is not None:
        start, length = split.ranks.locate(states.shape[sequence_dim])
        return reduce_scatter(states, sequence_dim, start, length, group)
    if split.dim == 1:
        return Split(split.ranks, states.ndim - 1, split.total).gather(states)
    return states


@torch.no_grad()
def _limit_norms(
    split: Split, ids: Tensor, weight: Tensor, max_norm: float, norm_type: float
) -> None:
    ids, part = _unwrap(ids, weight, split)
    # torch.compile cannot follow a change to a DTensor through its part.
    needs_copy = isinstance(weight, DTensor) and torch.compiler.is_compiling()
    part = part.clone() if needs_copy else part.detach()
    columns = split.ranks.name if split.dim == 1 else None
    rows = _locate_rows(part, split)
    _embedding_ops.embedding_renorm_(part, ids, *rows, max_norm, norm_type, columns)
    if needs_copy:
        layout = {"shape": weight.shape, "stride": weight.stride()}
        mesh, placements = weight.device_mesh, weight.placements
        weight.copy_(DTensor.from_local(part, mesh, placements, **layout))


@functools.cache
def _compile_lookup(
    shape: Any, dtype: torch.dtype, device: Any, id_type: torch.dtype, id_rank: int
) -> Program:
    if dtype not in FLOATS or not all(shape):
        raise TypeError("the long way has further checks for this table")
    ids = make_example((1,) * id_rank, id_type, device)
    return ops.embedding.compile(make_example(shape, dtype, device), ids)


def look_up_split(
    split: Split,
    sequence_dim: int | None,
    ids: Tensor,
    weight: Tensor,
    padding_idx: int | None,
    max_norm: float | None,
    norm_type: float,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Tensor:
    """`F.embedding` with checked options, for a weight in either of its forms."""
    is_plain = split.ranks.size == 1 and sequence_dim is None and max_norm is None
    if is_plain and ids is not None and is_unobserved(weight, ids):
        try:
            kind = weight.shape, weight.dtype, weight.device, ids.dtype, ids.ndim
            return _compile_lookup(*kind)(weight, ids)
        except (TypeError, ValueError):
            pass
    check_sparse(sparse, isinstance(weight, DTensor))
    if max_norm is not None:
        _limit_norms(split, ids, weight, max_norm, norm_type)
    ids, part = _unwrap(ids, weight, split)
    rows = _locate_rows(part, split)
    options = padding_idx, bool(scale_grad_by_freq), bool(sparse)
    return _combine(
        lambda group: _embedding_ops.embedding(part, ids, *rows, *options, group),
        split,
        sequence_dim,
    )


def embedding(
    ids: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
    *,
    sequence_dim: int | None = None,
) -> Tensor:
    """`F.embedding`, for a `weight` that is whole, a DTensor or a layer's own part.

    The result is a plain tensor, as that of `ParallelEmbedding` is.
    """
    check_tensor("weight", weight, FLOATS, rank=2)
    if isinstance(weight, DTensor):
        split = find_split("weight", weight, (0, 1))
        is_copied = split.ranks.size < weight.device_mesh.size()
        if sequence_dim is not None and is_copied:
            raise ValueError("sequence_dim: expected a weight of Shard(0) to scatter")
    else:
        split = read_mark(weight) or Split(describe_group(None), 0, weight.shape[0])
    check_sequence_dim(sequence_dim, split.dim)
    rows = split.total if split.dim == 0 else weight.shape[0]
    padding_idx = check_lookup_options(rows, padding_idx, max_norm, norm_type)
    options = padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse
    return look_up_split(split, sequence_dim, ids, weight, *options)


def _fit_channels(numbers: list[int] | None, count: int) -> list[int] | None:
    if numbers is not None and count not in (1, len(numbers)):
        raise ValueError(f"ids: expected 1 or {len(numbers)} channels, got {count}")
    return None if numbers is None else numbers[:count]


def sum_split(
    split: Split,
    sequence_dim: int | None,
    ids: Tensor,
    weight: Tensor,
    codebook_offsets: list[int] | None,
    codebook_sizes: list[int] | None,
) -> Tensor:
    """What `CodebookEmbedding` computes."""
    ids, part = _unwrap(ids, weight, split)
    if ids.ndim not in (2, 3):
        raise ValueError(f"ids: expected [B, S] or [B, S, C], got {list(ids.shape)}")
    channels = ids[..., None] if ids.ndim == 2 else ids
    offsets = _fit_channels(codebook_offsets, channels.shape[2])
    sizes = _fit_channels(codebook_sizes, channels.shape[2])
    rows = _locate_rows(part, split)
    return _combine(
        lambda group: _embedding_ops.codebook_sum(
            part, channels, *rows, offsets, group, sizes
        ),
        split,
        sequence_dim,
    )
