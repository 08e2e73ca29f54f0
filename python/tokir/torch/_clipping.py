"""Gradient clipping for a model whose parameters are not all split alike."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm

from ._checks import check_number, check_tensor
from ._collectives import stack_ranks
from ._plain_parts import find_groups


def _measure(grads: list[Tensor], group: str | None, norm_type: float) -> Tensor:
    # An empty part has no infinity norm.
    norm = get_total_norm([grad for grad in grads if grad.numel()], norm_type)
    norm = norm.full_tensor() if isinstance(norm, DTensor) else norm
    norm = norm.to(grads[0].device, torch.float32)
    if group is None:
        return norm
    return torch.linalg.vector_norm(stack_ranks(norm, group), norm_type)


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
    groups = find_groups()
    by_ranks: dict[tuple[object, str | None], list[Tensor]] = defaultdict(list)
    for parameter in [parameters] if isinstance(parameters, Tensor) else parameters:
        check_tensor("parameters", parameter)
        if parameter.grad is not None:
            mesh = getattr(parameter, "device_mesh", None)
            by_ranks[mesh, groups.get(id(parameter))].append(parameter)
    norms = [
        _measure([parameter.grad for parameter in alike], group, norm_type)
        for (_, group), alike in by_ranks.items()
    ]
    total = get_total_norm(norms, norm_type, error_if_nonfinite)
    for alike in by_ranks.values():
        clip_grads_with_norm_(alike, max_norm, total)
    return total
