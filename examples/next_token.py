"""Picks a language model's next tokens with one tokir.jit function.

    python examples/next_token.py [PROMPT]

`transformers` runs the model's layers. The function takes their output, and does the
final norm, the tied head and top-k: on the CPU, in the GPU simulator and on 2 ranks.
The first run downloads the model, which is about 270 MB.
"""

import argparse
import functools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import tokir
import tokir.numpy as tnp
from tokir import ops

PLACES: dict[str, dict[str, Any]] = {
    "cpu": {},
    "simulator": {"device": "sim"},
    # Each rank holds half of the vocabulary, and sends only its best k.
    "ranks": {"grid": (2,), "shardings": {"table": (0, None)}},
}


def next_tokens(hidden: Any, gain: Any, table: Any, epsilon: float, k: int) -> Any:
    """`[batch, length, hidden] -> (logits [batch, k], tokens [batch, k])`."""
    last = hidden[:, -1].astype("f32")
    normed = last * tnp.rsqrt((last**2).mean(-1, keepdims=True) + epsilon)
    states = gain * normed.astype(hidden.dtype)
    return ops.topk(tnp.matmul(states, table.T, dtype="f32"), k)


def run_model(model: Any, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the input of the final norm, and the logits of the last position."""
    seen = []
    with model.model.norm.register_forward_pre_hook(
        lambda _, args: seen.append(args[0])
    ):
        logits = model(ids, logits_to_keep=1).logits
    return seen[0], logits[:, -1]


def check(scores: torch.Tensor, tokens: torch.Tensor, logits: torch.Tensor) -> str:
    """Raises unless `tokens` are the best of `logits`, in order. Returns the verdict.

    The two sides add up each logit's products in different orders, and the model rounds
    the sum to its type. So tokens whose logits are a rounding apart may change places.
    """
    best = logits.topk(tokens.shape[-1])
    error = max(1e-4, torch.finfo(logits.dtype).eps)
    for found in scores, logits.gather(-1, tokens.long()).float():
        torch.testing.assert_close(found, best.values.float(), rtol=error, atol=error)
    is_same = torch.equal(tokens.long(), best.indices)
    return "the tokens of transformers" + ("" if is_same else ", but for near ties")


def measure(function: Callable[[], object], repeats: int) -> float:
    """The median time of a call, in milliseconds. A first call warms up."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def compare(
    model: Any, ids: torch.Tensor, k: int, places: Sequence[str], repeats: int = 50
) -> tuple[torch.Tensor, torch.Tensor]:
    """Runs `next_tokens` in each of `places`, and returns its results."""
    hidden, logits = run_model(model, ids)
    norm, head = model.model.norm, model.lm_head
    arguments = hidden, norm.weight, head.weight, norm.variance_epsilon, k
    for place in places:
        stats = tokir.Stats()
        function = tokir.jit(next_tokens, stats=stats, **PLACES[place])
        scores, tokens = function(*arguments)
        verdict = check(scores, tokens, logits)
        details = [f"{kind} of {size} bytes" for kind, size in stats.collectives]
        details += [f"{len(stats.kernels)} kernels"] * bool(stats.kernels)
        print(f"{place:<10} {verdict}", *details, sep="; ")

    ours = measure(functools.partial(tokir.jit(next_tokens), *arguments), repeats)
    theirs = measure(lambda: head(norm(hidden[:, -1])).topk(k), repeats)
    threads = torch.get_num_threads()
    print(f"On {threads} threads: tokir {ours:.2f} ms, PyTorch {theirs:.2f} ms")
    return scores, tokens


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("prompt", nargs="?", default="The Eiffel Tower stands in the city of")
    add(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M",
        help="a Llama model's name on the hub, or its folder (default: %(default)s)",
    )
    add("--dtype", choices=["bfloat16", "float32"], default="bfloat16")
    add("-k", type=int, default=5, help="how many tokens (default: %(default)s)")
    add("--on", choices=PLACES, action="append", help="may be repeated (default: all)")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    ids = tokenizer(options.prompt, return_tensors="pt")["input_ids"]
    if not ids.numel():
        parser.error("the prompt has no tokens")
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype)
    if model.config.model_type != "llama":
        parser.error(f"expected a Llama model, got {model.config.model_type}")
    if not 1 <= options.k <= model.config.vocab_size:
        parser.error(f"-k must be from 1 to {model.config.vocab_size}")

    model.requires_grad_(False)
    scores, tokens = compare(model, ids, options.k, options.on or list(PLACES))
    print(f"After {options.prompt!r} come:")
    for token, score in zip(tokens[0], scores[0], strict=True):
        print(f"  {tokenizer.decode(token)!r:<16}{score:>10.3f}")


if __name__ == "__main__":
    main()
