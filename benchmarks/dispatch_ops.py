"""The workloads between a router and its experts: the plan, dispatch and combine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload, small_integers


@dataclass(frozen=True)
class _Routed(Workload):
    tokens: int
    hidden: int = 2048
    experts: int = 256
    k: int = 8

    @property
    def choices(self) -> int:
        return self.tokens * self.k

    def choose(self, rng: np.random.Generator) -> Array:
        return rng.random((self.tokens, self.experts)).argsort()[:, : self.k].copy()

    def sort_choices(self, rng: np.random.Generator) -> Array:
        """For each row of a plan, the choice that it holds."""
        return self.choose(rng).ravel().argsort(kind="stable")


@dataclass(frozen=True)
class DispatchPlan(_Routed):
    @property
    def name(self) -> str:
        return f"dispatch plan, {self.tokens} x {self.k} of {self.experts}"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.k}xi32"]

    @property
    def result_types(self) -> list[str]:
        sizes = "?", f"?x{self.k}", self.experts + 1, self.experts
        return [f"{size}xi32" for size in sizes]

    @property
    def op(self) -> str:
        return f"tok.dispatch_plan %a0 {{num_experts = {self.experts}}}"

    @property
    def moved_bytes(self) -> int:
        return 12 * self.choices + 8 * self.experts

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [self.choose(rng)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return list(reference.dispatch_plan(*inputs, num_experts=self.experts))

    # The peers leave out the work for ids of -1. Sorting narrow keys is the fastest.

    def torch_forms(self, torch: Any) -> list[Function]:
        def plan_with(key_type: Any) -> Function:
            def plan(ids: Any) -> Any:
                flat = ids.flatten()
                order = flat.to(key_type).argsort(stable=True)
                rows = torch.arange(self.choices, dtype=ids.dtype, device=ids.device)
                slots = torch.empty_like(flat).scatter_(0, order, rows)
                counts = flat.bincount(minlength=self.experts)
                offsets = torch.nn.functional.pad(counts.cumsum(0), (1, 0))
                return order // self.k, slots.view(ids.shape), offsets, counts

            return plan

        narrow = torch.uint8 if self.experts <= 256 else torch.int16
        return [plan_with(narrow), plan_with(torch.int32)]

    def jax_forms(self, jax: Any) -> list[Function]:
        def plan(ids: Any) -> Any:
            jnp, flat = jax.numpy, ids.ravel()
            order = jnp.sort(flat * self.choices + jnp.arange(self.choices))
            order %= self.choices
            slots = jnp.empty_like(flat).at[order].set(jnp.arange(self.choices))
            counts = jnp.bincount(flat, length=self.experts)
            offsets = jnp.pad(counts.cumsum(), (1, 0))
            return order // self.k, slots.reshape(ids.shape), offsets, counts

        return [plan]

    def numpy_forms(self) -> list[Function]:
        rows = np.arange(self.choices, dtype=np.int32)
        key_type = np.min_scalar_type(self.experts - 1)

        def plan(ids: Array) -> Any:
            order = ids.ravel().astype(key_type).argsort(kind="stable")
            slots = np.empty_like(rows)
            slots[order] = rows
            counts = np.bincount(ids.ravel(), minlength=self.experts)
            offsets = np.concatenate([[0], counts.cumsum()])
            return order // self.k, slots.reshape(ids.shape), offsets, counts

        return [plan]


@dataclass(frozen=True)
class Dispatch(_Routed):
    @property
    def name(self) -> str:
        return f"dispatch to {self.k}, {self.tokens} x {self.hidden} bf16"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16", "?xi32"]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16"]

    @property
    def op(self) -> str:
        return "tok.embedding %a0, %a1 {pad_id = -1}"

    @property
    def moved_bytes(self) -> int:
        return self.choices * (4 + 4 * self.hidden)

    def count_distinct_bytes(self, inputs: Sequence[Array]) -> int:
        return 4 * self.choices + 2 * self.hidden * (self.tokens + self.choices)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        x = small_integers(self.tokens, self.hidden).copy()
        return [x, self.sort_choices(rng) // self.k]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.embedding(*inputs, pad_id=-1)]

    def torch_forms(self, torch: Any) -> list[Function]:
        return [lambda x, sources: x.index_select(0, sources)]

    def jax_forms(self, jax: Any) -> list[Function]:
        return [lambda x, sources: x[sources]]

    def numpy_forms(self) -> list[Function]:
        return [lambda x, sources: x.take(sources, 0)]


@dataclass(frozen=True)
class Combine(_Routed):
    @property
    def name(self) -> str:
        return f"combine of {self.k}, {self.tokens} x {self.hidden} bf16"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16", f"?x{self.k}xi32", f"?x{self.k}xf32"]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16"]

    @property
    def op(self) -> str:
        return "tok.combine %a0, %a1, %a2"

    @property
    def moved_bytes(self) -> int:
        return 8 * self.choices + 2 * self.hidden * (self.tokens + self.choices)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        slots = self.sort_choices(rng).argsort().reshape(-1, self.k)
        # With these weights, the sums are exact in any order.
        weights = rng.integers(1, 5, slots.shape) / 8
        return [small_integers(self.choices, self.hidden).copy(), slots, weights]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.combine(*inputs)]

    def torch_forms(self, torch: Any) -> list[Function]:
        def as_bags(rows: Any, slots: Any, weights: Any) -> Any:
            return torch.nn.functional.embedding_bag(
                slots, rows, mode="sum", per_sample_weights=weights.to(rows.dtype)
            )

        def gathered(rows: Any, slots: Any, weights: Any) -> Any:
            return (rows[slots] * weights[..., None]).sum(1).to(rows.dtype)

        return [as_bags, gathered]

    def jax_forms(self, jax: Any) -> list[Function]:
        def combine(rows: Any, slots: Any, weights: Any) -> Any:
            terms = (rows[slots[:, k]] * weights[:, k, None] for k in range(self.k))
            return jax.numpy.asarray(sum(terms), rows.dtype)

        return [combine]


@dataclass(frozen=True)
class CombineGrad(Combine):
    @property
    def name(self) -> str:
        return f"combine grad of {self.k}, {self.tokens} x {self.hidden} bf16"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16", *super().argument_types]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.hidden}xbf16", f"?x{self.k}xf32"]

    @property
    def op(self) -> str:
        return "tok.combine_grad %a0, %a1, %a2, %a3"

    @property
    def moved_bytes(self) -> int:
        return self.choices * (12 + 8 * self.hidden)

    def count_distinct_bytes(self, inputs: Sequence[Array]) -> int:
        return 12 * self.choices + 2 * self.hidden * (self.tokens + 2 * self.choices)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        rows, *others = super().make_inputs(rng)
        return [rows[: self.tokens].copy(), rows, *others]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return list(reference.combine_grad(*inputs))

    def torch_forms(self, torch: Any) -> list[Function]:
        def backward(grad: Any, rows: Any, slots: Any, weights: Any) -> Any:
            of_rows = torch.zeros_like(rows)
            of_rows[slots] = (grad[:, None] * weights[..., None]).to(rows.dtype)
            return of_rows, (rows[slots].float() * grad[:, None]).sum(2)

        return [backward]

    def jax_forms(self, jax: Any) -> list[Function]:
        return []
