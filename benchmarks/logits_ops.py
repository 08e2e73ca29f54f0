"""The workloads on logits: the vocabulary mask, top-k and the loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload, bytes_of, small_integers

# The reference works in f64, so it takes a large batch in parts.
_REFERENCE_TOKENS = 256


@dataclass(frozen=True)
class DonatedMask(Workload):
    """`tok.vocab_mask` of logits that it may overwrite."""

    donates = True

    rows: int
    vocab: int = 151936
    padded: int = 152064

    @property
    def name(self) -> str:
        return f"vocab mask, {self.rows} x {self.padded} f32"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.padded}xf32"]

    @property
    def result_types(self) -> list[str]:
        return self.argument_types

    @property
    def op(self) -> str:
        return f"tok.vocab_mask %a0 {{vocab_size = {self.vocab}}}"

    @property
    def moved_bytes(self) -> int:
        return self.rows * (self.padded - self.vocab) * bytes_of("f32")

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [rng.integers(-99, 100, (self.rows, self.padded), np.int8)]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return [reference.vocab_mask(*inputs, vocab_size=self.vocab)]

    def torch_forms(self, torch: Any) -> list[Function]:
        def mask(logits: Any) -> Any:
            logits[:, self.vocab :] = -np.inf
            return logits

        return [mask]


def numpy_top_k(x: Array, k: int) -> tuple[Array, Array]:
    """NumPy has no top-k, but its partition and its sort use vector instructions."""
    rows = np.arange(len(x))[:, None]
    if k == 1:
        ids = x.argmax(1, keepdims=True)
    elif k == x.shape[1]:
        ids = x.argsort()[:, ::-1]
    else:
        best = x.argpartition(-k)[:, -k:]
        ids = best[rows, x[rows, best].argsort()[:, ::-1]]
    return x[rows, ids], ids


@dataclass(frozen=True)
class TopK(Workload):
    rows: int
    k: int
    # Or "sorted", "reversed", "equal", or "constrained" for all but ten at -inf.
    order: str = "random"
    vocab: int = 152064

    @property
    def columns(self) -> int:
        return self.vocab

    @property
    def name(self) -> str:
        kind = "full sort" if self.k == self.vocab else f"top {self.k}"
        order = "" if self.order == "random" else f", {self.order}"
        return f"{kind}, {self.rows} x {self.columns} f32{order}"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.columns}xf32"]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.k}xf32", f"?x{self.k}xi32"]

    @property
    def op(self) -> str:
        return f"tok.topk %a0 {{k = {self.k}}}"

    @property
    def moved_bytes(self) -> int:
        return self.rows * (self.vocab * bytes_of("f32") + 8 * self.k)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        logits = rng.standard_normal((self.rows, self.columns), np.float32)
        if self.order == "equal":
            logits[:] = 1
        elif self.order == "constrained":
            logits[:, rng.permutation(self.columns)[10:]] = -np.inf
        elif self.order != "random":
            logits.sort()
        return [-logits if self.order == "reversed" else logits]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return list(reference.topk(*inputs, k=self.k))

    def torch_forms(self, torch: Any) -> list[Function]:
        def by_argmax(logits: Any) -> Any:
            ids = logits[:, : self.vocab].argmax(1, keepdim=True)
            return logits.gather(1, ids), ids

        if self.k == 1:
            return [by_argmax, lambda x: tuple(x[:, : self.vocab].max(1, keepdim=True))]
        return [lambda logits: tuple(logits[:, : self.vocab].topk(self.k))]

    def eager_forms(self, torch: Any) -> list[Function]:
        if self.k < self.columns:
            return []
        return [lambda logits: tuple(logits.sort(descending=True))]

    def jax_forms(self, jax: Any) -> list[Function]:
        def by_argmax(logits: Any) -> Any:
            ids = logits[:, : self.vocab].argmax(1, keepdims=True)
            return jax.numpy.take_along_axis(logits, ids, 1), ids

        def by_top_k(logits: Any) -> Any:
            return jax.lax.top_k(logits[:, : self.vocab], self.k)

        return [by_top_k, by_argmax] if self.k == 1 else [by_top_k]

    def numpy_forms(self) -> list[Function]:
        return [lambda logits: numpy_top_k(logits[:, : self.vocab], self.k)]


@dataclass(frozen=True)
class MaskedTopK(TopK):
    """Peers leave out the padding with a slice, or overwrite it."""

    vocab: int = 151936
    padded: int = 152064

    @property
    def columns(self) -> int:
        return self.padded

    @property
    def name(self) -> str:
        return f"mask + {super().name}"

    @property
    def source(self) -> str:
        logits = f"tensor<{self.argument_types[0]}>"
        top_k = self._typed_op(f"tok.topk %masked {{k = {self.k}}}")
        body = (
            f"%masked = tok.vocab_mask %a0 {{vocab_size = {self.vocab}}} "
            f": ({logits}) -> {logits}\n  {top_k}"
        )
        return self._function_of(body)

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        masked = reference.vocab_mask(*inputs, vocab_size=self.vocab)
        return super().answer(reference, masked)

    def torch_forms(self, torch: Any) -> list[Function]:
        # On a GPU, `topk` first copies a slice whose rows are not adjacent.
        def in_place(logits: Any) -> Any:
            logits[:, self.vocab :] = -np.inf
            return tuple(logits.topk(self.k))

        return [*super().torch_forms(torch), in_place]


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

    def jax_forms(self, jax: Any) -> list[Function]:
        def both(logits: Any, targets: Any, grad: Any) -> Any:
            wide = logits.astype(np.float32)
            whole = jax.nn.logsumexp(wide, 1)
            is_target = targets[:, None] == np.arange(self.vocabulary)
            excess = jax.numpy.exp(wide - whole[:, None]) - is_target
            loss = whole - logits[np.arange(self.tokens), targets]
            return loss, (grad[:, None] * excess).astype(logits.dtype)

        return [both] if self.passes == "both" else []
