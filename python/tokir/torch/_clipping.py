"""Gradient clipping for a model whose parameters are not all split alike."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Replicate
from torch.nn.utils import get_total_norm

from ._checks import check_number, check_tensor
from ._collectives import stack_ranks
from ._plain_parts import find_groups


def _to_part(grad: Tensor) -> Tensor:
    return grad.to_local() if isinstance(grad, DTensor) else grad


def _locate(grad: Tensor) -> tuple[Tensor, list[str]]:
    """This rank's part of a gradient, and the groups that hold the other parts."""
    if not isinstance(grad, DTensor):
        return grad, []
    mesh = grad.device_mesh
    # A sequence-parallel weight's gradient has yet to be summed.
    summed = [Replicate() if each.is_partial() else each for each in grad.placements]
    if tuple(summed) != grad.placements:
        grad = grad.redistribute(placements=summed)
    axes = [axis for axis, each in enumerate(summed) if not each.is_replicate()]
    return grad.to_local(), [mesh.get_group(axis).group_name for axis in axes]


def _measure(parts: list[Tensor], groups: tuple[str, ...], norm_type: float) -> Tensor:
    # An empty part has no infinity norm.
    norm = get_total_norm([part for part in parts if part.numel()], norm_type)
    norm = norm.to(parts[0].device, torch.float32)
    for group in groups:
        norm = torch.linalg.vector_norm(stack_ranks(norm, group), norm_type)
    return norm


@torch.no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """PyTorch's, for any mix of whole tensors, plain parts and DTensors on any meshes.

    Returns the norm of the whole gradients, as a plain tensor. All ranks must call it.
    """
    check_number("max_norm", max_norm)
    check_number("norm_type", norm_type)
    if not norm_type > 0:
        raise ValueError(f"norm_type: expected a positive number, got {norm_type}")
    plain_groups = find_groups()
    by_groups: dict[tuple[str, ...], list[Tensor]] = defaultdict(list)
    by_device: dict[torch.device, list[Tensor]] = defaultdict(list)
    for parameter in [parameters] if isinstance(parameters, Tensor) else parameters:
        check_tensor("parameters", parameter)
        if parameter.grad is not None:
            part, groups = _locate(parameter.grad)
            if group := plain_groups.get(id(parameter)):
                groups.append(group)
            by_groups[tuple(groups)].append(part)
            by_device[part.device].append(_to_part(parameter.grad))
    norms = [_measure(parts, key, norm_type) for key, parts in by_groups.items()]
    total = get_total_norm(norms, norm_type, error_if_nonfinite)
    factor = (max_norm / (total + 1e-6)).clamp(max=1)
    # PyTorch does not scale a DTensor that has yet to be summed, so take its part.
    for device, parts in by_device.items():
        torch._foreach_mul_(parts, factor.to(device))
    return total
