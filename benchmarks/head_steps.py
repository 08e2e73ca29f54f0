"""Steps with a matrix product: a head before its top-k or loss, and a gate."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logits_ops import numpy_top_k
from routing_ops import ROUTERS, Router
from steps import (
    Step,
    loss_of,
    zeros,
)
from workload import Array, Function, as_arrays, bytes_of, small_integers

# Weights are widened to f32 in blocks of this many elements, which a cache holds.
_BLOCK_ELEMENTS = 1 << 21


@dataclass(frozen=True)
class Projection(Step):
    """Multiplies activations by weights that are stored as [columns, hidden].

    The logits are f32. Every product and partial sum is exact, so all orders of
    summation give the same logits.
    """

    rows: int
    columns: int
    hidden: int
    element: str = "f32"

    @property
    def _sizes(self) -> str:
        return f"{self.columns} x {self.hidden}"

    @property
    def _batch(self) -> str:
        return f"{self.rows} row{'s' * (self.rows > 1)}, {self.element}"

    @property
    def argument_types(self) -> list[str]:
        return [f"{n}x{self.hidden}x{self.element}" for n in (self.rows, self.columns)]

    @property
    def _logits(self) -> str:
        return f"{self.rows}x{self.columns}xf32"

    @property
    def weight_bytes(self) -> int:
        return self.columns * self.hidden * bytes_of(self.element)

    @property
    def logit_bytes(self) -> int:
        return self.rows * self.columns * bytes_of("f32")

    @property
    def moved_bytes(self) -> int:
        return self.weight_bytes + self.rows * self.hidden * bytes_of(self.element)

    @property
    def multiply_adds(self) -> int:
        return self.rows * self.columns * self.hidden

    def _matmul(self, result: str) -> str:
        activations, weights = self.argument_types[:2]
        return f"""{zeros("zeros", self._logits)}
  {result} = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                       affine_map<(m, n, k) -> (m, n)>]
      ins(%a0, %a1 : tensor<{activations}>, tensor<{weights}>)
      outs(%zeros : tensor<{self._logits}>) -> tensor<{self._logits}>"""

    def _make_activations(self, rng: np.random.Generator, rows: int) -> Array:
        """Eight-bit integers times a power of two that gives logits a spread near 2."""
        exponent = round(math.log2(160 * math.sqrt(self.hidden)))
        integers = rng.integers(-127, 128, (rows, self.hidden), np.int8)
        return np.asarray(integers * 2.0**-exponent, np.float32)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        weights = small_integers(self.columns, self.hidden)
        return [self._make_activations(rng, self.rows), weights]

    def _blocks(self, weights: Any) -> list[Any]:
        size = _BLOCK_ELEMENTS // self.hidden
        return [weights[i : i + size] for i in range(0, self.columns, size)]

    def _project(self, x: Array, weights: Array) -> Array:
        x = x.astype(np.float32)
        return np.hstack([x @ w.astype(np.float32).T for w in self._blocks(weights)])

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return self._finish(reference, self._project(*inputs[:2]), *inputs[2:])

    def answer_arrays(self, reference: Any, inputs: Sequence[Array]) -> list[Array]:
        # The factors are exact in any type, which saves a copy of the weights.
        rest = [self._cast(i, inputs[i]) for i in range(2, len(inputs))]
        return as_arrays(self.answer(reference, *inputs[:2], *rest))

    @abstractmethod
    def _finish(self, reference: Any, logits: Array, *rest: Array) -> Sequence[Array]:
        """The results, from the logits and the arguments after the weights."""

    # Each of these takes the same arguments as `_finish`, but for `reference`.

    def _torch_finishes(self, torch: Any) -> list[Function]:
        return []

    def _jax_finishes(self, jax: Any) -> list[Function]:
        return []

    def _numpy_finishes(self) -> list[Function]:
        return []

    @staticmethod
    def _compose(products: list[Function], finishes: list[Function]) -> list[Function]:
        def compose(product: Function, finish: Function) -> Function:
            return lambda x, weights, *rest: finish(product(x, weights), *rest)

        return [compose(product, finish) for product in products for finish in finishes]

    def torch_forms(self, torch: Any) -> list[Function]:
        def linear(x: Any, weights: Any) -> Any:
            # On a CPU, PyTorch rounds the logits to the weights' type first.
            return torch.nn.functional.linear(x, weights).float()

        return self._compose([linear], self._torch_finishes(torch))

    def eager_forms(self, torch: Any) -> list[Function]:
        def transposed(x: Any, weights: Any) -> Any:
            return (weights @ x.T).T.contiguous()

        def widened(x: Any, weights: Any) -> Any:
            x = x.float()
            return torch.cat([x @ w.float().T for w in self._blocks(weights)], 1)

        product = transposed if self.element == "f32" else widened
        return self._compose([product], self._torch_finishes(torch))

    def cuda_forms(self, torch: Any) -> list[Function]:
        def unrounded(x: Any, weights: Any) -> Any:
            return torch.mm(x, weights.T, out_dtype=torch.float32)

        products: list[Function] = [] if self.element == "f32" else [unrounded]
        return self._compose(products, self._torch_finishes(torch))

    def jax_forms(self, jax: Any) -> list[Function]:
        def product(x: Any, weights: Any) -> Any:
            einsum = jax.numpy.einsum
            return einsum("mk,nk->mn", x, weights, preferred_element_type=np.float32)

        return self._compose([product], self._jax_finishes(jax))

    def numpy_forms(self) -> list[Function]:
        # BLAS has no product of 16-bit floats.
        product = (lambda x, w: x @ w.T) if self.element == "f32" else self._project
        return self._compose([product], self._numpy_finishes())


@dataclass(frozen=True)
class Head(Projection):
    @property
    def name(self) -> str:
        return f"head {self._sizes}, {self._batch}"

    @property
    def result_types(self) -> list[str]:
        return [self._logits]

    @property
    def op(self) -> str:
        return self._matmul("%r")

    def _finish(self, reference: Any, logits: Array, *rest: Array) -> Sequence[Array]:
        return [logits]

    def peer_wrong_share(
        self, results: Sequence[Array], answers: Sequence[Array]
    ) -> float:
        # A peer may round the logits to 16 bits, and partial sums too.
        return float(np.mean(~np.isclose(results[0], answers[0], 2**-7, 2**-6)))

    def _torch_finishes(self, torch: Any) -> list[Function]:
        return [lambda logits: logits]


@dataclass(frozen=True)
class HeadTopK(Projection):
    k: int = 50

    @property
    def name(self) -> str:
        return f"head {self._sizes} + top {self.k}, {self._batch}"

    @property
    def result_types(self) -> list[str]:
        return [f"{self.rows}x{self.k}x{element}" for element in ("f32", "i32")]

    @property
    def op(self) -> str:
        top_k = self._typed_op(f"tok.topk %logits {{k = {self.k}}}", self._logits)
        return f"{self._matmul('%logits')}\n  {top_k}"

    def _finish(self, reference: Any, logits: Array, *rest: Array) -> Sequence[Array]:
        return list(reference.topk(logits, k=self.k))

    def peer_wrong_share(
        self, results: Sequence[Array], answers: Sequence[Array]
    ) -> float:
        if self.element == "f32":
            return super().peer_wrong_share(results, answers)
        # Logits that were rounded to 16 bits have many ties, so only values count.
        return float(np.mean(~np.isclose(results[0], answers[0], rtol=2**-7)))

    def cuda_forms(self, torch: Any) -> list[Function]:
        # A GPU's top-k makes half as many passes over 16-bit logits.
        def narrow(x: Any, weights: Any) -> Any:
            return tuple(torch.nn.functional.linear(x, weights).topk(self.k))

        return super().cuda_forms(torch) + [narrow] * (self.element != "f32")

    def _torch_finishes(self, torch: Any) -> list[Function]:
        return [lambda logits: tuple(logits.topk(self.k))]

    def _jax_finishes(self, jax: Any) -> list[Function]:
        return [lambda logits: jax.lax.top_k(logits, self.k)]

    def _numpy_finishes(self) -> list[Function]:
        return [lambda logits: numpy_top_k(logits, self.k)]


@dataclass(frozen=True)
class HeadLoss(Projection):
    @property
    def name(self) -> str:
        return f"head {self._sizes} + loss, {self._batch}"

    @property
    def argument_types(self) -> list[str]:
        return [*super().argument_types, f"{self.rows}xi64"]

    @property
    def result_types(self) -> list[str]:
        return [f"{self.rows}xf32"]

    @property
    def op(self) -> str:
        loss = loss_of("%logits", self._logits, self.rows)
        return f"{self._matmul('%logits')}\n  {loss}"

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [*super().make_inputs(rng), rng.integers(self.columns, size=self.rows)]

    def _finish(self, reference: Any, logits: Array, *rest: Array) -> Sequence[Array]:
        return list(reference.cross_entropy(logits, *rest)[:1])

    def _torch_finishes(self, torch: Any) -> list[Function]:
        cross_entropy = torch.nn.functional.cross_entropy
        return [lambda logits, ids: cross_entropy(logits, ids, reduction="none")]

    def _jax_finishes(self, jax: Any) -> list[Function]:
        def loss(logits: Any, targets: Any) -> Any:
            return jax.nn.logsumexp(logits, 1) - logits[np.arange(self.rows), targets]

        return [loss]

    def _numpy_finishes(self) -> list[Function]:
        def loss(logits: Array, targets: Array) -> Any:
            logits -= logits.max(1, keepdims=True)
            chosen = logits[np.arange(self.rows), targets]
            return np.log(np.exp(logits, out=logits).sum(1)) - chosen

        return [loss]


@dataclass(frozen=True)
class GateRouter(Projection):
    """DeepSeek-V3's router, on the logits of its gate."""

    @property
    def _router(self) -> Router:
        return dataclasses.replace(ROUTERS[0], experts=self.columns, tokens=self.rows)

    @property
    def name(self) -> str:
        return f"gate {self._sizes} + router, {self._batch}"

    @property
    def argument_types(self) -> list[str]:
        return [*super().argument_types, f"{self.columns}xf32"]

    @property
    def result_types(self) -> list[str]:
        return [kind.replace("?", str(self.rows)) for kind in self._router.result_types]

    @property
    def op(self) -> str:
        router = f"tok.grouped_topk %logits, %a2 {self._router.attributes}"
        typed = self._typed_op(router, self._logits, self.argument_types[2])
        return f"{self._matmul('%logits')}\n  {typed}"

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        x, weights = super().make_inputs(rng)
        bias = rng.normal(0, 0.05, self.columns)
        is_unclear = self._router.is_unclear
        unclear = np.flatnonzero(is_unclear(self._project(x, weights), bias))
        while len(unclear):
            x[unclear] = self._make_activations(rng, len(unclear))
            logits = self._project(x[unclear], weights)
            unclear = unclear[is_unclear(logits, bias)]
        return [x, weights, bias]

    def _finish(self, reference: Any, logits: Array, *rest: Array) -> Sequence[Array]:
        return self._router.answer(reference, logits, *rest)

    def _torch_finishes(self, torch: Any) -> list[Function]:
        return self._router.torch_forms(torch)

    def triton_forms(self, torch: Any) -> list[Function]:
        products = [torch.nn.functional.linear]
        return self._compose(products, self._router.triton_forms(torch))

    def _jax_finishes(self, jax: Any) -> list[Function]:
        return self._router.jax_forms(jax)

    def _numpy_finishes(self) -> list[Function]:
        return self._router.numpy_forms()
