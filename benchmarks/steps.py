"""Whole steps of a model, in which tokir's ops stand among upstream's."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logits_ops import TopK, numpy_top_k
from routing_ops import ROUTERS, Router
from workload import Array, Function, Workload, as_arrays, bytes_of, small_integers

# Weights are widened to f32 in blocks of this many elements, which a cache holds.
_BLOCK_ELEMENTS = 1 << 21

_ELEMENT = "affine_map<(i, j) -> (i, j)>"
_ROW = "affine_map<(i, j) -> (i)>"
_COLUMN = "affine_map<(i, j) -> (j)>"


def _zeros(name: str, kind: str) -> str:
    return f"""%{name}_value = arith.constant 0.0 : f32
  %{name}_empty = tensor.empty() : tensor<{kind}>
  %{name} = linalg.fill ins(%{name}_value : f32) outs(%{name}_empty : tensor<{kind}>)
      -> tensor<{kind}>"""


def _elementwise(result: str, operand: str, kind: str, body: str) -> str:
    """A generic on a matrix of f32, whose `body` computes %y from %x."""
    lines, rows = "", ""
    if kind.startswith("?"):
        rows = f"{result}_rows"
        lines = f"""{result}_axis = arith.constant 0 : index
  {rows} = tensor.dim {operand}, {result}_axis : tensor<{kind}>
  """
    return f"""{lines}{result}_empty = tensor.empty({rows}) : tensor<{kind}>
  {result} = linalg.generic {{indexing_maps = [{_ELEMENT}, {_ELEMENT}],
                             iterator_types = ["parallel", "parallel"]}}
      ins({operand} : tensor<{kind}>) outs({result}_empty : tensor<{kind}>) {{
  ^bb0(%x: f32, %unused: f32):
    {body}
    linalg.yield %y : f32
  }} -> tensor<{kind}>"""


def _divide(result: str, operand: str, kind: str, divisor: float) -> str:
    body = f"""%divisor = arith.constant {divisor} : f32
    %y = arith.divf %x, %divisor : f32"""
    return _elementwise(result, operand, kind, body)


def _loss(logits: str, kind: str, rows: int) -> str:
    """The loss, with the third argument as its targets."""
    per_row = f"tensor<{rows}xf32>"
    return f"""%r:2 = tok.cross_entropy {logits}, %a2
      : (tensor<{kind}>, tensor<{rows}xi64>) -> ({per_row}, {per_row})"""


@dataclass(frozen=True)
class Step(Workload):
    """Its `op` is several ops, with their types. The results are called %r."""

    @property
    def source(self) -> str:
        return self._function_of(self.op)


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
        return f"""{_zeros("zeros", self._logits)}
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
        loss = _loss("%logits", self._logits, self.rows)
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
        unclear = np.flatnonzero(Router.is_unclear(self._project(x, weights), bias))
        while len(unclear):
            x[unclear] = self._make_activations(rng, len(unclear))
            logits = self._project(x[unclear], weights)
            unclear = unclear[Router.is_unclear(logits, bias)]
        return [x, weights, bias]

    def _finish(self, reference: Any, logits: Array, *rest: Array) -> Sequence[Array]:
        return self._router.answer(reference, logits, *rest)

    def _torch_finishes(self, torch: Any) -> list[Function]:
        return self._router.torch_forms(torch)

    def _jax_finishes(self, jax: Any) -> list[Function]:
        return self._router.jax_forms(jax)

    def _numpy_finishes(self) -> list[Function]:
        return self._router.numpy_forms()


@dataclass(frozen=True)
class TemperatureTopK(TopK):
    temperature: float = 0.7

    @property
    def name(self) -> str:
        return f"temperature + {super().name}"

    @property
    def source(self) -> str:
        logits = self.argument_types[0]
        scale = _divide("%scaled", "%a0", logits, self.temperature)
        top_k = self._typed_op(f"tok.topk %scaled {{k = {self.k}}}")
        return self._function_of(f"{scale}\n  {top_k}")

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return super().answer(reference, inputs[0] / np.float32(self.temperature))

    def _scale_last(self, forms: list[Function]) -> list[Function]:
        """A temperature keeps the order, so a peer need only divide the best."""

        def scale(top_k: Function) -> Function:
            def form(logits: Any) -> Any:
                values, ids = top_k(logits)
                return values / self.temperature, ids

            return form

        return [scale(form) for form in forms]

    def torch_forms(self, torch: Any) -> list[Function]:
        return self._scale_last(super().torch_forms(torch))

    def jax_forms(self, jax: Any) -> list[Function]:
        return self._scale_last(super().jax_forms(jax))

    def numpy_forms(self) -> list[Function]:
        return self._scale_last(super().numpy_forms())


@dataclass(frozen=True)
class ProcessedLogits(Step):
    """A temperature, a soft cap and both masks. Then a top `k`, or else the loss."""

    rows: int
    k: int | None = None
    vocab: int = 151936
    padded: int = 152064
    temperature: float = 0.7
    cap: float = 30.0

    @property
    def name(self) -> str:
        last = f"top {self.k}" if self.k else "loss"
        sizes = f"{self.rows} x {self.padded} f32"
        return f"temperature + soft cap + masks + {last}, {sizes}"

    @property
    def _words(self) -> int:
        return math.ceil(self.padded / 32)

    @property
    def argument_types(self) -> list[str]:
        """The logits, the bits of the allowed tokens, and the loss's targets."""
        kinds = [f"{self.padded}xf32", f"{self._words}xi32", "i64"]
        return [f"{self.rows}x{kind}" for kind in kinds[: 2 if self.k else 3]]

    @property
    def result_types(self) -> list[str]:
        kinds = [f"{self.k}xf32", f"{self.k}xi32"] if self.k else ["f32"]
        return [f"{self.rows}x{kind}" for kind in kinds]

    @property
    def op(self) -> str:
        logits, bits = self.argument_types[:2]
        soft_cap = f"""%cap = arith.constant {self.cap} : f32
    %ratio = arith.divf %x, %cap : f32
    %tanh = math.tanh %ratio : f32
    %y = arith.mulf %tanh, %cap : f32"""
        last = _loss("%masked", logits, self.rows)
        if self.k:
            last = self._typed_op(f"tok.topk %masked {{k = {self.k}}}", logits)
        return f"""{_divide("%scaled", "%a0", logits, self.temperature)}
  {_elementwise("%capped", "%scaled", logits, soft_cap)}
  %allowed = tok.token_mask %capped, %a1
      : (tensor<{logits}>, tensor<{bits}>) -> tensor<{logits}>
  %masked = tok.vocab_mask %allowed {{vocab_size = {self.vocab}}}
      : (tensor<{logits}>) -> tensor<{logits}>
  {last}"""

    @property
    def moved_bytes(self) -> int:
        return self.rows * self.padded * bytes_of("f32")

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        # On a lattice, the last bit of a tanh cannot decide between two tokens.
        logits = np.round(rng.standard_normal((self.rows, self.padded)) * 256) / 256
        targets = rng.integers(self.vocab, size=self.rows)
        allowed = rng.integers(2, size=(self.rows, 32 * self._words), dtype=bool)
        allowed[np.arange(self.rows), targets] = True
        bits = np.packbits(allowed, axis=1, bitorder="little").view(np.int32)
        inputs: list[Array] = [logits, bits, targets]
        return inputs[: len(self.argument_types)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        capped = np.tanh(inputs[0] / self.temperature / self.cap) * self.cap
        allowed = reference.token_mask(capped, inputs[1])
        masked = reference.vocab_mask(allowed, vocab_size=self.vocab)
        if self.k:
            return list(reference.topk(masked, k=self.k))
        return list(reference.cross_entropy(masked, inputs[2])[:1])


@dataclass(frozen=True)
class _Normalization(Step):
    rows: int
    columns: int
    element: str = "f32"

    @property
    def _matrix(self) -> str:
        return f"{self.rows}x{self.columns}x{self.element}"

    @property
    def result_types(self) -> list[str]:
        return [self._matrix]

    @property
    def moved_bytes(self) -> int:
        return 2 * self.rows * self.columns * bytes_of(self.element)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [rng.standard_normal((self.rows, self.columns), np.float32)]

    def _tolerances(self, result_type: str) -> tuple[float, float]:
        # A long row may be summed in any order, even from left to right.
        return max(2e-4, super()._tolerances(result_type)[0]), 0


@dataclass(frozen=True)
class Softmax(_Normalization):
    @property
    def name(self) -> str:
        return f"softmax, {self.rows} x {self.columns} {self.element}"

    @property
    def argument_types(self) -> list[str]:
        return [self._matrix]

    @property
    def op(self) -> str:
        matrix = f"tensor<{self._matrix}>"
        return f"""%empty = tensor.empty() : {matrix}
  %r = linalg.softmax dimension(1) ins(%a0 : {matrix}) outs(%empty : {matrix})
      -> {matrix}"""

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        powers = np.exp(inputs[0].astype(np.float64))
        return [powers / powers.sum(1, keepdims=True)]

    def torch_forms(self, torch: Any) -> list[Function]:
        return [lambda x: x.softmax(1)]

    def jax_forms(self, jax: Any) -> list[Function]:
        return [jax.nn.softmax]

    def numpy_forms(self) -> list[Function]:
        def softmax(x: Array) -> Any:
            result = x - x.max(1, keepdims=True)
            np.exp(result, out=result)
            result *= 1 / result.sum(1, keepdims=True)
            return result

        return [softmax]


@dataclass(frozen=True)
class RMSNorm(_Normalization):
    """It computes in f32, whatever the elements' type."""

    epsilon: float = 1e-6

    @property
    def name(self) -> str:
        return f"RMSNorm, {self.rows} x {self.columns} {self.element}"

    @property
    def argument_types(self) -> list[str]:
        return [self._matrix, f"{self.columns}x{self.element}"]

    @property
    def op(self) -> str:
        matrix, gains = (f"tensor<{kind}>" for kind in self.argument_types)
        sums, element = f"{self.rows}xf32", self.element
        # A cast from f32 to f32 folds away.
        widen, narrow = (
            f"arith.{'bitcast' if element == 'f32' else cast}"
            for cast in ("extf", "truncf")
        )
        return f"""{_zeros("zeros", sums)}
  %sums = linalg.generic {{indexing_maps = [{_ELEMENT}, {_ROW}],
                          iterator_types = ["parallel", "reduction"]}}
      ins(%a0 : {matrix}) outs(%zeros : tensor<{sums}>) {{
  ^bb0(%in: {element}, %sum: f32):
    %x = {widen} %in : {element} to f32
    %square = arith.mulf %x, %x : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  }} -> tensor<{sums}>
  %count = arith.constant {self.columns}.0 : f32
  %epsilon = arith.constant {self.epsilon:e} : f32
  %empty = tensor.empty() : {matrix}
  %r = linalg.generic {{indexing_maps = [{_ELEMENT}, {_ROW}, {_COLUMN}, {_ELEMENT}],
                       iterator_types = ["parallel", "parallel"]}}
      ins(%a0, %sums, %a1 : {matrix}, tensor<{sums}>, {gains})
      outs(%empty : {matrix}) {{
  ^bb0(%in: {element}, %sum: f32, %weight: {element}, %unused: {element}):
    %x = {widen} %in : {element} to f32
    %gain = {widen} %weight : {element} to f32
    %mean = arith.divf %sum, %count : f32
    %positive = arith.addf %mean, %epsilon : f32
    %scale = math.rsqrt %positive : f32
    %normal = arith.mulf %x, %scale : f32
    %y = arith.mulf %normal, %gain : f32
    %out = {narrow} %y : f32 to {element}
    linalg.yield %out : {element}
  }} -> {matrix}"""

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [*super().make_inputs(rng), rng.uniform(0.5, 1.5, self.columns)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        x, gains = (array.astype(np.float64) for array in inputs)
        return [x / np.sqrt((x * x).mean(1, keepdims=True) + self.epsilon) * gains]

    def torch_forms(self, torch: Any) -> list[Function]:
        rms_norm = torch.nn.functional.rms_norm
        return [lambda x, gains: rms_norm(x, [self.columns], gains, self.epsilon)]

    def jax_forms(self, jax: Any) -> list[Function]:
        def normalize(x: Any, gains: Any) -> Any:
            means = (x * x).mean(1, keepdims=True)
            return x * jax.lax.rsqrt(means + self.epsilon) * gains

        return [normalize]

    def numpy_forms(self) -> list[Function]:
        def normalize(x: Array, gains: Array) -> Any:
            means = np.vecdot(x, x)[:, None] / self.columns
            result = x * (means + self.epsilon) ** -0.5
            result *= gains
            return result

        return [normalize]
