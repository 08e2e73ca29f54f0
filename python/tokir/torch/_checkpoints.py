"""State dicts of the modules that hold split parameters.

A part is saved as a DTensor. It loads from that, from a plain part, or from the whole.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, distribute_tensor

from .._callers import warn
from ._split import Split, mark, read_mark

_FSDP2 = "torch.distributed.fsdp._fully_shard"


def add_hooks(module: nn.Module) -> None:
    if _save not in module._state_dict_hooks.values():
        module.register_state_dict_post_hook(_save)
        module.register_load_state_dict_pre_hook(_load)


def _list_split(module: nn.Module, prefix: str) -> Iterator[tuple[str, Tensor, Split]]:
    for name, parameter in module.named_parameters(recurse=False):
        if split := getattr(module, "_tokir_split", None) or read_mark(parameter):
            yield prefix + name, parameter, split


def _save(module: nn.Module, state: Any, prefix: str, metadata: object) -> None:
    for key, parameter, split in _list_split(module, prefix):
        if split.ranks.size == 1:
            continue
        if type(state.get(key)) is Tensor:
            state[key] = split.to_dtensor(state[key])
        elif isinstance(parameter, DTensor) and split.mesh is None:
            warn(
                f"{key}: this rank's part of a layer with `group=` has been sharded"
                " again, so torch.distributed.checkpoint would keep only one rank's"
                " part. Give the layer `mesh=` instead.",
                UserWarning,
            )


def _reshard(module: nn.Module) -> None:
    """FSDP2 may keep a parameter gathered after a forward pass.

    It shards it again before a load, but its hook for that runs after ours.
    """
    for hook in module._state_dict_pre_hooks.values():
        if getattr(hook, "__module__", "").startswith(_FSDP2):
            hook(module, "", False)


def _load(
    module: nn.Module, state: Any, prefix: str, metadata: Any, *others: object
) -> None:
    _reshard(module)
    for key, parameter, split in _list_split(module, prefix):
        if isinstance(state.get(key), Tensor):
            state[key] = _fit(key, state[key], parameter, split)
            if metadata.get("assign_to_params_buffers") and type(state[key]) is Tensor:
                state[key] = mark(nn.Parameter(state[key]), split)


def _fit(key: str, given: Tensor, parameter: Tensor, split: Split) -> Tensor:
    """Returns what does not fit as it is, for `load_state_dict` to report."""
    if not isinstance(parameter, DTensor):
        return _take_part(key, given, split)
    mesh = parameter.device_mesh
    if split.mesh is not None and mesh.ndim == 1:
        part = _take_part(key, given, split)
        fits = part.shape == parameter.to_local().shape
        return split.to_dtensor(part) if fits else given
    # FSDP has sharded it again.
    if isinstance(given, DTensor):
        return given
    if split.mesh is None:
        given = _take_part(key, given, split)
    if given.shape != parameter.shape:
        return given
    placements = parameter.placements
    return distribute_tensor(given.detach(), mesh, placements, src_data_rank=None)


def _take_part(key: str, given: Tensor, split: Split) -> Tensor:
    ranks, dim = split.ranks, split.dim
    if isinstance(given, DTensor):
        mesh = given.device_mesh
        found = tuple(mesh.shape), tuple(mesh.get_coordinate() or ())
        is_ours = found == ((ranks.size,), (ranks.rank,))
        if not is_ours or not given.placements[0].is_shard(dim):
            raise ValueError(
                f"{key}: expected part {ranks.rank} of {ranks.size} along dimension"
                f" {dim}, got part {list(found[1])} of {list(found[0])} with"
                f" {given.placements}"
            )
        if given.shape[dim] != split.total:
            raise RuntimeError(
                f"{key}: size mismatch, expected {split.total} along dimension {dim},"
                f" got {given.shape[dim]}"
            )
        return given.detach().to_local()
    if ranks.size == 1 or given.shape[dim : dim + 1] != (split.total,):
        return given
    # With `assign=True`, a view would keep the whole tensor alive.
    part = given.detach().narrow(dim, *split.locate())
    return part.clone(memory_format=torch.contiguous_format)
