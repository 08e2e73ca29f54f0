"""Collectives on the user's group, for shards that may be uneven.

A custom op cannot take a group, so it takes the group's name. As in Megatron, a
tensor that all ranks hold has the same, whole gradient on each of them.
"""

from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor


def find_stride(total: int, ranks: int) -> int:
    """The length of a full part, where `ranks` split a dimension."""
    return (total + ranks - 1) // ranks


class Ranks(NamedTuple):
    """Unlike a group, this can be copied and pickled with a module."""

    # None where there is only one rank.
    name: str | None
    rank: int
    size: int

    def locate(self, total: int) -> tuple[int, int]:
        """The start and the length of this rank's part of a dimension."""
        stride = find_stride(total, self.size)
        start = min(self.rank * stride, total)
        return start, min(stride, total - start)


def describe_group(group: Any, name: str = "group") -> Ranks:
    if group is None:
        return Ranks(None, 0, 1)
    if not isinstance(group, dist.ProcessGroup):
        raise TypeError(f"{name}: expected a ProcessGroup that this process belongs to")
    size = group.size()
    return Ranks(group.group_name if size > 1 else None, group.rank(), size)


def find_group(name: str) -> Any:
    return dist.distributed_c10d._resolve_process_group(name)


def sum_in_place(x: Tensor, group: str | None) -> Tensor:
    if group is not None and x.numel():
        dist.all_reduce(x, group=find_group(group))
    return x


def stack_ranks(x: Tensor, group: str) -> Tensor:
    """`[...] -> [ranks, ...]`"""
    ranks = find_group(group)
    stacked = x.new_empty(ranks.size(), *x.shape)
    if x.numel():
        dist.all_gather_into_tensor(stacked.view(-1), x.flatten(), group=ranks)
    return stacked


def _extend(x: Tensor, rows: int) -> Tensor:
    if len(x) == rows:
        return x.contiguous()
    return torch.cat([x, x.new_zeros(rows - len(x), *x.shape[1:])])


def _resize(x: Tensor, dim: int, size: int) -> Tensor:
    return x.new_empty(*x.shape[:dim], size, *x.shape[dim + 1 :])


def _restore(x: Tensor, dim: int) -> Tensor:
    """Moves dimension 0 back, with the very strides that `_resize` promises."""
    moved = x.movedim(0, dim)
    # Autograd would refuse in-place changes to a result that is a view.
    return moved.contiguous().view(-1).view(moved.shape).detach()


# This rank's part is passed in, so that ranks whose parts differ do not share an
# entry in torch.compile's cache.
@torch.library.custom_op("tokir::all_gather", mutates_args=())
def all_gather(x: Tensor, dim: int, start: int, total: int, group: str) -> Tensor:
    """Joins the ranks' parts of a dimension."""
    stride = find_stride(total, find_group(group).size())
    parts = stack_ranks(_extend(x.movedim(dim, 0), stride), group)
    return _restore(parts.flatten(0, 1)[:total], dim)


@all_gather.register_fake
def _(x: Tensor, dim: int, start: int, total: int, group: str) -> Tensor:
    return _resize(x, dim, total)


def _save_part(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, ctx.dim, ctx.start, _, ctx.group = inputs
    ctx.size = x.shape[ctx.dim]


def _take_part(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return grad.narrow(ctx.dim, ctx.start, ctx.size), *[None] * 4


all_gather.register_autograd(_take_part, setup_context=_save_part)


@torch.library.custom_op("tokir::reduce_scatter", mutates_args=())
def reduce_scatter(x: Tensor, dim: int, start: int, length: int, group: str) -> Tensor:
    """Sums over the ranks, and keeps this rank's part of a dimension."""
    ranks = find_group(group)
    stride = find_stride(x.shape[dim], ranks.size())
    terms = _extend(x.movedim(dim, 0), stride * ranks.size())
    part = _resize(terms, 0, stride)
    if part.numel():
        dist.reduce_scatter_tensor(part, terms, group=ranks)
    return _restore(part[:length], dim)


@reduce_scatter.register_fake
def _(x: Tensor, dim: int, start: int, length: int, group: str) -> Tensor:
    return _resize(x, dim, length)


def _gather_parts(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return all_gather(grad, ctx.dim, ctx.start, ctx.size, ctx.group), *[None] * 4


reduce_scatter.register_autograd(_gather_parts, setup_context=_save_part)


@torch.library.custom_op("tokir::all_reduce", mutates_args=())
def all_reduce(x: Tensor, group: str) -> Tensor:
    return sum_in_place(x.clone(memory_format=torch.contiguous_format), group)


@all_reduce.register_fake
def _(x: Tensor, group: str) -> Tensor:
    return x.new_empty(x.shape)


class Share(torch.autograd.Function):
    """Hands a whole tensor to work that is split, and sums the ranks' gradients."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, group: str) -> Tensor:
        ctx.group = group
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return all_reduce(grad, ctx.group), None


class GatherAndShare(torch.autograd.Function):
    """`all_gather` and then `Share`, with one collective in the backward pass."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, dim: int, start: int, total: int, group: str
    ) -> Tensor:
        ctx.part = dim, start, x.shape[dim], group
        return all_gather(x, dim, start, total, group)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return reduce_scatter(grad, *ctx.part), *[None] * 4
