"""Runs an op on split logits as a sharded program, whose rule merges the answers."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from .._function import Function, jit
from .._program import Program
from ._collectives import find_group, find_stride
from ._columns import Columns, Layouts
from ._communicator import Exchange, connect

# An operand's name, its type, and its shape for one token.
_Operand = tuple[str, torch.dtype, tuple[int, ...]]


@functools.cache
def _compile(
    op: Function[...],
    num_ranks: int,
    stride: int,
    operands: tuple[_Operand, ...],
    device: str,
    **options: Any,
) -> Program:
    """For logits of `[tokens, stride]` on each rank, and other operands whole."""
    names = [name for name, _, _ in operands[1:]]
    shapes = [(num_ranks * stride,), *(shape for _, _, shape in operands[1:])]
    arrays = [
        torch.empty(2, *shape, dtype=dtype, device="meta")
        for shape, (_, dtype, _) in zip(shapes, operands, strict=True)
    ]

    def on_shards(logits: Any, *others: Any) -> Any:
        # For lists of any length, gathering the logits could be the cheaper way.
        for size in (size for x in others for size in x.shape[1:]):
            size.specialize()
        return op(logits, **dict(zip(names, others, strict=True)), **options)

    whole = {f"others{i}": () for i in range(len(names))}
    shardings = {"logits": (None, 0), **whole}
    function = jit(on_shards, grid=(num_ranks,), shardings=shardings, device=device)
    return function.compile(*arrays)


def run_split(
    op: Function[...],
    columns: Columns,
    words_per_token: int | None,
    logits: Tensor,
    others: dict[str, Tensor],
    **options: Any,
) -> list[Tensor]:
    """Each of `others` starts with the logits' leading dimensions.

    For an op with a single all-gather, `words_per_token` is the most that it sends, in
    i32s. The ranks' layouts then travel along. Otherwise the caller compares them.
    """
    assert columns.group
    group = find_group(columns.group)
    *tokens, width = logits.shape
    count, size = math.prod(tokens), group.size()
    stride = max(width, find_stride(columns.vocab_size, size))
    if group.rank():
        stride = columns.offset // group.rank()
    if width < stride:
        logits = torch.nn.functional.pad(logits, (0, stride - width))
    arrays = {
        name: array.reshape(count, *array.shape[len(tokens) :])
        for name, array in {"logits": logits, **others}.items()
    }
    operands = tuple((name, x.dtype, (*x.shape[1:],)) for name, x in arrays.items())
    options["vocab_size"] = columns.vocab_size
    program = _compile(op, size, stride, operands, str(logits.device), **options)

    layouts = Layouts(width, columns)

    def gather(exchange: Exchange, group: object) -> None:
        assert words_per_token and exchange.kind == "all_gather"
        sent = exchange.input.flatten()
        # Ranks that disagree on the layout must still send equally much.
        spare = sent.new_zeros(4 * count * words_per_token - len(sent))
        stacked = layouts.gather(torch.cat([sent, spare]).view(torch.int32))
        exchange.output.copy_(stacked.view(torch.uint8)[:, : len(sent)])

    communicator = connect(group, logits.device, gather if words_per_token else None)
    try:
        returned = program(*arrays.values(), communicator=communicator)
    finally:
        layouts.check()
    results = returned if isinstance(returned, tuple) else [returned]
    # Autograd would refuse in-place changes to a result that is a view.
    return [x.view((*tokens, *x.shape[1:])).detach() for x in results]
