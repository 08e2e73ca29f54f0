"""Embedding layers whose table is split over ranks."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from ._checks import check_choice, check_int
from ._lookup import (
    check_lookup_options,
    check_sequence_dim,
    check_sparse,
    look_up_split,
    sum_split,
)
from ._parameters import SplitModule, clear_row, draw, track
from ._split import Split, choose_split


def reset_table(module: nn.Module) -> None:
    """Draws from N(0, 1), as `nn.Embedding` does."""
    draw(module.weight, module._tokir_split, nn.init.normal_)
    if getattr(module, "padding_idx", None) is not None:
        clear_row(module.weight, module._tokir_split, module.padding_idx)


class _SplitTable(SplitModule):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        group: Any,
        mesh: Any,
        split: str,
        sequence_dim: int | None,
        device: Any,
        dtype: torch.dtype | None,
    ) -> None:
        check_int("num_embeddings", num_embeddings, minimum=0)
        check_int("embedding_dim", embedding_dim, minimum=0)
        check_choice("split", split, ("rows", "columns"))
        shape, dim = (int(num_embeddings), int(embedding_dim)), int(split == "columns")
        check_sequence_dim(sequence_dim, dim)
        super().__init__(choose_split(group, mesh, dim, shape[dim]))
        self.num_embeddings, self.embedding_dim = shape
        self.split, self.sequence_dim = split, sequence_dim
        self.weight = self._make_parameter(shape, device, dtype)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A layer that release 0.1 pickled describes its split in other fields.
        if "_ranks" in state:
            dim = state["_dim"]
            total = state["embedding_dim" if dim else "num_embeddings"]
            state["_tokir_split"] = Split(state.pop("_ranks"), dim, total)
        super().__setstate__(state)
        track(self)

    def reset_parameters(self) -> None:
        """Draws from N(0, 1). Ranks that share a seed get different parts."""
        reset_table(self)

    def extra_repr(self) -> str:
        ranks = self._describe_ranks()
        text = f"{self.num_embeddings}, {self.embedding_dim}"
        return f"{text}, split={self.split!r}{ranks}" if ranks else text


class ParallelEmbedding(_SplitTable):
    """`nn.Embedding`, with its "rows" or "columns" split over a `mesh` or a `group`.

    With a mesh, `weight` is a DTensor, and with a group this rank's part. All ranks
    pass the same ids and get the same result; or, given `sequence_dim`, each gets its
    part of that dimension. `load_state_dict` takes this rank's part, or all the table.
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
        mesh: Any = None,
        group: Any = None,
        split: str = "rows",
        sequence_dim: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        shape = num_embeddings, embedding_dim
        super().__init__(*shape, group, mesh, split, sequence_dim, device, dtype)
        check_sparse(sparse, mesh is not None)
        self.padding_idx = check_lookup_options(
            shape[0], padding_idx, max_norm, norm_type
        )
        self.max_norm, self.norm_type = max_norm, norm_type
        self.scale_grad_by_freq, self.sparse = bool(scale_grad_by_freq), bool(sparse)
        self.reset_parameters()

    @classmethod
    def from_embedding(cls, layer: nn.Embedding, **options: Any) -> Self:
        """Copies this rank's part of a layer. Takes the constructor's keywords."""
        cls._check_source(layer, nn.Embedding)
        arguments = (
            *layer.weight.shape,
            layer.padding_idx,
            layer.max_norm,
            layer.norm_type,
            layer.scale_grad_by_freq,
            layer.sparse,
        )
        return cls._copy(layer, *arguments, **options)

    def forward(self, ids: Tensor) -> Tensor:
        return look_up_split(
            self._tokir_split,
            self.sequence_dim,
            ids,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )


def _to_ints(name: str, given: Any) -> list[int] | None:
    # They often come from NumPy or PyTorch, as a running sum does.
    numbers = getattr(given, "tolist", lambda: given)()
    if not isinstance(numbers, Sequence | None):
        raise TypeError(f"{name}: expected a sequence of ints")
    for number in numbers or ():
        check_int(name, number, minimum=0)
    return list(map(int, numbers)) if numbers else None


class CodebookEmbedding(_SplitTable):
    """Sums a row for each of a token's ids that is not -1.

    Ids are `[B, S, C]`, and channel c names row `id + codebook_offsets[c]`. Ids of
    `[B, S]` or `[B, S, 1]` are channel 0 alone. Given `codebook_sizes`, an id must be
    below its channel's. The other keywords are `ParallelEmbedding`'s.
    """

    # For a layer that release 0.1 pickled.
    codebook_sizes: list[int] | None = None

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        codebook_offsets: Sequence[int] | None = None,
        *,
        codebook_sizes: Sequence[int] | None = None,
        mesh: Any = None,
        group: Any = None,
        split: str = "rows",
        sequence_dim: int | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        shape = num_embeddings, embedding_dim
        super().__init__(*shape, group, mesh, split, sequence_dim, device, dtype)
        offsets = _to_ints("codebook_offsets", codebook_offsets)
        sizes = _to_ints("codebook_sizes", codebook_sizes)
        if offsets and sizes and len(offsets) != len(sizes):
            raise ValueError("codebook_sizes: expected one for each offset")
        self.codebook_offsets, self.codebook_sizes = offsets, sizes
        self.reset_parameters()

    def forward(self, ids: Tensor) -> Tensor:
        books = self.codebook_offsets, self.codebook_sizes
        return sum_split(self._tokir_split, self.sequence_dim, ids, self.weight, *books)
