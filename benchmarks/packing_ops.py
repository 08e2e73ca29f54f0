"""The workloads of variable-length batches: the plan, unpad and pad."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload


@dataclass(frozen=True)
class _Packing(Workload):
    """A batch whose rows are half full on average."""

    batch: int = 32
    length: int = 512
    hidden: int = 1024

    @property
    def slots(self) -> int:
        return (self.batch * self.length + 1) // 2

    def _make_indices(self, rng: np.random.Generator) -> Array:
        lengths = rng.uniform(0.1, 1, (self.batch, 1))
        depth = (np.arange(self.length) / lengths).ravel()
        return np.sort(np.argsort(depth, kind="stable")[: self.slots])

    def _make_values(self, rng: np.random.Generator, *shape: int) -> Array:
        return rng.integers(-99, 100, (*shape, self.hidden), np.int8)


@dataclass(frozen=True)
class Unpad(_Packing):
    @property
    def name(self) -> str:
        return f"unpad, {self.batch} x {self.length} x {self.hidden} f16"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.length}x{self.hidden}xf16", "?xi32"]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.hidden}xf16"]

    @property
    def op(self) -> str:
        return "tok.unpad %a0, %a1"

    @property
    def moved_bytes(self) -> int:
        return self.slots * (4 + 4 * self.hidden)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        values = self._make_values(rng, self.batch, self.length)
        return [values, self._make_indices(rng)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.unpad(*inputs)]

    def torch_forms(self, torch: Any) -> list[Function]:
        return [lambda x, indices: x.flatten(0, 1).index_select(0, indices)]

    def jax_forms(self, jax: Any) -> list[Function]:
        return [lambda x, indices: x.reshape(-1, self.hidden)[indices]]

    def numpy_forms(self) -> list[Function]:
        return [lambda x, indices: x.reshape(-1, self.hidden).take(indices, 0)]


@dataclass(frozen=True)
class Pad(_Packing):
    @property
    def name(self) -> str:
        return f"pad, {self.batch} x {self.length} x {self.hidden} f16"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.hidden}xf16", "?xi64"]

    @property
    def result_types(self) -> list[str]:
        return [f"{self.batch}x{self.length}x{self.hidden}xf16"]

    @property
    def op(self) -> str:
        return "tok.pad %a0, %a1"

    @property
    def moved_bytes(self) -> int:
        return self.slots * (8 + 6 * self.hidden)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [self._make_values(rng, self.slots), self._make_indices(rng)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.pad(*inputs, batch=self.batch, width=self.length)]

    def torch_forms(self, torch: Any) -> list[Function]:
        def copy(packed: Any, indices: Any) -> Any:
            zeros = packed.new_zeros(self.batch * self.length, self.hidden)
            return zeros.index_copy_(0, indices, packed).unflatten(0, (self.batch, -1))

        def assign(packed: Any, indices: Any) -> Any:
            zeros = packed.new_zeros(self.batch * self.length, self.hidden)
            zeros[indices] = packed
            return zeros.unflatten(0, (self.batch, -1))

        return [copy, assign]

    def jax_forms(self, jax: Any) -> list[Function]:
        def pad(packed: Any, indices: Any) -> Any:
            shape = (self.batch * self.length, self.hidden)
            zeros = jax.numpy.zeros(shape, packed.dtype)
            rows = zeros.at[indices].set(packed, unique_indices=True)
            return rows.reshape(self.batch, self.length, -1)

        return [pad]

    def numpy_forms(self) -> list[Function]:
        def pad(packed: Array, indices: Array) -> Array:
            rows = np.zeros((self.batch * self.length, self.hidden), packed.dtype)
            rows[indices] = packed
            return rows.reshape(self.batch, self.length, -1)

        return [pad]


@dataclass(frozen=True)
class Plan(Workload):
    """`tok.unpad_plan`, with a capacity."""

    batch: int
    length: int

    @property
    def capacity(self) -> int:
        return self.batch * self.length * 3 // 4

    @property
    def name(self) -> str:
        return f"unpad plan, {self.batch} x {self.length}"

    @property
    def argument_types(self) -> list[str]:
        return [f"{self.batch}x{self.length}xi1"]

    @property
    def result_types(self) -> list[str]:
        sizes = [self.capacity, self.batch + 1, self.batch]
        return [*(f"{size}xi32" for size in sizes), "i32"]

    @property
    def op(self) -> str:
        return "tok.unpad_plan %a0"

    @property
    def moved_bytes(self) -> int:
        return self.batch * (self.length + 8) + 4 * self.capacity

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        lengths = rng.integers(self.length * 3 // 4, size=(self.batch, 1))
        return [np.arange(self.length) < lengths]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return list(reference.unpad_plan(*inputs, capacity=self.capacity))

    def torch_forms(self, torch: Any) -> list[Function]:
        def plan(mask: Any) -> Any:
            lengths = mask.sum(1, dtype=torch.int32)
            totals = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
            indices = torch.nonzero_static(mask.flatten(), size=self.capacity)
            return indices[:, 0], totals, lengths, lengths.max()

        return [plan]

    def jax_forms(self, jax: Any) -> list[Function]:
        def plan(mask: Any) -> Any:
            lengths = mask.sum(1)
            totals = jax.numpy.pad(lengths.cumsum(), (1, 0))
            indices = jax.numpy.flatnonzero(mask, size=self.capacity, fill_value=-1)
            return indices, totals, lengths, lengths.max()

        return [plan]

    def numpy_forms(self) -> list[Function]:
        def plan(mask: Array) -> Any:
            real = np.flatnonzero(mask)
            totals = real.searchsorted(np.arange(self.batch + 1) * self.length)
            lengths = np.diff(totals)
            indices = np.full(self.capacity, -1, np.int32)
            indices[: len(real)] = real
            return indices, totals, lengths, lengths.max()

        return [plan]
