"""Calls that skip PyTorch's dispatcher and our checks, which outlast a small kernel.

The runtime refuses arguments that do not fit a program. The caller then takes the long
way, which says what is wrong in its own terms.
"""

import torch
from torch import _C, Tensor, nn
from torch.autograd import forward_ad, profiler

_PLAIN = (Tensor, nn.Parameter)


def is_unobserved(x: Tensor, other: Tensor | None) -> bool:
    """Whether no autograd, tracer, mode or profiler would see a custom op on these.

    `other` is an argument that takes no gradient.
    """
    return not (
        torch.compiler.is_compiling()
        or type(x) not in _PLAIN
        or (other is not None and type(other) not in _PLAIN)
        or (x.requires_grad and _C.is_grad_enabled())
        or _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or forward_ad._current_level >= 0
        or profiler._is_profiler_enabled
    )


def make_example(shape: tuple[int, ...], dtype: torch.dtype, device: object) -> Tensor:
    """An argument for `Function.compile`, which takes next to no memory."""
    example = torch.empty((), dtype=dtype, device=device).expand(shape)
    if not (example.is_cpu or example.is_cuda):
        raise TypeError(f"no program runs on {device}")
    return example
