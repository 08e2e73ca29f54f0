"""The workloads of expert routing: routers and their gradient."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload


@dataclass(frozen=True)
class Router(Workload):
    model: str
    experts: int
    groups: int
    kept: int
    k: int
    scoring: str = "sigmoid"
    scale: float = 1.0
    renormalize: bool = True
    tokens: int = 4096

    @property
    def has_bias(self) -> bool:
        return self.scoring == "sigmoid"

    @property
    def group_score(self) -> str:
        return "top2_sum" if self.has_bias else "max"

    @property
    def name(self) -> str:
        shape = f"{self.experts}/{self.groups}/{self.kept}/{self.k}"
        return f"router {shape} ({self.model}), {self.tokens} x f32"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.experts}xf32", f"{self.experts}xf32"][: 1 + self.has_bias]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.k}xf32", f"?x{self.k}xi32"]

    @property
    def op(self) -> str:
        return f"tok.grouped_topk %a0{', %a1' * self.has_bias} {self.attributes}"

    @property
    def attributes(self) -> str:
        return (
            f"{{top_k = {self.k}, "
            f"n_group = {self.groups}, topk_group = {self.kept}, scale = {self.scale}, "
            f"scoring = #tok.scoring<{self.scoring}>, "
            f"group_score = #tok.group_score<{self.group_score}>, "
            f"renormalize = {str(self.renormalize).lower()}}}"
        )

    @property
    def moved_bytes(self) -> int:
        return self.tokens * (4 * self.experts + 8 * self.k)

    def is_unclear(self, logits: Array, bias: Array) -> Any:
        """For each token, whether a score's last bits may decide a choice."""
        ranks = 1 / (1 + np.exp(-logits.astype(np.float64))) + bias
        is_close = np.diff(np.sort(ranks)).min(axis=1) < 5e-7
        if self.groups == 1 or not self.has_bias:
            return is_close
        groups = np.sort(ranks.reshape(len(ranks), self.groups, -1))
        merits = np.sort(groups[..., -2:].sum(-1))
        return is_close | (np.diff(merits).min(axis=1) < 2e-6)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        lattice = np.arange(self.experts) * (4 / self.experts) - 2
        logits = np.tile(lattice, (self.tokens, 1))
        bias = rng.normal(0, 0.05, self.experts) * self.has_bias
        unclear = np.arange(self.tokens)
        while len(unclear):
            logits[unclear] = rng.permuted(logits[unclear], axis=1)
            unclear = unclear[self.is_unclear(logits[unclear], bias)]
        return [logits, bias][: 1 + self.has_bias]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        results = reference.grouped_topk(
            *inputs,
            top_k=self.k,
            n_group=self.groups,
            topk_group=self.kept,
            scoring=self.scoring,
            group_score=self.group_score,
            renormalize=self.renormalize,
            scale=self.scale,
        )
        return list(results)

    def _finish(self, weights: Any) -> Any:
        if self.renormalize:
            weights = weights / (weights.sum(-1)[:, None] + 1e-20)
        return weights if self.scale == 1 else weights * self.scale

    def torch_forms(self, torch: Any) -> list[Function]:
        def route(logits: Any, bias: Any = None) -> Any:
            scores = logits.sigmoid() if self.has_bias else logits.softmax(-1)
            ranks = scores + bias if self.has_bias else scores
            if self.groups > 1:
                ranks = ranks.unflatten(1, (self.groups, -1))
                merits = ranks.topk(2)[0].sum(-1) if self.has_bias else ranks.amax(-1)
                kept = merits.topk(self.kept, sorted=False)[1]
                dropped = torch.ones_like(merits, dtype=torch.bool).scatter(1, kept, 0)
                ranks = ranks.masked_fill(dropped[..., None], -np.inf).flatten(1)
            best, ids = ranks.topk(self.k)
            return self._finish(scores.gather(1, ids) if self.has_bias else best), ids

        return [route]

    def triton_forms(self, torch: Any) -> list[Function]:
        from triton_router import route

        return [functools.partial(route, self)]

    def jax_forms(self, jax: Any) -> list[Function]:
        def route(logits: Any, bias: Any = None) -> Any:
            scores = (jax.nn.sigmoid if self.has_bias else jax.nn.softmax)(logits)
            ranks = scores + bias if self.has_bias else scores
            if self.groups > 1:
                ranks = ranks.reshape(self.tokens, self.groups, -1)
                merits = ranks.max(-1)
                if self.has_bias:
                    merits = jax.lax.top_k(ranks, 2)[0].sum(-1)
                kept = jax.lax.top_k(merits, self.kept)[1]
                is_kept = (kept[..., None] == np.arange(self.groups)).any(1)
                ranks = jax.numpy.where(is_kept[..., None], ranks, -np.inf)
            ids = jax.lax.top_k(ranks.reshape(self.tokens, -1), self.k)[1]
            return self._finish(jax.numpy.take_along_axis(scores, ids, 1)), ids

        return [route]

    def numpy_forms(self) -> list[Function]:
        tokens = np.arange(self.tokens)[:, None]

        def route(logits: Array, bias: Any = None) -> Any:
            if self.has_bias:
                scores = 1 / (1 + np.exp(-logits))
            else:
                scores = np.exp(logits - logits.max(1, keepdims=True))
                scores /= scores.sum(1, keepdims=True)
            ranks = scores + bias if self.has_bias else scores.copy()
            if self.groups > 1:
                groups = ranks.reshape(self.tokens, self.groups, -1)
                if self.has_bias:
                    merits = np.sort(groups)[..., -2:].sum(-1)
                else:
                    merits = groups.max(-1)
                groups[tokens, merits.argsort()[:, : -self.kept]] = -np.inf
            best = ranks.argpartition(-self.k)[:, -self.k :]
            ids = best[tokens, ranks[tokens, best].argsort()[:, ::-1]]
            return self._finish(scores[tokens, ids]), ids

        return [route]


ROUTERS = [
    Router("DeepSeek-V3", 256, 8, 4, 8, scale=2.5),
    Router("DeepSeek-V2", 160, 8, 3, 6, "softmax", 16.0, renormalize=False),
    Router("Kimi-K2", 384, 1, 1, 8),
    Router("Nemotron-3", 512, 1, 1, 22),
    Router("Qwen3", 128, 1, 1, 8, "softmax"),
    Router("Mixtral", 8, 1, 1, 2, "softmax"),
]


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

        def from_chosen(grad: Any, logits: Any, ids: Any) -> Any:
            chosen = self._chosen_grad(grad, logits.gather(1, ids).sigmoid())
            return torch.zeros_like(logits).scatter_(1, ids, chosen)

        return [backward, from_chosen] if self.scoring == "sigmoid" else [backward]

    @staticmethod
    def _chosen_grad(grad: Any, scores: Any) -> Any:
        """The gradient of the chosen experts' logits. With a sigmoid, the rest is 0."""
        total = scores.sum(1)[:, None]
        mean = (grad * scores).sum(1)[:, None] / total
        return (grad - mean) / total * scores * (1 - scores)

    def jax_forms(self, jax: Any) -> list[Function]:
        def backward(grad: Any, logits: Any, ids: Any) -> Any:
            at = np.arange(self.tokens)[:, None], ids
            chosen = self._chosen_grad(grad, jax.nn.sigmoid(logits[at]))
            return jax.numpy.zeros_like(logits).at[at].set(chosen, unique_indices=True)

        return [backward] if self.scoring == "sigmoid" else []

    def numpy_forms(self) -> list[Function]:
        def backward(grad: Array, logits: Array, ids: Array) -> Any:
            at, result = (np.arange(self.tokens)[:, None], ids), np.zeros_like(logits)
            result[at] = self._chosen_grad(grad, 1 / (1 + np.exp(-logits[at])))
            return result

        return [backward] if self.scoring == "sigmoid" else []
