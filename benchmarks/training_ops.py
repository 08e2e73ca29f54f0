"""The workloads of training: gradients, max-norm and the loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload, bytes_of, small_integers

# The reference works in f64, so it takes a large batch in parts.
_REFERENCE_TOKENS = 256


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
        return [lambda table, ids: torch.embedding_renorm_(table, ids, 1.0, 2.0)]


@dataclass(frozen=True)
class RouterGrad(Workload):
    tokens: int
    scoring: str = "sigmoid"

    @property
    def name(self) -> str:
        return f"router grad, {self.scoring}, {self.tokens} x 256 f32"

    @property
    def argument_types(self) -> list[str]:
        return ["?x8xf32", "?x256xf32", "?x8xi64"]

    @property
    def result_types(self) -> list[str]:
        return ["?x256xf32"]

    @property
    def op(self) -> str:
        attributes = f"top_k = 8, scoring = #tok.scoring<{self.scoring}>"
        return f"tok.grouped_topk_grad %a0, %a1, %a2 {{{attributes}}}"

    @property
    def moved_bytes(self) -> int:
        return self.tokens * (8 * 12 + 2 * 4 * 256)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        logits = rng.standard_normal((self.tokens, 256), np.float32)
        grad = rng.standard_normal((self.tokens, 8), np.float32)
        return [grad, logits, np.argsort(-logits)[:, :8].copy()]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.grouped_topk_grad(*inputs, top_k=8, scoring=self.scoring)]

    def _tolerances(self, result_type: str) -> tuple[float, float]:
        return 1e-4, 1e-6

    def torch_forms(self, torch: Any) -> list[Function]:
        def backward(grad: Any, logits: Any, ids: Any) -> Any:
            def weigh(x: Any) -> Any:
                scores = x.sigmoid() if self.scoring == "sigmoid" else x.softmax(-1)
                chosen = scores.gather(-1, ids)
                return chosen / chosen.sum(-1, keepdim=True)

            return torch.func.vjp(weigh, logits)[1](grad)

        return [backward]


@dataclass(frozen=True)
class Loss(Workload):
    """Cross entropy: its "forward" op, its "backward" op, or "both"."""

    tokens: int
    passes: str = "both"
    element: str = "bf16"
    vocabulary: int = 32000

    @property
    def name(self) -> str:
        passes = "forward and backward" if self.passes == "both" else self.passes
        sizes = f"{self.tokens} x {self.vocabulary} {self.element}"
        return f"cross entropy {passes}, {sizes}"

    @property
    def _logits(self) -> str:
        return f"?x{self.vocabulary}x{self.element}"

    @property
    def argument_types(self) -> list[str]:
        """The logits, the targets, the loss's gradient and the log-sum-exp."""
        count = {"forward": 2, "both": 3, "backward": 4}[self.passes]
        return [self._logits, "?xi64", "?xf32", "?xf32"][:count]

    @property
    def result_types(self) -> list[str]:
        return {
            "forward": ["?xf32"],
            "backward": [self._logits],
            "both": ["?xf32", self._logits],
        }[self.passes]

    @property
    def op(self) -> str:
        operands, f32 = f"tensor<{self._logits}>, tensor<?xi64>", "tensor<?xf32>"
        forward = (
            f"%loss, %a3 = tok.cross_entropy %a0, %a1 : ({operands}) -> ({f32}, {f32})"
        )
        backward = (
            f"%grad = tok.cross_entropy_grad %a2, %a0, %a1, %a3"
            f" : ({f32}, {operands}, {f32}) -> tensor<{self._logits}>"
        )
        ops = {"forward": forward, "backward": backward}
        return ops.get(self.passes, f"{forward}\n  {backward}")

    @property
    def source(self) -> str:
        names = {"forward": ["%loss"], "backward": ["%grad"]}
        return self._function_of(self.op, names.get(self.passes, ["%loss", "%grad"]))

    @property
    def logit_bytes(self) -> int:
        return self.tokens * self.vocabulary * bytes_of(self.element)

    @property
    def moved_bytes(self) -> int:
        return self.logit_bytes * (1 if self.passes == "forward" else 2)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        inputs = [
            small_integers(self.tokens, self.vocabulary),
            rng.integers(self.vocabulary, size=self.tokens),
            np.full(self.tokens, 0.5, np.float32),
            np.full(self.tokens, 15, np.float32),
        ]
        return inputs[: len(self.argument_types)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        def answer_part(logits: Array, targets: Array, *rest: Array) -> list[Array]:
            if self.passes == "backward":
                return [reference.cross_entropy_grad(rest[0], logits, targets, rest[1])]
            loss, whole = reference.cross_entropy(logits, targets)
            gradient = reference.cross_entropy_grad
            return [loss, *(gradient(grad, logits, targets, whole) for grad in rest)]

        parts = [
            answer_part(*(array[start:][:_REFERENCE_TOKENS] for array in inputs))
            for start in range(0, self.tokens, _REFERENCE_TOKENS)
        ]
        return [np.concatenate(result) for result in zip(*parts, strict=True)]

    def _tolerances(self, result_type: str) -> tuple[float, float]:
        # PyTorch rounds the log-probabilities to the logits' type on the way.
        return (1e-4 if self.element == "f32" else 0.1), 0

    def torch_forms(self, torch: Any) -> list[Function]:
        def forward(logits: Any, targets: Any) -> Any:
            return torch.nn.functional.cross_entropy(logits, targets, reduction="none")

        def by_autograd(logits: Any, targets: Any, grad: Any) -> Any:
            loss = forward(leaf := logits.detach().requires_grad_(), targets)
            return loss.detach(), *torch.autograd.grad(loss, leaf, grad.to(loss.dtype))

        def as_one_graph(logits: Any, targets: Any, grad: Any) -> Any:
            loss, backward = torch.func.vjp(lambda x: forward(x, targets), logits)
            return loss, *backward(grad.to(loss.dtype))

        forms: dict[str, list[Function]] = {
            "forward": [forward],
            "both": [by_autograd, as_one_graph],
        }
        return forms.get(self.passes, [])
