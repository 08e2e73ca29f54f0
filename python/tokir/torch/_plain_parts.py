"""Follows plain parts, which PyTorch takes for copies, into modules and optimizers.

A layer with `group=` has such parameters, and so has any split module under DDP. The
layer cannot see who else holds them, so PyTorch's global hooks report that.
"""

import functools
import weakref
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .._callers import warn
from . import _checkpoints
from ._split import mark, read_mark

_split_modules: weakref.WeakSet[nn.Module] = weakref.WeakSet()


def _list_split_modules() -> list[nn.Module]:
    # A copy that is still being made has no attributes.
    return [module for module in _split_modules if "_tokir_split" in vars(module)]


def watch(module: nn.Module) -> None:
    split = module._tokir_split
    if split.ranks.size == 1 and split.mesh is None:
        return
    _watch_modules()
    _split_modules.add(module)
    if split.mesh is None:
        _watch_optimizers()
    for parameter in module.parameters(recurse=False):
        if not isinstance(parameter, DTensor):
            mark(parameter, split)


class Watcher:
    """An attribute by which the copies of a module of any class are watched too."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        _watch_modules()
        _split_modules.add(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return Watcher, (self._module,)


def find_groups() -> dict[int, str | None]:
    """The group of each plain part, by its `id`, even if FSDP has replaced the part."""
    return {
        id(parameter): module._tokir_split.ranks.name
        for module in _list_split_modules()
        for parameter in module.parameters(recurse=False)
        if module._tokir_split.mesh is None or not isinstance(parameter, DTensor)
    }


@functools.cache
def _watch_modules() -> None:
    register_module_parameter_registration_hook(_note_parameter)


@functools.cache
def _watch_optimizers() -> None:
    register_optimizer_step_pre_hook(_note_optimizer)


def _note_parameter(module: nn.Module, name: str, parameter: Tensor) -> None:
    # Any module comes here, even a wrapper whose `__getattr__` does not work yet.
    split = vars(module).get("_tokir_split")
    if split is None:
        _note_tie(module, name, parameter)
    elif hasattr(parameter, "_st_info"):
        _take_from_ddp(module, name, parameter)
    elif split.ranks.size > 1 and split.mesh is None and not read_mark(parameter):
        warn(
            f"{name}: torch.distributed.checkpoint would lose all but one rank's part"
            " if another module already holds this parameter. Tie that module to the"
            " layer's own parameter, or give the layer `mesh=`.",
            UserWarning,
        )
        mark(parameter, split)


def _note_tie(module: nn.Module, name: str, parameter: Tensor) -> None:
    if read_mark(parameter) is None:
        return
    _checkpoints.add_hooks(module)
    if isinstance(module, nn.Linear):
        warn(
            f"{name}: nn.Linear takes this rank's part for the whole weight: its logits"
            " are only a part, and nothing sums its input's gradient. Use ParallelHead,"
            " or `mesh=` and VocabParallel.",
            UserWarning,
        )


def _take_from_ddp(module: nn.Module, name: str, part: Tensor) -> None:
    """DDP has put a plain part in a DTensor's place.

    It would untie the weight, and drop it from the module in the first forward pass.
    """
    del part._st_info
    mark(part, module._tokir_split)
    _watch_optimizers()
    for holder in _list_split_modules():
        for key, held in holder.named_parameters(recurse=False):
            if isinstance(held, DTensor) and _is_behind(part, held):
                holder._parameters[key] = part
    if module._tokir_split.ranks.size == 1:
        return
    warn(
        f"{name}: DDP has replaced the DTensor of a layer with `mesh=` by a plain part."
        " An optimizer that was made before does not train it, and only tokir's"
        " clip_grad_norm_ sees all the parts. fully_shard keeps the DTensor.",
        UserWarning,
    )


def _is_behind(part: Tensor, tensor: Any) -> bool:
    return part.untyped_storage() is tensor.detach().to_local().untyped_storage()


def _note_optimizer(optimizer: Any, args: object, kwargs: object) -> None:
    if torch.compiler.is_compiling():
        return
    if _warn_of_parts not in optimizer._optimizer_state_dict_pre_hooks.values():
        optimizer.register_state_dict_pre_hook(_warn_of_parts)


def _warn_of_parts(optimizer: Any) -> None:
    if any(state and read_mark(key) for key, state in optimizer.state.items()):
        warn(
            "the optimizer's state for a split weight differs between the ranks, but"
            " torch.distributed.checkpoint would keep only one rank's. Save it on each"
            " rank, or give the layer `mesh=` and do not wrap it in DDP.",
            UserWarning,
        )
