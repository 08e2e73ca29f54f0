"""The workloads of embedding tables: lookups, their gradients and max-norm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload, bytes_of, small_integers


@dataclass(frozen=True)
class Lookup(Workload):
    """`tok.embedding`, or with `codebooks`, `tok.codebook_sum`."""

    tokens: int
    hidden: int
    codebooks: int | None = None
    rows: int = 32000
    # The table is the first of this many shards.
    shards: int = 1
    # Whether an id may occur more than once.
    repeats: bool = True

    @property
    def name(self) -> str:
        kind = f"codebook sum of {self.codebooks}" if self.codebooks else "embedding"
        shard = f", 1 of {self.shards} shards" if self.shards > 1 else ""
        return f"{kind}, {self.tokens} x {self.hidden} bf16{shard}"

    @property
    def argument_types(self) -> list[str]:
        ids = f"?x{self.codebooks}xi32" if self.codebooks else "?xi32"
        return [f"?x{self.hidden}xbf16", ids]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16"]

    @property
    def op(self) -> str:
        return f"tok.{'codebook_sum' if self.codebooks else 'embedding'} %a0, %a1"

    @property
    def source(self) -> str:
        if self.shards == 1:
            return super().source
        table, ids = self.argument_types
        body = (
            f"%first = arith.constant 0 : index\n  %r:1 = {self.op}, %first "
            f"{{vocab_size = {self.rows * self.shards}}} "
            f": (tensor<{table}>, tensor<{ids}>, index) -> tensor<{table}>"
        )
        return self._function_of(body)

    @property
    def moved_bytes(self) -> int:
        ids = self.tokens * (self.codebooks or 1)
        return 4 * ids + 2 * self.hidden * (ids // self.shards + self.tokens)

    def count_distinct_bytes(self, inputs: Sequence[Array]) -> int:
        ids = inputs[1]
        rows = len(np.unique(ids[ids < self.rows]))
        return 4 * ids.size + 2 * self.hidden * (rows + self.tokens)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        shape = (self.tokens, self.codebooks) if self.codebooks else (self.tokens,)
        count = int(np.prod(shape))
        # Each shard owns its exact share of the ids.
        shards = rng.permutation(count) % self.shards
        ids = shards * self.rows + rng.choice(self.rows, count, replace=self.repeats)
        return [small_integers(self.rows, self.hidden), ids.reshape(shape)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        op = reference.codebook_sum if self.codebooks else reference.embedding
        return [op(*inputs, vocab_size=self.rows * self.shards)]

    def torch_forms(self, torch: Any) -> list[Function]:
        functional = torch.nn.functional
        if not self.codebooks:
            return [lambda table, ids: functional.embedding(ids, table)]
        return [
            lambda table, ids: functional.embedding_bag(ids, table, mode="sum"),
            lambda table, ids: functional.embedding(ids, table).sum(1),
        ]

    def jax_forms(self, jax: Any) -> list[Function]:
        if self.codebooks:
            return [lambda table, ids: table[ids].sum(1)]
        return [lambda table, ids: table[ids]]

    def numpy_forms(self) -> list[Function]:
        # NumPy adds bf16 one element at a time, so it is no peer for a sum.
        return [] if self.codebooks else [lambda table, ids: table.take(ids, 0)]


@dataclass(frozen=True)
class TableGrad(Workload):
    """`tok.embedding_grad`, or with `codebooks`, `tok.codebook_sum_grad`."""

    tokens: int
    hidden: int
    rows: int = 32000
    element: str = "f32"
    # One id takes half the batch.
    skewed: bool = False
    codebooks: int | None = None

    @property
    def name(self) -> str:
        kind = "codebook sum" if self.codebooks else "embedding"
        sizes = f"{self.tokens} x {self.hidden} {self.element} into {self.rows} rows"
        return f"{kind} grad, {sizes}{', half one id' * self.skewed}"

    @property
    def argument_types(self) -> list[str]:
        ids = f"?x{self.codebooks}xi64" if self.codebooks else "?xi64"
        return [f"?x{self.hidden}x{self.element}", ids]

    @property
    def result_types(self) -> list[str]:
        return [f"{self.rows}x{self.hidden}x{self.element}"]

    @property
    def _op_name(self) -> str:
        return "codebook_sum_grad" if self.codebooks else "embedding_grad"

    @property
    def op(self) -> str:
        return f"tok.{self._op_name} %a0, %a1"

    @property
    def moved_bytes(self) -> int:
        ids = self.tokens * (self.codebooks or 1)
        return 8 * ids + bytes_of(self.element) * self.hidden * (ids + self.rows)

    def count_distinct_bytes(self, inputs: Sequence[Array]) -> int:
        row_bytes = bytes_of(self.element) * self.hidden
        return 8 * inputs[1].size + row_bytes * (self.tokens + self.rows)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        shape = (self.tokens, self.codebooks) if self.codebooks else (self.tokens,)
        ids = rng.integers(self.rows, size=shape)
        if self.skewed:
            ids[rng.permutation(self.tokens)[::2]] = self.rows // 3
        return [small_integers(self.tokens, self.hidden), ids]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [getattr(reference, self._op_name)(*inputs, rows=self.rows)]

    def torch_forms(self, torch: Any) -> list[Function]:
        def backward(grad: Any, ids: Any) -> Any:
            if self.codebooks:
                grad = grad[:, None].expand(-1, self.codebooks, -1)
            op = torch.ops.aten.embedding_dense_backward
            return op(grad, ids, self.rows, -1, False)

        return [backward]


@dataclass(frozen=True)
class SparseGrad(Workload):
    """With room for as many rows as there are tokens."""

    tokens: int
    hidden: int
    rows: int = 32000

    @property
    def name(self) -> str:
        return f"sparse embedding grad, {self.tokens} x {self.hidden} f32"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.hidden}xf32", "?xi64"]

    @property
    def result_types(self) -> list[str]:
        return [f"{self.tokens}xi64", f"{self.tokens}x{self.hidden}xf32"]

    @property
    def op(self) -> str:
        return f"tok.embedding_sparse_grad %a0, %a1 {{vocab_size = {self.rows}}}"

    @property
    def moved_bytes(self) -> int:
        return 2 * self.tokens * (8 + 4 * self.hidden)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        ids = rng.integers(self.rows, size=self.tokens)
        return [small_integers(self.tokens, self.hidden), ids]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        sizes = {"capacity": self.tokens, "vocab_size": self.rows}
        return list(reference.embedding_sparse_grad(*inputs, **sizes))


@dataclass(frozen=True)
class Renorm(Workload):
    """In place, with a limit that every row exceeds at first."""

    donates = True

    tokens: int
    hidden: int
    rows: int = 32000

    @property
    def name(self) -> str:
        return f"renorm, {self.tokens} rows of {self.hidden} f32"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.hidden}xf32", "?xi64"]

    @property
    def result_types(self) -> list[str]:
        return self.argument_types[:1]

    @property
    def op(self) -> str:
        return "tok.embedding_renorm %a0, %a1 {max_norm = 1.0}"

    @property
    def moved_bytes(self) -> int:
        return self.tokens * (8 + 2 * 4 * self.hidden)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        ids = rng.permutation(self.rows)[: self.tokens]
        return [small_integers(self.rows, self.hidden), ids]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.embedding_renorm(*inputs, max_norm=1.0)]

    def torch_forms(self, torch: Any) -> list[Function]:
        def by_rows(table: Any, ids: Any) -> Any:
            rows = table[ids]
            scales = (1 / (rows.norm(dim=1, keepdim=True) + 1e-7)).clamp(max=1)
            return table.index_copy_(0, ids, rows * scales)

        def built_in(table: Any, ids: Any) -> Any:
            return torch.embedding_renorm_(table, ids, 1.0, 2.0)

        return [built_in, by_rows]
