"""Runs a compiled program's collectives through a `torch.distributed` group."""

import contextlib
import ctypes
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _abi as abi
from .._allocators import use_stream
from .._arrays import DTYPE_NAMES
from .._communicators import Communicator, from_callbacks
from ._collectives import describe_group

# The types that every backend can add.
_SUMMED = (
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.int32, torch.int64),
)


class Exchange(NamedTuple):
    """A `tokir.Collective`, with the blocks as rows of bytes."""

    kind: str
    reduction: str
    dtype: torch.dtype
    ranks: list[int]
    input: Tensor
    output: Tensor


def _view(address: int, rows: int, width: int, device: Any) -> Tensor:
    if device.type == "cpu":
        memory = (ctypes.c_char * (rows * width)).from_address(address)
        return torch.frombuffer(memory, dtype=torch.uint8).view(rows, width)
    layout = {"shape": (rows, width), "typestr": "|u1", "data": (address, False)}
    array = SimpleNamespace(__cuda_array_interface__={**layout, "version": 2})
    return torch.as_tensor(array, device=device)


def _describe(raw: Any, device: Any) -> Exchange:
    kind = abi.name_collective(raw.kind)
    dtype = getattr(torch, DTYPE_NAMES[raw.element_type])

    def view(address: int, wide_kind: str) -> Tensor:
        rows = raw.num_ranks if kind in ("all_to_all", wide_kind) else 1
        return _view(address, rows, raw.count * dtype.itemsize, device)

    blocks = view(raw.input, "reduce_scatter"), view(raw.output, "all_gather")
    reduction = abi.REDUCTIONS[raw.reduction]
    return Exchange(kind, reduction, dtype, raw.ranks[: raw.num_ranks], *blocks)


def _run(exchange: Exchange, group: Any) -> None:
    kind, reduction, dtype, ranks, given, wanted = exchange
    is_whole_group = ranks == list(range(group.size()))
    is_plain_sum = is_whole_group and reduction == "sum" and dtype in _SUMMED
    if kind == "all_gather" and is_whole_group:
        dist.all_gather_into_tensor(wanted, given, group=group)
    elif kind == "all_reduce" and is_plain_sum:
        dist.all_reduce(wanted.copy_(given).view(dtype), group=group)
    elif kind == "reduce_scatter" and is_plain_sum:
        dist.reduce_scatter_tensor(wanted.view(dtype), given.view(dtype), group=group)
    elif kind in ("all_gather", "all_to_all"):
        wanted.copy_(_swap_blocks(given, ranks, group))
    else:
        terms = _swap_blocks(given, ranks, group).view(dtype)
        wanted.copy_(_reduce(terms, reduction).view(torch.uint8))


def _swap_blocks(blocks: Tensor, ranks: list[int], group: Any) -> Tensor:
    """Sends each of `ranks` its block, or the only one, and returns theirs.

    All ranks of a grid reach a collective together, so no smaller group is needed.
    """
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    sent = blocks.expand(len(ranks), -1)[order]
    received = torch.empty_like(sent)
    counts = [int(rank in ranks) for rank in range(group.size())]
    dist.all_to_all_single(received, sent, counts, counts, group=group)
    return received[[order.index(position) for position in range(len(ranks))]]


def _reduce(terms: Tensor, reduction: str) -> Tensor:
    """Unlike the backends' maximum and minimum, these keep a NaN."""
    dtype = terms.dtype
    if dtype.is_floating_point:
        wide = terms if dtype == torch.float64 else terms.float()
    else:
        wide = terms.long()
    if reduction == "sum":
        total = wide.sum(0)
        return (total % 2 if dtype == torch.bool else total).to(dtype)
    # Flipping the sign bit orders unsigned numbers as signed ones.
    keys = wide ^ -(2**63) if dtype == torch.uint64 else wide
    best = keys.argmax(0, True) if reduction == "max" else keys.argmin(0, True)
    return wide.gather(0, best).to(dtype)


def connect(
    group: Any, device: Any, run: Callable[[Exchange, Any], None] | None = None
) -> Communicator:
    if group is None:
        raise TypeError("group: expected a ProcessGroup, got None")
    ranks, place = describe_group(group), _to_device(device)
    is_on_gpu = place.type == "cuda"

    def run_raw(raw: Any) -> None:
        if not raw.count:
            return
        with contextlib.ExitStack() as stack:
            if is_on_gpu:
                stack.enter_context(use_stream(place.index, raw.stream or 0))
            (run or _run)(_describe(raw, place), group)

    return from_callbacks(run_raw, ranks.rank, ranks.size, uses_device_memory=is_on_gpu)


def _to_device(device: Any) -> Any:
    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise ValueError(f'device: expected "cpu" or a CUDA device, got {device}')
    return torch.device(kind, int(index or 0)) if kind == "cuda" else torch.device(kind)
