"""Penalties, biases and sampling, on logits whose columns may be split over ranks.

A parameter is a number, or a tensor with a value for each row. Every rank passes the
same ones. Nothing here has a gradient.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributed.tensor import DTensor

from .. import ops
from .._function import jit
from ..ops._sampling import MAX_INFERRED_TOP_K, TOP_P_OF
from ._checks import (
    FLOATS,
    IDS,
    check_choice,
    check_int,
    check_number,
    check_shape,
    check_tensor,
)
from ._columns import (
    Columns,
    compare_layouts,
    locate_columns,
    locate_unmerged_columns,
    wrap_like,
)
from ._split import to_whole
from ._split_programs import run_split


def _to_rows(name: str, value: Any, dtype: torch.dtype, logits: Tensor) -> Tensor:
    """A number becomes a tensor too, so that another value compiles nothing."""
    rows = logits.shape[:-1]
    if not isinstance(value, Tensor):
        (check_number if dtype.is_floating_point else check_int)(name, value)
        return logits.new_full(rows, value, dtype=dtype)
    value = to_whole(name, value)
    allowed = (*FLOATS, torch.float64) if dtype.is_floating_point else IDS
    check_tensor(name, value, allowed, beside=logits)
    if value.ndim:
        check_shape(name, value, rows)
    return value.detach().to(dtype).expand(rows)


def _to_floats(logits: Tensor, **given: Any) -> list[Tensor | None]:
    return [
        None if value is None else _to_rows(name, value, torch.float32, logits)
        for name, value in given.items()
    ]


def _to_lists(name: str, lists: Any, dtypes: Any, logits: Tensor) -> Tensor:
    lists = to_whole(name, lists)
    check_tensor(name, lists, dtypes, min_rank=1, beside=logits)
    check_shape(name, lists, (*logits.shape[:-1], lists.shape[-1]))
    return lists.detach()


def _name_given(**operands: Tensor | None) -> dict[str, Any]:
    return {name: value for name, value in operands.items() if value is not None}


def _locate_edited(
    logits: Tensor, group: Any, vocab_size: int | None, inplace: bool
) -> tuple[Tensor, Columns]:
    """Returns the part to overwrite."""
    part, columns = locate_unmerged_columns(logits, group, vocab_size)
    if part.requires_grad and torch.is_grad_enabled():
        raise ValueError(
            "logits: a penalty or a bias has no gradient; use detach() or no_grad()"
        )
    return part if inplace else part.clone(), columns


def _store(logits: Tensor, edited: Tensor) -> None:
    # A program cannot work in the memory of a strided tensor.
    if edited.data_ptr() != logits.data_ptr():
        logits.copy_(edited)


_penalize_in_place = jit(ops.penalize, donate="logits")
_bias_in_place = jit(ops.logit_bias, donate="logits")


@torch.library.custom_op("tokir::penalize_", mutates_args=["logits"])
def _penalize(
    logits: Tensor,
    prompt: Tensor,
    output: Tensor,
    repetition: Tensor | None,
    frequency: Tensor | None,
    presence: Tensor | None,
    vocab_size: int,
    offset: int,
    group_to_check: str | None,
) -> None:
    compare_layouts(logits, Columns(vocab_size, offset, group_to_check))
    given = _name_given(repetition=repetition, frequency=frequency, presence=presence)
    given |= {"vocab_size": vocab_size, "shard_offset": offset}
    _store(logits, _penalize_in_place(logits, prompt, output, **given))


def penalize(
    logits: Tensor,
    prompt: Tensor,
    output: Tensor,
    *,
    repetition: Tensor | float | None = None,
    frequency: Tensor | float | None = None,
    presence: Tensor | float | None = None,
    inplace: bool = False,
    group: Any = None,
    vocab_size: int | None = None,
) -> Tensor:
    """Lowers the logits of each row's earlier tokens. A DTensor stays one.

    The lists have ids, or -1 for none. `repetition` divides a positive logit of either
    list, and multiplies any other. An id that stands n times in `output` then loses
    `frequency * n + presence`.
    """
    part, columns = _locate_edited(logits, group, vocab_size, inplace)
    _penalize(
        part,
        _to_lists("prompt", prompt, IDS, part),
        _to_lists("output", output, IDS, part),
        *_to_floats(
            part, repetition=repetition, frequency=frequency, presence=presence
        ),
        *columns,
    )
    return logits if inplace else wrap_like(logits, part)


@torch.library.custom_op("tokir::logit_bias_", mutates_args=["logits"])
def _logit_bias(
    logits: Tensor,
    ids: Tensor,
    values: Tensor,
    vocab_size: int,
    offset: int,
    group_to_check: str | None,
) -> None:
    compare_layouts(logits, Columns(vocab_size, offset, group_to_check))
    shard: dict[str, Any] = {"vocab_size": vocab_size, "shard_offset": offset}
    _store(logits, _bias_in_place(logits, ids, values, **shard))


def logit_bias(
    logits: Tensor,
    ids: Tensor,
    values: Tensor,
    *,
    inplace: bool = False,
    group: Any = None,
    vocab_size: int | None = None,
) -> Tensor:
    """Adds each of `values` at its id, unless that is -1. A DTensor stays one."""
    part, columns = _locate_edited(logits, group, vocab_size, inplace)
    ids, values = (
        _to_lists("ids", ids, IDS, part),
        _to_lists("values", values, FLOATS, part),
    )
    check_shape("values", values, ids.shape)
    _logit_bias(part, ids, values, *columns)
    return logits if inplace else wrap_like(logits, part)


@torch.library.custom_op("tokir::sample", mutates_args=())
def _sample(
    logits: Tensor,
    seeds: Tensor,
    positions: Tensor,
    top_k: Tensor | None,
    temperature: Tensor | None,
    top_p: Tensor | None,
    min_p: Tensor | None,
    max_top_k: int | None,
    top_p_of: str,
    is_layout_known: bool,
    vocab_size: int,
    offset: int,
    group: str | None,
) -> Tensor:
    given = _name_given(temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p)
    given |= {"seeds": seeds, "positions": positions}
    options: dict[str, Any] = {"max_top_k": max_top_k, "top_p_of": top_p_of}
    if group is None:
        return ops.sample(logits, **given, **options, vocab_size=vocab_size).long()
    columns = Columns(vocab_size, offset, group)
    if not is_layout_known:
        compare_layouts(logits, columns)
    return run_split(ops.sample, columns, None, logits, given, **options)[0].long()


@_sample.register_fake
def _(logits: Tensor, *others: object) -> Tensor:
    return logits.new_empty(logits.shape[:-1], dtype=torch.int64)


def _bound_top_k(top_k: Any) -> int | None:
    """A power of two, so that few values of k need a program of their own."""
    if isinstance(top_k, int | np.integer) and top_k <= MAX_INFERRED_TOP_K:
        return 1 << max(int(top_k) - 1, 0).bit_length()
    return None


def sample(
    logits: Tensor,
    seeds: Tensor | int,
    positions: Tensor | int,
    *,
    temperature: Tensor | float | None = None,
    top_k: Tensor | int | None = None,
    top_p: Tensor | float | None = None,
    min_p: Tensor | float | None = None,
    max_top_k: int | None = None,
    top_p_of: str = "kept",
    group: Any = None,
    vocab_size: int | None = None,
) -> Tensor:
    """`[..., columns] -> [...]`: each row's token, or -1 at a negative position.

    `logits` is a DTensor, or this rank's columns in `group`. Those from `vocab_size` on
    are padding. A token depends only on its own row's logits, seed, position and
    parameters, and is the same on every rank and on any number of ranks.

    `top_p_of` is "kept" as in vLLM, "top_k" as in transformers, or "all" as in SGLang.
    A tensor of `top_k` beside `top_p` needs `max_top_k` to leave the logits split.
    """
    part, columns = locate_columns(logits, group, vocab_size)
    check_choice("top_p_of", top_p_of, TOP_P_OF)
    if max_top_k is not None:
        check_int("max_top_k", max_top_k, minimum=1)
    elif columns.group is not None:
        max_top_k = _bound_top_k(top_k)
    # PyTorch's own seeds are unsigned.
    if isinstance(seeds, int | np.uint64) and 2**63 <= seeds < 2**64:
        seeds = int(seeds) - 2**64
    return _sample(
        part.detach(),
        _to_rows("seeds", seeds, torch.int64, part),
        _to_rows("positions", positions, torch.int64, part),
        None if top_k is None else _to_rows("top_k", top_k, torch.int64, part),
        *_to_floats(part, temperature=temperature, top_p=top_p, min_p=min_p),
        max_top_k,
        top_p_of,
        isinstance(logits, DTensor),
        *columns,
    )
