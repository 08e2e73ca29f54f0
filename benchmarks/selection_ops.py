"""The workloads that select: expert routers, and top-k over a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workload import Array, Function, Workload, bytes_of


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
        return (
            f"tok.grouped_topk %a0{', %a1' * self.has_bias} {{top_k = {self.k}, "
            f"n_group = {self.groups}, topk_group = {self.kept}, scale = {self.scale}, "
            f"scoring = #tok.scoring<{self.scoring}>, "
            f"group_score = #tok.group_score<{self.group_score}>, "
            f"renormalize = {str(self.renormalize).lower()}}}"
        )

    @property
    def moved_bytes(self) -> int:
        return self.tokens * (4 * self.experts + 8 * self.k)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        lattice = np.arange(self.experts) * (4 / self.experts) - 2
        logits = np.tile(lattice, (self.tokens, 1))
        bias = rng.normal(0, 0.05, self.experts) * self.has_bias
        # The last bit of a score must not decide between two experts.
        unclear = np.arange(self.tokens)
        while len(unclear):
            logits[unclear] = rng.permuted(logits[unclear], axis=1)
            ranks = np.sort(1 / (1 + np.exp(-logits[unclear])) + bias)
            unclear = unclear[np.diff(ranks).min(axis=1) < 5e-7]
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


ROUTERS = [
    Router("DeepSeek-V3", 256, 8, 4, 8, scale=2.5),
    Router("DeepSeek-V2", 160, 8, 3, 6, "softmax", 16.0, renormalize=False),
    Router("Kimi-K2", 384, 1, 1, 8),
    Router("Nemotron-3", 512, 1, 1, 22),
    Router("Qwen3", 128, 1, 1, 8, "softmax"),
    Router("Mixtral", 8, 1, 1, 2, "softmax"),
]


@dataclass(frozen=True)
class MaskedTopK(Workload):
    rows: int
    k: int
    # Or "sorted", "reversed" or "equal".
    order: str = "random"
    vocab: int = 151936
    padded: int = 152064

    @property
    def name(self) -> str:
        order = "" if self.order == "random" else f", {self.order}"
        return f"mask + top {self.k}, {self.rows} x {self.padded} f32{order}"

    @property
    def argument_types(self) -> list[str]:
        return [f"?x{self.padded}xf32"]

    @property
    def result_types(self) -> list[str]:
        return [f"?x{self.k}xf32", f"?x{self.k}xi32"]

    @property
    def op(self) -> str:
        return f"tok.topk %masked {{k = {self.k}}}"

    @property
    def source(self) -> str:
        logits = f"tensor<{self.argument_types[0]}>"
        body = (
            f"%masked = tok.vocab_mask %a0 {{vocab_size = {self.vocab}}} "
            f": ({logits}) -> {logits}\n  {self._typed_op()}"
        )
        return self._function_of(body)

    @property
    def moved_bytes(self) -> int:
        return self.rows * (self.vocab * bytes_of("f32") + 8 * self.k)

    def make_inputs(self, rng: np.random.Generator) -> list[Array]:
        logits = rng.standard_normal((self.rows, self.padded), np.float32)
        if self.order == "equal":
            logits[:] = 1
        elif self.order != "random":
            logits.sort()
        return [-logits if self.order == "reversed" else logits]

    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        masked = reference.vocab_mask(*inputs, vocab_size=self.vocab)
        return list(reference.topk(masked, k=self.k))

    def torch_forms(self, torch: Any) -> list[Function]:
        def by_argmax(logits: Any) -> Any:
            ids = logits[:, : self.vocab].argmax(1, keepdim=True)
            return logits.gather(1, ids), ids

        if self.k == 1:
            return [by_argmax, lambda x: tuple(x[:, : self.vocab].max(1, keepdim=True))]
        return [lambda logits: tuple(logits[:, : self.vocab].topk(self.k))]

    def jax_forms(self, jax: Any) -> list[Function]:
        def by_argmax(logits: Any) -> Any:
            ids = logits[:, : self.vocab].argmax(1, keepdims=True)
            return jax.numpy.take_along_axis(logits, ids, 1), ids

        def by_top_k(logits: Any) -> Any:
            return jax.lax.top_k(logits[:, : self.vocab], self.k)

        return [by_top_k, by_argmax] if self.k == 1 else [by_top_k]
