"""Finds which columns of the whole logits a rank has."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Replicate

from ._checks import FLOATS, check_int, check_tensor
from ._collectives import Ranks, describe_group, find_stride, stack_ranks
from ._split import Split, describe_mesh, find_split

_checked_layouts: set[tuple[object, ...]] = set()


class Columns(NamedTuple):
    """What the custom ops take in place of a DTensor."""

    # The columns from here on are padding.
    vocab_size: int
    # The position of this rank's first column, were all the shards before it full.
    offset: int
    group: str | None


def guess_columns(width: int, ranks: Ranks, vocab_size: int | None) -> Columns:
    """Of plain shards, which are equal and padded, or split as a DTensor's are."""
    if vocab_size is None:
        vocab_size = width * ranks.size
    if ranks.name is None and vocab_size > width:
        raise ValueError(
            f"vocab_size: expected at most {width}, got {vocab_size}; a shard needs"
            " its `group`"
        )
    stride = max(width, find_stride(vocab_size, ranks.size))
    return Columns(vocab_size, stride * ranks.rank, ranks.name)


def find_columns(split: Split, vocab_size: int | None) -> Columns:
    if vocab_size is None:
        vocab_size = split.total
    if vocab_size > split.total:
        raise ValueError(
            f"vocab_size: expected at most {split.total}, got {vocab_size}"
        )
    stride = find_stride(split.total, split.ranks.size)
    return Columns(vocab_size, stride * split.ranks.rank, split.ranks.name)


def locate_columns(
    logits: Tensor, group: Any, vocab_size: int | None
) -> tuple[Tensor, Columns]:
    """Returns this rank's logits as a plain tensor, and where they lie."""
    check_tensor("logits", logits, FLOATS, min_rank=1)
    if vocab_size is not None:
        check_int("vocab_size", vocab_size, minimum=0)
    ranks = describe_group(group)
    if not isinstance(logits, DTensor):
        return logits, guess_columns(logits.shape[-1], ranks, vocab_size)
    if group is not None and ranks != describe_mesh("logits", logits.device_mesh):
        raise ValueError("group: expected None, or the group of the logits' mesh")
    split = find_split("logits", logits, (logits.ndim - 1,))
    return split.unwrap(logits), find_columns(split, vocab_size)


def locate_unmerged_columns(
    logits: Tensor, group: Any, vocab_size: int | None
) -> tuple[Tensor, Columns]:
    """For an op that needs the group only to compare layouts, which a DTensor knows."""
    part, columns = locate_columns(logits, group, vocab_size)
    if isinstance(logits, DTensor):
        columns = Columns(columns.vocab_size, columns.offset, None)
    return part, columns


def wrap_like(logits: Tensor, part: Tensor) -> Tensor:
    """Undoes `locate_columns`, for a result of the same shape."""
    if not isinstance(logits, DTensor):
        return part
    if logits.placements[0].is_replicate():
        return DTensor.from_local(part, logits.device_mesh, [Replicate()])
    return find_split("logits", logits, (logits.ndim - 1,)).to_dtensor(part)


class Layouts:
    """Compares the ranks' `Columns`, which each has guessed from its own width."""

    def __init__(self, width: int, columns: Columns, name: str = "logits") -> None:
        self._name = name
        vocab_size, offset, group = columns
        assert group
        self._group, self._key = group, (group, width, vocab_size)
        self._own = min(offset, vocab_size), min(offset + width, vocab_size), vocab_size
        self._all: Tensor | None = None

    def gather(self, words: Tensor) -> Tensor:
        """Stacks each rank's flat i32 `words`. The layouts travel along."""
        header = [words.new_full([1], number) for number in self._own]
        stacked = stack_ranks(torch.cat([*header, words]), self._group)
        self._all = stacked[:, : len(header)]
        return stacked[:, len(header) :]

    def check(self) -> None:
        # Reading the layouts makes a GPU wait, so there it happens once.
        if self._all is None or (self._all.is_cuda and self._key in _checked_layouts):
            return
        starts, ends, sizes = self._all.T.tolist()
        vocab_size = self._own[-1]
        if [*starts, vocab_size] != [0, *ends] or set(sizes) != {vocab_size}:
            raise ValueError(
                f"{self._name}: expected shards of one width, or else a `vocab_size` "
                "and shards of ceil(vocab_size / ranks) columns, with fewer in the last"
            )
        _checked_layouts.add(self._key)


def compare_layouts(logits: Tensor, columns: Columns) -> None:
    """For an op with no collective that the layouts could travel in."""
    if columns.group is not None:
        layouts = Layouts(logits.shape[-1], columns)
        layouts.gather(logits.new_empty(0, dtype=torch.int32))
        layouts.check()
