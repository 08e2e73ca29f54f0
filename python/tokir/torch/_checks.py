"""Checks that name the caller's argument, in a form that torch.compile can trace."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
IDS = (torch.int32, torch.int64)


def _may_have_tangent(value: Tensor) -> bool:
    # The wrappers of torch.func hide the tangents of its outer transforms.
    return value.is_floating_point() and (
        torch._C._functorch.is_functorch_wrapped_tensor(value)
        or forward_ad.unpack_dual(value).tangent is not None
    )


def check_tensor(
    name: str,
    value: Any,
    dtypes: Sequence[torch.dtype] = (),
    *,
    rank: int | None = None,
    min_rank: int = 0,
    beside: Tensor | None = None,
) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name}: expected a tensor, got {type(value).__name__}")
    if dtypes and value.dtype not in dtypes:
        raise TypeError(f"{name}: expected one of {dtypes}, got {value.dtype}")
    if value.layout != torch.strided:
        raise TypeError(f"{name}: expected a dense tensor, got {value.layout}")
    if beside is not None and value.device != beside.device:
        raise TypeError(
            f"{name}: expected a tensor on {beside.device}, got {value.device}"
        )
    if rank is not None and value.ndim != rank:
        raise ValueError(f"{name}: expected {rank} dimensions, got {value.ndim}")
    if value.ndim < min_rank:
        raise ValueError(
            f"{name}: expected {min_rank} or more dimensions, got {value.ndim}"
        )
    # A custom op would drop the tangent, and its derivative would pass for zero.
    if forward_ad._current_level >= 0 and _may_have_tangent(value):
        raise NotImplementedError(f"{name}: tokir has no forward-mode derivatives")


def check_mask(name: str, mask: Any, beside: Tensor | None = None) -> None:
    check_tensor(name, mask, beside=beside)
    if mask.is_floating_point() or mask.is_complex():
        # It might be an additive mask, in which 0 marks the real tokens.
        raise TypeError(f"{name}: expected bool or integers, got {mask.dtype}")


def check_shape(name: str, value: Tensor, shape: Sequence[int]) -> None:
    if value.shape != shape:
        raise ValueError(
            f"{name}: expected the shape {list(shape)}, got {list(value.shape)}"
        )


def check_int(name: str, value: Any, minimum: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(
        value, (int, np.integer, torch.SymInt)
    ):
        raise TypeError(f"{name}: expected an int, got {type(value).__name__}")
    if minimum is not None and value < minimum:
        raise ValueError(f"{name}: expected at least {minimum}, got {value}")
    # On a symbolic size, this test would become a guard.
    if not torch.compiler.is_compiling() and not -(2**63) <= value < 2**63:
        raise ValueError(f"{name}: {value} does not fit in 64 bits")


def check_number(name: str, value: Any) -> None:
    if not isinstance(value, (int, float, np.integer, np.floating)):
        raise TypeError(f"{name}: expected a number, got {type(value).__name__}")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name}: expected one of {choices}, got {value!r}")
