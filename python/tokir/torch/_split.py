"""How a tensor is split over ranks, and its two forms: a DTensor and a plain part."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Shard

from ._collectives import Ranks, all_gather, describe_group, find_group


class Split(NamedTuple):
    """Dimension `dim`, of size `total`, is split as `torch.chunk` splits it."""

    ranks: Ranks
    dim: int
    total: int
    # None where the parts are plain tensors.
    mesh: Any = None

    def locate(self) -> tuple[int, int]:
        """The start and the length of this rank's part."""
        return self.ranks.locate(self.total)

    def widen(self, part: Tensor) -> tuple[int, ...]:
        """The shape of the whole tensor."""
        return *part.shape[: self.dim], self.total, *part.shape[self.dim + 1 :]

    def gather(self, part: Tensor) -> Tensor:
        if self.ranks.name is None:
            return part
        return all_gather(part, self.dim, self.locate()[0], self.total, self.ranks.name)

    def to_dtensor(self, part: Tensor) -> Tensor:
        mesh, shape = self.mesh, self.widen(part)
        if mesh is None:
            assert self.ranks.name
            mesh = DeviceMesh.from_group(find_group(self.ranks.name), part.device.type)
        strides = [1]
        for size in shape[:0:-1]:
            strides.insert(0, strides[0] * size)
        return DTensor.from_local(
            part, mesh, [Shard(self.dim)], shape=torch.Size(shape), stride=(*strides,)
        )

    def unwrap(self, tensor: Any) -> Tensor:
        """`to_local`, for a DTensor that is split in this way."""
        if self.dim == 0 or self.total % self.ranks.size == 0:
            return tensor.to_local()
        return _Unwrap.apply(tensor, self)

    def to_part(self, name: str, tensor: Tensor) -> Tensor:
        """Takes either form, and refuses a tensor that is split in another way."""
        if isinstance(tensor, DTensor):
            found = find_split(name, tensor, (self.dim,))
            if found.ranks != self.ranks:
                raise ValueError(f"{name}: expected a DTensor on the layer's own mesh")
            # Some ranks' parts may fit, and they would wait for the others.
            if found.total != self.total:
                raise ValueError(
                    f"{name}: expected {self.total} along dimension {self.dim},"
                    f" got {found.total}"
                )
            tensor = found.unwrap(tensor)
        length = self.locate()[1]
        if self.ranks.size > 1 and tensor.shape[self.dim] != length:
            raise ValueError(
                f"{name}: expected this rank's {length} of {self.total} along dimension"
                f" {self.dim}, got {tensor.shape[self.dim]}"
            )
        return tensor


class _Unwrap(torch.autograd.Function):
    """`to_local` takes its gradient's strides from the part's, as if all were equal.

    The ranks then disagree on them, and some replicate the gradient on their own.
    """

    @staticmethod
    def forward(ctx: Any, tensor: Any, split: Split) -> Tensor:
        ctx.split, part = split, tensor.to_local()
        return part.view_as(part)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.split.to_dtensor(grad.contiguous()), None


def describe_mesh(name: str, mesh: Any) -> Ranks:
    if not isinstance(mesh, DeviceMesh):
        raise TypeError(f"{name}: expected a DeviceMesh, got {type(mesh).__name__}")
    if mesh.ndim != 1:
        raise ValueError(
            f'{name}: expected a mesh of one dimension, such as mesh["tp"],'
            f" got one of {mesh.ndim}"
        )
    coordinate = mesh.get_coordinate()
    if coordinate is None:
        raise ValueError(f"{name}: this process is not in the mesh")
    group = mesh.get_group()
    # Collectives order the parts by the group's ranks, and DTensors by the mesh's.
    if coordinate[0] != group.rank():
        raise ValueError(f"{name}: expected a mesh whose ranks are in ascending order")
    return describe_group(group)


def choose_split(group: Any, mesh: Any, dim: int, total: int) -> Split:
    """Takes a layer's keywords."""
    if mesh is None:
        return Split(describe_group(group), dim, total)
    if group is not None:
        raise ValueError("mesh: expected either a `mesh` or a `group`, got both")
    return Split(describe_mesh("mesh", mesh), dim, total, mesh)


def find_split(name: str, tensor: Any, dims: tuple[int, ...]) -> Split:
    """Of a DTensor that is split along one of `dims`, or else whole on each rank."""
    ranks, placement = describe_mesh(name, tensor.device_mesh), tensor.placements[0]
    if placement.is_replicate():
        return Split(describe_group(None), dims[0], tensor.shape[dims[0]])
    for dim in dims:
        if placement == Shard(dim):
            return Split(ranks, dim, tensor.shape[dim], tensor.device_mesh)
    wanted = ", ".join(f"Shard({dim})" for dim in dims)
    raise ValueError(f"{name}: expected {wanted} or Replicate(), got {placement!r}")


def to_whole(name: str, tensor: Any) -> Any:
    """Unwraps an argument of which every rank must hold all, such as the ids."""
    if not isinstance(tensor, DTensor):
        return tensor
    if not all(placement.is_replicate() for placement in tensor.placements):
        raise ValueError(f"{name}: expected Replicate(), got {tensor.placements}")
    return tensor.to_local()


def mark(parameter: Tensor, split: Split) -> Tensor:
    """Says that a plain parameter is a part, in Megatron's way and in ours."""
    if split.ranks.size > 1:
        parameter.tensor_model_parallel = True
        parameter.partition_dim, parameter.partition_stride = split.dim, 1
        # `torch.load` accepts only built-in types among a parameter's attributes.
        parameter._tokir_part = *split.ranks, split.total
    return parameter


def read_mark(parameter: Tensor) -> Split | None:
    if not hasattr(parameter, "_tokir_part"):
        return None
    name, rank, size, total = parameter._tokir_part
    return Split(Ranks(name, rank, size), parameter.partition_dim, total)
