"""Steps on rows: processed logits, softmax and RMSNorm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logits_ops import TopK
from steps import (
    COLUMN_MAP,
    ELEMENT_MAP,
    ROW_MAP,
    Step,
    divide,
    elementwise,
    loss_of,
    zeros,
)
from workload import Array, Function, bytes_of


@dataclass(frozen=True)
class TemperatureTopK(TopK):
    temperature: float = 0.7

    @property
    def name(self) -> str:
        return f"temperature + {super().name}"

    @property
    def source(self) -> str:
        logits = self.argument_types[0]
        scale = divide("%scaled", "%a0", logits, self.temperature)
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
        last = loss_of("%masked", logits, self.rows)
        if self.k:
            last = self._typed_op(f"tok.topk %masked {{k = {self.k}}}", logits)
        return f"""{divide("%scaled", "%a0", logits, self.temperature)}
  {elementwise("%capped", "%scaled", logits, soft_cap)}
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
        return f"""{zeros("zeros", sums)}
  %sums = linalg.generic {{indexing_maps = [{ELEMENT_MAP}, {ROW_MAP}],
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
  %r = linalg.generic {{indexing_maps = [{ELEMENT_MAP}, {ROW_MAP}, {COLUMN_MAP},
                                        {ELEMENT_MAP}],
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
