"""The workloads from logits to a token or a log-probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload, bytes_of

# With this spread, a nucleus of 0.9 has some 6000 of 152064 columns.
_SPREAD = 3
TEMPERATURE = 0.95


@dataclass(frozen=True)
class _OnLogits(Workload):
    rows: int
    vocab: int = 152064

    @property
    def _logits(self) -> str:
        return f"?x{self.vocab}xf32"

    @property
    def _sizes(self) -> str:
        return f"{self.rows} x {self.vocab} f32"

    @property
    def moved_bytes(self) -> int:
        return self.rows * self.vocab * bytes_of("f32")

    def _make_logits(self, rng: np.random.Generator) -> Array:
        return _SPREAD * rng.standard_normal((self.rows, self.vocab), np.float32)


@dataclass(frozen=True)
class Sample(_OnLogits):
    top_k: int | None = None
    top_p: float | None = None

    @property
    def _parameters(self) -> dict[str, float]:
        given = {"temperature": TEMPERATURE, "top_k": self.top_k, "top_p": self.top_p}
        return {name: value for name, value in given.items() if value is not None}

    @property
    def name(self) -> str:
        filters = [f"top-k {self.top_k}"] * bool(self.top_k)
        filters += [f"top-p {self.top_p}"] * bool(self.top_p)
        return f"sample {' + '.join(filters) or 'by temperature'}, {self._sizes}"

    @property
    def argument_types(self) -> list[str]:
        types = ["?xi32" if name == "top_k" else "?xf32" for name in self._parameters]
        return [self._logits, "?xi64", "?xi32", *types]

    @property
    def result_types(self) -> list[str]:
        return ["?xi32"]

    @property
    def op(self) -> str:
        named = [f"{name}(%a{i})" for i, name in enumerate(self._parameters, 3)]
        bound = " {max_top_k = 64}" * bool(self.top_k)
        return f"tok.sample %a0, %a1, %a2 {' '.join(named)}{bound}"

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        values = [np.full(self.rows, value) for value in self._parameters.values()]
        return [
            self._make_logits(rng),
            *rng.integers(9999, size=(2, self.rows)),
            *values,
        ]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        named = dict(zip(self._parameters, inputs[3:], strict=True))
        return [reference.sample(*inputs[:3], **named)]

    def peer_wrong_share(
        self, results: Sequence[Array], answers: Sequence[Array]
    ) -> float:
        """A peer has noise of its own, so any column may be right."""
        if results[0].shape != answers[0].shape:
            return 1.0
        return float(np.mean((results[0] < 0) | (results[0] >= self.vocab)))

    def torch_forms(self, torch: Any) -> list[Function]:
        def by_sums(logits: Any, *operands: Any) -> Any:
            ids = None
            if self.top_k:
                logits, ids = logits.topk(self.top_k)
            elif self.top_p:
                logits, ids = logits.sort(descending=True)
            sums = (logits / operands[2][:, None]).softmax(1).cumsum(1)
            total = sums[:, -1:]
            if self.top_p:
                total = sums.gather(1, torch.searchsorted(sums, self.top_p * total))
            drawn = torch.searchsorted(sums, total * torch.rand_like(total))
            return (drawn if ids is None else ids.gather(1, drawn))[:, 0]

        def by_noise(logits: Any, *operands: Any) -> Any:
            masses = (logits / operands[2][:, None]).softmax(1)
            return (masses / torch.empty_like(masses).exponential_()).argmax(1)

        return [by_sums] if self.top_k or self.top_p else [by_sums, by_noise]

    def numpy_forms(self) -> list[Function]:
        rng = np.random.default_rng(0)

        # Sorting the values alone is far faster than sorting their ids along.
        def by_value(logits: Array, *operands: Array) -> Array:
            ranked = (
                np.partition(logits, -self.top_k)[:, -self.top_k :]
                if self.top_k
                else logits
            )
            ranked = np.sort(ranked)[:, ::-1]
            sums = np.exp((ranked - ranked[:, :1]) / operands[2][:, None]).cumsum(1)
            tokens = np.empty(self.rows, np.int32)
            for row, own in enumerate(sums):
                total = own[own.searchsorted((self.top_p or 1) * own[-1])]
                value = ranked[row, own.searchsorted(np.float32(total * rng.random()))]
                tokens[row] = (logits[row] == value).argmax()
            return tokens

        return [by_value] if self.top_k or self.top_p else []


@dataclass(frozen=True)
class Penalize(_OnLogits):
    """In place. Half of the ids are the prompt's, and half the output's."""

    donates = True

    ids: int = 4096

    @property
    def name(self) -> str:
        return f"penalize {self.ids} ids, {self._sizes}"

    @property
    def argument_types(self) -> list[str]:
        return [self._logits, "?x?xi32", "?x?xi32", *["?xf32"] * 3]

    @property
    def result_types(self) -> list[str]:
        return [self._logits]

    @property
    def op(self) -> str:
        return "tok.penalize %a0, %a1, %a2 repetition(%a3) frequency(%a4) presence(%a5)"

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        lists = rng.integers(self.vocab, size=(2, self.rows, self.ids // 2))
        # These leave the logits finite, however often they are applied.
        penalties = [np.full(self.rows, value) for value in (1 + 2**-16, 0.25, 0.5)]
        return [self._make_logits(rng), *lists, *penalties]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        names = "repetition", "frequency", "presence"
        return [
            reference.penalize(*inputs[:3], **dict(zip(names, inputs[3:], strict=True)))
        ]

    def _tolerances(self, result_type: str) -> tuple[float, float]:
        return 1e-6, 1e-6

    def eager_forms(self, torch: Any) -> list[Function]:
        def by_scatter(logits: Any, prompt: Any, output: Any, *penalties: Any) -> Any:
            repetition, frequency, presence = (x[:, None] for x in penalties)
            ids, output = torch.cat([prompt, output], 1).long(), output.long()
            old = logits.gather(1, ids)
            logits.scatter_(1, ids, (old / repetition).where(old > 0, old * repetition))
            logits.scatter_(1, output, logits.gather(1, output) - presence)
            return logits.scatter_add_(1, output, -frequency.expand_as(output))

        return [by_scatter]


@dataclass(frozen=True)
class LogProbs(_OnLogits):
    """One id's log-probability, and the entropy."""

    @property
    def name(self) -> str:
        return f"log-probability and entropy, {self._sizes}"

    @property
    def argument_types(self) -> list[str]:
        return [self._logits, "?x1xi64"]

    @property
    def result_types(self) -> list[str]:
        return ["?x1xf32", "?xf32", "?xf32"]

    @property
    def op(self) -> str:
        return "tok.log_probs %a0, %a1"

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        return [self._make_logits(rng), rng.integers(self.vocab, size=(self.rows, 1))]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        return list(reference.log_probs(*inputs))

    def _tolerances(self, result_type: str) -> tuple[float, float]:
        # PyTorch sums a whole row in f32.
        return 1e-3, 0

    def torch_forms(self, torch: Any) -> list[Function]:
        def by_softmax(logits: Any, ids: Any) -> Any:
            logs = logits.log_softmax(1)
            picked = logs.gather(1, ids)
            level = (logits.gather(1, ids) - picked)[:, 0]
            return picked, level, -(logs.exp() * logs).sum(1)

        def by_two_sums(logits: Any, ids: Any) -> Any:
            peak = logits.amax(1)
            masses = (logits - peak[:, None]).exp()
            total = masses.sum(1)
            level = peak + total.log()
            entropy = level - (masses * logits).sum(1) / total
            return logits.gather(1, ids) - level[:, None], level, entropy

        return [by_softmax, by_two_sums]

    def jax_forms(self, jax: Any) -> list[Function]:
        def by_two_sums(logits: Any, ids: Any) -> Any:
            peak = logits.max(1)
            masses = jax.numpy.exp(logits - peak[:, None])
            total = masses.sum(1)
            level = peak + jax.numpy.log(total)
            entropy = level - (masses * logits).sum(1) / total
            return (
                jax.numpy.take_along_axis(logits, ids, 1) - level[:, None],
                level,
                entropy,
            )

        return [by_two_sums]
