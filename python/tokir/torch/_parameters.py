"""The parameters of split modules: making them, and drawing their first values.

All parameters of such a module are split alike, and its `_tokir_split` says how.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor
from torch.distributed.tensor._utils import compute_local_shape_and_global_offset

from . import _checkpoints, _plain_parts
from ._checks import FLOATS
from ._split import Split, mark


class SplitModule(nn.Module):
    """With a mesh, the parameters are DTensors. Else they are this rank's parts."""

    weight: Tensor

    def __init__(self, split: Split) -> None:
        super().__init__()
        self._tokir_split = split
        # Of this rank's part in the whole weight, along the split.
        self.offset = split.locate()[0]
        track(self)

    def _make_parameter(
        self, shape: Sequence[int], device: Any, dtype: torch.dtype | None
    ) -> Tensor:
        if dtype not in (None, *FLOATS):
            raise TypeError(f"dtype: expected one of {FLOATS}, got {dtype}")
        split, sizes = self._tokir_split, list(shape)
        sizes[split.dim] = split.locate()[1]
        part = torch.empty(sizes, device=device, dtype=dtype)
        if split.mesh is not None:
            return nn.Parameter(split.to_dtensor(part))
        return mark(nn.Parameter(part), split)

    @staticmethod
    def _check_source(layer: nn.Module, kind: Any) -> None:
        found = type(layer).__name__
        if not isinstance(layer, kind):
            raise TypeError(f"layer: expected nn.{kind.__name__}, got {found}")
        if type(layer).forward is not kind.forward:
            raise TypeError(
                f"layer: {found} has a `forward` of its own, which the copy would lose."
                " VocabParallel keeps it."
            )

    @classmethod
    def _copy(cls, layer: nn.Module, *arguments: Any, **options: Any) -> Self:
        options = {"device": layer.weight.device, "dtype": layer.weight.dtype} | options
        copy: Self = nn.utils.skip_init(cls, *arguments, **options)
        wholes = {name: getattr(layer, name) for name, _ in copy.named_parameters()}
        copy.load_state_dict({name: whole.detach() for name, whole in wholes.items()})
        for name, parameter in copy.named_parameters():
            parameter.requires_grad_(wholes[name].requires_grad)
        copy.train(layer.training)
        return copy

    def gather_weight(self) -> Tensor:
        """Returns the whole weight. All ranks must call this."""
        weight, split = self.weight.detach(), self._tokir_split
        if isinstance(weight, DTensor):
            weight = weight.full_tensor()
            if split.mesh is not None:
                return weight
        return split.gather(weight)

    # A copy, or a move to another kind of device, makes new parameters.
    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        super()._apply(*args, **kwargs)
        _plain_parts.watch(self)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _plain_parts.watch(self)

    def _describe_ranks(self) -> str:
        size = self._tokir_split.ranks.size
        return f", ranks={size}" if size > 1 else ""


def track(module: nn.Module) -> None:
    """For a module that has just been given its `_tokir_split`."""
    _plain_parts.watch(module)
    _checkpoints.add_hooks(module)


def draw(parameter: Tensor, split: Split, fill: Callable[..., object]) -> None:
    """Calls `fill(part, generator=)`. Ranks that share a seed get different parts.

    They also take equally much from the default generator, whatever their parts' sizes.
    """
    part, index, count = parameter.detach(), split.ranks.rank, split.ranks.size
    if isinstance(parameter, DTensor):
        part, mesh = part.to_local(), parameter.device_mesh
        if split.mesh is not None:
            index, count = 0, 1
        for axis, placement in enumerate(parameter.placements):
            if not placement.is_replicate():
                index = index * mesh.size(axis) + mesh.get_local_rank(axis)
                count *= mesh.size(axis)
    generator = None
    if count > 1 and not part.is_meta:
        seed = int(torch.randint(2**62, (), device="cpu")) + index
        generator = torch.Generator(part.device).manual_seed(seed)
    fill(part, generator=generator)


def clear_row(table: Tensor, split: Split, row: int) -> None:
    """Takes a row of the whole table, which another rank may hold."""
    part = table.detach()
    if split.dim == 0 and not (isinstance(table, DTensor) and split.mesh is not None):
        row -= split.locate()[0]
    if isinstance(table, DTensor):
        layout = table.shape, table.device_mesh, table.placements
        part = part.to_local()
        row -= compute_local_shape_and_global_offset(*layout)[1][0]
    if 0 <= row < len(part):
        part[row].zero_()
