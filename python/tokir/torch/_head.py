"""A language model's head, with its vocabulary split over ranks."""

import functools
import math
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, Replicate

from ._checks import check_int, check_shape, check_tensor
from ._collectives import GatherAndShare, Ranks, Share, find_group, stack_ranks
from ._lookup import check_sequence_dim
from ._parameters import SplitModule, draw
from ._split import Split, choose_split, describe_mesh, find_split


def _sum_lengths(length: int, ranks: Ranks, like: Tensor) -> int:
    """The length of a sequence of which each rank has a plain part."""
    assert ranks.name
    lengths = stack_ranks(like.new_full([], length, dtype=torch.int64), ranks.name)
    found = lengths.tolist()
    total: int = sum(found)
    wanted = [ranks._replace(rank=rank).locate(total)[1] for rank in range(ranks.size)]
    if found != wanted:
        raise ValueError(
            f"hidden_states: expected parts of {wanted} tokens, got {found}"
        )
    return total


@torch.library.custom_op("tokir::check_equal_lengths", mutates_args=())
def _check_equal_lengths(x: Tensor, dim: int, group: str) -> Tensor:
    """Returns a copy, since a graph drops an op whose result is not used."""
    ranks = Ranks(group, 0, find_group(group).size())
    if _sum_lengths(x.shape[dim], ranks, x) != x.shape[dim] * ranks.size:
        raise ValueError(
            "hidden_states: under torch.compile, parts of unequal length must be"
            " a DTensor"
        )
    return x.clone()


_check_equal_lengths.register_fake(lambda x, dim, group: torch.empty_like(x))
_check_equal_lengths.register_autograd(lambda ctx, grad: (grad, None, None))


def _unwrap(
    states: Tensor, ranks: Ranks, sequence_dim: int | None
) -> tuple[Tensor, Split | None]:
    """Returns this rank's states, and how they are split if they are."""
    if isinstance(states, DTensor):
        if describe_mesh("hidden_states", states.device_mesh) != ranks:
            raise ValueError("hidden_states: expected a DTensor on the head's own mesh")
        if states.placements[0].is_partial():
            states = states.redistribute(placements=[Replicate()])
        split = find_split("hidden_states", states, tuple(range(states.ndim)))
        return split.unwrap(states), split if split.ranks.size > 1 else None
    if sequence_dim is not None and sequence_dim >= states.ndim - 1:
        raise ValueError(
            f"hidden_states: the tokens have no dimension {sequence_dim} to gather"
        )
    if sequence_dim is None or ranks.name is None:
        return states, None
    length = states.shape[sequence_dim]
    if not torch.compiler.is_compiling():
        return states, Split(ranks, sequence_dim, _sum_lengths(length, ranks, states))
    states = _check_equal_lengths(states, sequence_dim, ranks.name)
    return states, Split(ranks, sequence_dim, length * ranks.size)


def share_states(states: Tensor, ranks: Ranks, sequence_dim: int | None) -> Tensor:
    """Returns all the tokens' states, whose gradient is summed over the ranks."""
    states, tokens = _unwrap(states, ranks, sequence_dim)
    if tokens is not None:
        part = tokens.dim, tokens.locate()[0], tokens.total
        return GatherAndShare.apply(states, *part, ranks.name)
    return states if ranks.name is None else Share.apply(states, ranks.name)


def project_split(
    split: Split,
    sequence_dim: int | None,
    gather_output: bool,
    states: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
) -> Tensor:
    """`F.linear`, for a weight and a bias in either of their forms."""
    weight = split.to_part("weight", weight)
    bias = None if bias is None else split.to_part("bias", bias)
    check_tensor("hidden_states", states, min_rank=1, beside=weight)
    check_shape("hidden_states", states, (*states.shape[:-1], weight.shape[1]))
    states = share_states(states, split.ranks, sequence_dim)
    logits = nn.functional.linear(states, weight, bias)
    columns = Split(split.ranks, logits.ndim - 1, split.total, split.mesh)
    if gather_output:
        return columns.gather(logits)
    return logits if split.mesh is None else columns.to_dtensor(logits)


def reset_head(module: nn.Module) -> None:
    """Draws from the range that `nn.Linear` uses."""
    bound = 1 / math.sqrt(max(module.in_features, 1))
    fill = functools.partial(nn.init.uniform_, a=-bound, b=bound)
    for parameter in (module.weight, module.bias):
        if parameter is not None:
            draw(parameter, module._tokir_split, fill)


class ParallelHead(SplitModule):
    """`nn.Linear`, with its rows split as those of a `ParallelEmbedding` are.

    It returns this rank's columns of the logits: as a DTensor if it has a `mesh`, and
    plain if it has a `group`. With `gather_output` it returns them all. It takes whole
    states, or this rank's part of `sequence_dim`, and sums their gradient.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = False,
        *,
        mesh: Any = None,
        group: Any = None,
        gather_output: bool = False,
        sequence_dim: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        check_int("in_features", in_features, minimum=0)
        check_int("out_features", out_features, minimum=0)
        check_sequence_dim(sequence_dim)
        shape = int(out_features), int(in_features)
        super().__init__(choose_split(group, mesh, 0, shape[0]))
        self.out_features, self.in_features = shape
        self.gather_output, self.sequence_dim = gather_output, sequence_dim
        self.weight = self._make_parameter(shape, device, dtype)
        self.register_parameter(
            "bias", self._make_parameter(shape[:1], device, dtype) if bias else None
        )
        self.reset_parameters()

    @classmethod
    def from_linear(cls, layer: nn.Linear, **options: Any) -> Self:
        """Copies this rank's part of a layer. Takes the constructor's keywords."""
        cls._check_source(layer, nn.Linear)
        out_features, in_features = layer.weight.shape
        has_bias = layer.bias is not None
        return cls._copy(layer, in_features, out_features, has_bias, **options)

    def reset_parameters(self) -> None:
        reset_head(self)

    def forward(self, hidden_states: Tensor) -> Tensor:
        options = self._tokir_split, self.sequence_dim, self.gather_output
        return project_split(*options, hidden_states, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"{self.in_features}, {self.out_features}"
        return f"{sizes}, bias={self.bias is not None}{self._describe_ranks()}"
