"""Masks for a padded vocabulary, as data for runtimes that add them to the logits."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._abi import name_element_type
from ._arrays import DTYPE_NAMES, dtypes
from .ops._builder import to_int

__all__ = ["Split", "TailMask", "choose_split", "full_mask", "tail_mask"]


class Split(NamedTuple):
    # The mesh axis that splits the vocabulary, or None.
    axis: int | None
    shards: int


class TailMask(NamedTuple):
    # [1, 1, batch, tail_width * shards], to be split as the logits are. Each shard
    # adds its part to its last `tail_width` columns.
    mask: NDArray[Any]
    tail_width: int
    shard_width: int


def choose_split(mesh_shape: Sequence[int], axis: int = 0) -> Split:
    """The only axis of a rows x columns mesh that is longer than 1, or else `axis`."""
    if not isinstance(mesh_shape, Sequence):
        raise TypeError(f"mesh_shape: expected (rows, columns), got {mesh_shape!r}")
    if len(mesh_shape) != 2:
        raise ValueError(f"mesh_shape: expected (rows, columns), got {mesh_shape!r}")
    sizes = [to_int("mesh_shape", size, minimum=1) for size in mesh_shape]
    if to_int("axis", axis) not in (0, 1):
        raise ValueError(f"axis: expected 0 or 1, got {axis}")
    long_axes = [i for i, size in enumerate(sizes) if size > 1]
    if not long_axes:
        return Split(None, 1)
    chosen = long_axes[0] if len(long_axes) == 1 else int(axis)
    return Split(chosen, sizes[chosen])


def full_mask(
    vocab_size: int, padded_size: int, batch: int, *, dtype: Any = np.float32
) -> NDArray[Any] | None:
    """`[1, 1, batch, padded_size]`, with the lowest finite value on the padding.

    Returns None if there is no padding, and a tensor if `dtype` is PyTorch's.
    """
    tail, lowest = _check(vocab_size, padded_size, batch), _get_lowest(dtype)
    return _build(batch, padded_size, tail, lowest) if tail else None


def tail_mask(
    vocab_size: int,
    padded_size: int,
    batch: int,
    mesh_shape: Sequence[int],
    *,
    axis: int = 0,
    tile: int = 32,
    dtype: Any = np.float32,
) -> TailMask | None:
    """A mask for only the last columns of each shard.

    Returns None unless there is padding, the shards are equal, the last one holds all
    the padding, and both the padding and the rest of that shard are whole tiles.
    """
    tail, lowest = _check(vocab_size, padded_size, batch), _get_lowest(dtype)
    tile = to_int("tile", tile, minimum=1)
    shards = choose_split(mesh_shape, axis).shards
    width, uneven = divmod(int(padded_size), shards)
    if uneven or not 0 < tail <= width or tail % tile or (width - tail) % tile:
        return None
    return TailMask(_build(batch, tail * shards, tail, lowest), tail, width)


def _check(vocab_size: int, padded_size: int, batch: int) -> int:
    """Returns the width of the padding."""
    real = to_int("vocab_size", vocab_size, minimum=0)
    to_int("batch", batch, minimum=0)
    return to_int("padded_size", padded_size, minimum=real) - real


def _to_numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """Also takes MLIR's names. To NumPy, "f16" would be a float of 16 bytes."""
    names = [name_element_type(i) for i in range(len(DTYPE_NAMES))]
    if isinstance(dtype, str) and dtype in names:
        return dtypes[names.index(dtype)]
    if isinstance(dtype, str) and dtype in DTYPE_NAMES:
        return dtypes[DTYPE_NAMES.index(dtype)]
    return np.dtype(dtype)  # type: ignore[no-any-return]


def _get_lowest(dtype: Any) -> Any:
    """Returns a NumPy scalar, or for a type of PyTorch's a tensor."""
    if type(dtype).__module__ == "torch" and dtype.is_floating_point:
        torch = sys.modules["torch"]
        return torch.tensor(torch.finfo(dtype).min, dtype=dtype)
    try:
        kind = _to_numpy_dtype(dtype)
        if issubclass(kind.type, np.floating):
            return np.finfo(kind).min
        # Only this package makes other floats, so it is there if `kind` is one.
        import ml_dtypes

        if kind.kind != "c":
            return kind.type(ml_dtypes.finfo(kind).min)  # type: ignore[no-untyped-call]
    except (ImportError, TypeError, ValueError):
        pass
    raise TypeError(
        f"dtype: expected a float type of PyTorch's, or of NumPy's, which needs the"
        f" package ml_dtypes for bf16 and f8, got {dtype!r}"
    )


def _build(batch: int, width: int, tail: int, lowest: Any) -> Any:
    shape = 1, 1, int(batch), int(width)
    if isinstance(lowest, np.generic):
        mask = np.zeros(shape, lowest.dtype)
    else:
        mask = lowest.new_zeros(shape)
    mask[..., width - tail :] = lowest
    return mask
