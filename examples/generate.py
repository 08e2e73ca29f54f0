"""Generates text for a batch of requests, with the vocabulary split over ranks.

    python examples/generate.py

`transformers` runs the model's layers. One tokir.jit function takes their output, and
does the head, the penalty, a grammar's mask and the draw. It picks the same tokens on
1, 2 and 3 ranks. The first run downloads the model, which is about 270 MB.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

import tokir
import tokir.numpy as tnp
from tokir import ops


class Request(NamedTuple):
    prompt: str
    seed: int = 0
    # At 0 the best token is taken.
    temperature: float = 0.0
    top_p: float = 1.0
    repetition: float = 1.0
    # The simplest grammar: a regex that each token must match.
    grammar: str | None = None


REQUESTS = [
    Request("The Eiffel Tower stands in"),
    Request("Once upon a time", seed=1, temperature=0.8, top_p=0.9, repetition=1.2),
    Request("Once upon a time", seed=2, temperature=1.1, top_p=0.7, repetition=1.1),
    Request("The primes are", seed=3, temperature=0.3, grammar="[0-9, ]+"),
]


def next_tokens(
    states: Any,
    head: Any,
    seen: Any,
    bits: Any,
    positions: Any,
    seeds: Any,
    temperature: Any,
    top_p: Any,
    repetition: Any,
) -> Any:
    """`seen` has each request's tokens so far, and -1 for padding."""
    logits = tnp.matmul(states, head.T, dtype="f32")
    logits = ops.penalize(logits, seen, seen, repetition=repetition)
    logits = ops.token_mask(logits, bits)
    return ops.sample(logits, seeds, positions, temperature=temperature, top_p=top_p)


def make_bits(grammar: str | None, texts: Sequence[str]) -> Tensor:
    """Bit `j % 32` of word `j // 32` allows token j, as grammar engines have it."""
    allowed = [grammar is None or bool(re.fullmatch(grammar, text)) for text in texts]
    words = torch.tensor(allowed + [False] * (-len(allowed) % 32)).view(-1, 32)
    return (words << torch.arange(32)).sum(1).int()


def generate(
    model: Any,
    prompts: Sequence[Sequence[int]],
    requests: Sequence[Request],
    texts: Sequence[str],
    steps: int,
) -> dict[int, Tensor]:
    """Returns the new tokens, by the number of ranks that picked them."""
    pickers: dict[int, Callable[..., Any]] = {
        ranks: tokir.jit(next_tokens, grid=(ranks,), shardings={"head": (0, None)})
        for ranks in (1, 2, 3)
    }
    settings = [torch.tensor(values) for values in [*zip(*requests, strict=True)][1:5]]
    bits = torch.stack([make_bits(request.grammar, texts) for request in requests])
    longest = max(map(len, prompts))
    seen = torch.tensor([[-1] * (longest - len(ids)) + [*ids] for ids in prompts])
    cache, picked = DynamicCache(), []
    for _ in range(steps):
        places, start = (seen >= 0).cumsum(1), cache.get_seq_length()
        states = model.base_model(
            seen[:, start:].clamp(min=0),
            attention_mask=seen >= 0,
            position_ids=(places[:, start:] - 1).clamp(min=0),
            past_key_values=cache,
        ).last_hidden_state[:, -1]
        operands = states, model.lm_head.weight, seen, bits, places[:, -1], *settings
        picked.append(torch.stack([pick(*operands) for pick in pickers.values()]))
        seen = torch.cat([seen, picked[-1][0, :, None]], 1)
    return dict(zip(pickers, torch.stack(picked, -1), strict=True))


def check(model: Any, greedy_prompt: Sequence[int], tokens: dict[int, Tensor]) -> None:
    """The first request is greedy, so `transformers` must agree with it."""
    if not all(torch.equal(found, tokens[1]) for found in tokens.values()):
        raise SystemExit("The ranks disagree.")
    print("The tokens are the same on 1, 2 and 3 ranks.")
    ours = tokens[1][0]
    options = {"max_new_tokens": len(ours), "do_sample": False, "eos_token_id": None}
    theirs = model.generate(torch.tensor([greedy_prompt]), **options)[0, -len(ours) :]
    if not torch.equal(ours.long(), theirs):
        raise SystemExit("transformers picks other tokens.")
    print("The greedy tokens are those of transformers.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M",
        help="a model's name on the hub, or its folder (default: %(default)s)",
    )
    parser.add_argument("--steps", type=int, default=24, help="(default: %(default)s)")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    model.requires_grad_(False)
    texts = tokenizer.batch_decode([[i] for i in range(model.config.vocab_size)])
    prompts = [tokenizer.encode(request.prompt) for request in REQUESTS]
    tokens = generate(model, prompts, REQUESTS, texts, options.steps)
    for request, own in zip(REQUESTS, tokens[1], strict=True):
        print(f"{request.prompt} | {tokenizer.decode(own)!r}")
    check(model, prompts[0], tokens)


if __name__ == "__main__":
    main()
