"""Embedding layers whose table is split over a process group."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from . import _embedding_ops
from ._checks import FLOATS, IDS, check_choice, check_int, check_number, check_tensor
from ._collectives import (
    all_gather,
    as_shard,
    describe_group,
    from_shard,
    reduce_scatter,
)


class _SplitTable(nn.Module):
    """`weight` is this rank's rows or columns, with no padding."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        group: Any,
        split: str,
        sequence_dim: int | None,
        device: Any,
        dtype: torch.dtype | None,
    ) -> None:
        super().__init__()
        check_int("num_embeddings", num_embeddings, minimum=0)
        check_int("embedding_dim", embedding_dim, minimum=0)
        check_choice("split", split, ("rows", "columns"))
        if sequence_dim is not None:
            check_int("sequence_dim", sequence_dim, minimum=0)
            if split != "rows":
                raise ValueError('sequence_dim: only split="rows" can reduce-scatter')
        if dtype not in (None, *FLOATS):
            raise TypeError(f"dtype: expected one of {FLOATS}, got {dtype}")
        self.num_embeddings = int(num_embeddings)
        self.embedding_dim = int(embedding_dim)
        self.split, self.sequence_dim = split, sequence_dim
        self._ranks = describe_group(group)
        self._dim = 0 if split == "rows" else 1
        shape = [self.num_embeddings, self.embedding_dim]
        # Of `weight` in the whole table, along the split.
        self.offset, shape[self._dim] = self._ranks.locate(shape[self._dim])
        self._first_row = self.offset if split == "rows" else 0
        self.weight = nn.Parameter(torch.empty(shape, device=device, dtype=dtype))

    def reset_parameters(self) -> None:
        """Draws from N(0, 1). Ranks that share a seed get different parts."""
        generator = None
        if self._ranks.size > 1 and not self.weight.is_meta:
            seed = int(torch.randint(2**62, (), device="cpu")) + self._ranks.rank
            generator = torch.Generator(self.weight.device).manual_seed(seed)
        nn.init.normal_(self.weight, generator=generator)

    def gather_weight(self) -> Tensor:
        """Returns the whole table, for a checkpoint. All ranks must call this."""
        if self._ranks.name is None:
            return self.weight.detach()
        total = (self.num_embeddings, self.embedding_dim)[self._dim]
        part = self.weight.detach()
        return all_gather(part, self._dim, self.offset, total, self._ranks.name)

    def _save_to_state_dict(self, state: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(state, prefix, keep_vars)
        key, group = prefix + "weight", self._ranks.name
        if group and not keep_vars and type(state.get(key)) is Tensor:
            whole = self.num_embeddings, self.embedding_dim
            state[key] = as_shard(state[key], self._dim, whole, group)

    def _load_from_state_dict(self, state: Any, prefix: str, *args: Any) -> None:
        table = state.get(prefix + "weight")
        whole = self.num_embeddings, self.embedding_dim
        if hasattr(table, "device_mesh") and not hasattr(self.weight, "device_mesh"):
            state[prefix + "weight"] = from_shard(table, self._dim, self._ranks)
        elif isinstance(table, Tensor) and table.shape == whole != self.weight.shape:
            part = table.narrow(self._dim, self.offset, self.weight.shape[self._dim])
            # With `assign=True`, a view would keep the whole table alive.
            state[prefix + "weight"] = part.clone(memory_format=torch.contiguous_format)
        super()._load_from_state_dict(state, prefix, *args)

    def _check(self, ids: Tensor) -> None:
        check_tensor("weight", self.weight, FLOATS)
        check_tensor("ids", ids, IDS, beside=self.weight)

    def _combine(self, look_up: Callable[[str | None], Tensor]) -> Tensor:
        """`look_up` takes the group over which to sum its result."""
        group, dim = self._ranks.name, self.sequence_dim
        states = look_up(group if self.split == "rows" and dim is None else None)
        if dim is not None and dim >= states.ndim - 1:
            raise ValueError(f"ids: the tokens have no dimension {dim} to scatter")
        if group is not None and dim is not None:
            start, length = self._ranks.locate(states.shape[dim])
            return reduce_scatter(states, dim, start, length, group)
        if group is not None and self.split == "columns":
            last = states.ndim - 1
            return all_gather(states, last, self.offset, self.embedding_dim, group)
        return states

    def extra_repr(self) -> str:
        text = f"{self.num_embeddings}, {self.embedding_dim}"
        if self._ranks.size > 1:
            text += f", split={self.split!r}, ranks={self._ranks.size}"
        return text


class ParallelEmbedding(_SplitTable):
    """`nn.Embedding`, with its "rows" or "columns" split over `group`.

    All ranks pass the same ids and get the same result; or, given `sequence_dim`, each
    gets its part of that dimension. `load_state_dict` takes this rank's part of the
    table, or all of it.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        *,
        group: Any = None,
        split: str = "rows",
        sequence_dim: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(
            num_embeddings, embedding_dim, group, split, sequence_dim, device, dtype
        )
        if padding_idx is not None:
            check_int("padding_idx", padding_idx)
            if not -num_embeddings <= padding_idx < num_embeddings:
                raise ValueError(f"padding_idx: there is no row {padding_idx}")
            padding_idx = int(padding_idx % num_embeddings)
        if max_norm is not None:
            check_number("max_norm", max_norm)
        check_number("norm_type", norm_type)
        self.padding_idx = padding_idx
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = bool(scale_grad_by_freq), bool(sparse)
        self.reset_parameters()

    @classmethod
    def from_embedding(cls, layer: nn.Embedding, **options: Any) -> Self:
        """Copies this rank's part of a layer. Takes the constructor's keywords."""
        if not isinstance(layer, nn.Embedding):
            raise TypeError(f"layer: expected nn.Embedding, got {type(layer).__name__}")
        if type(layer).forward is not nn.Embedding.forward:
            raise TypeError(
                f"layer: {type(layer).__name__} has a `forward` of its own,"
                " which the copy would lose"
            )
        weight = layer.weight
        split: Self = nn.utils.skip_init(
            cls,
            *weight.shape,
            layer.padding_idx,
            layer.max_norm,
            layer.norm_type,
            layer.scale_grad_by_freq,
            layer.sparse,
            **{"device": weight.device, "dtype": weight.dtype, **options},
        )
        split.load_state_dict({"weight": weight.detach()})
        split.requires_grad_(weight.requires_grad).train(layer.training)
        return split

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.padding_idx is not None:
            row = self.padding_idx - self._first_row
            if 0 <= row < len(self.weight):
                nn.init.zeros_(self.weight[row])

    def forward(self, ids: Tensor) -> Tensor:
        self._check(ids)
        shard = self.num_embeddings, self._first_row
        if self.max_norm is not None:
            columns = self._ranks.name if self.split == "columns" else None
            _embedding_ops.embedding_renorm_(
                self.weight.detach(),
                ids,
                *shard,
                self.max_norm,
                self.norm_type,
                columns,
            )
        options = self.padding_idx, self.scale_grad_by_freq, self.sparse
        return self._combine(
            lambda group: _embedding_ops.embedding(
                self.weight, ids, *shard, *options, group
            )
        )


class CodebookEmbedding(_SplitTable):
    """Sums a row for each of a token's ids that is not -1.

    Ids are `[B, S, C]`, and channel c names row `id + codebook_offsets[c]`. Ids of
    `[B, S]` or `[B, S, 1]` are channel 0 alone. The keywords are `ParallelEmbedding`'s.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        codebook_offsets: Sequence[int] | None = None,
        *,
        group: Any = None,
        split: str = "rows",
        sequence_dim: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(
            num_embeddings, embedding_dim, group, split, sequence_dim, device, dtype
        )
        # They are often a running sum that NumPy or PyTorch has taken.
        offsets = getattr(codebook_offsets, "tolist", lambda: codebook_offsets)()
        if not isinstance(offsets, Sequence | None):
            raise TypeError("codebook_offsets: expected a sequence of ints")
        for offset in offsets or ():
            check_int("codebook_offsets", offset, minimum=0)
        self.codebook_offsets = list(map(int, offsets)) if offsets else None
        self.reset_parameters()

    def forward(self, ids: Tensor) -> Tensor:
        self._check(ids)
        if ids.ndim not in (2, 3):
            raise ValueError(
                f"ids: expected [B, S] or [B, S, C], got {list(ids.shape)}"
            )
        channels = ids[..., None] if ids.ndim == 2 else ids
        offsets, count = self.codebook_offsets, channels.shape[2]
        if offsets is not None and count == 1:
            offsets = offsets[:1]
        if offsets is not None and count != len(offsets):
            raise ValueError(f"ids: expected 1 or {len(offsets)} channels, got {count}")
        shard = self.num_embeddings, self._first_row
        return self._combine(
            lambda group: _embedding_ops.codebook_sum(
                self.weight, channels, *shard, offsets, group
            )
        )
