"""Runs gpt2.mlir on 3 MPI ranks with GPT-2's weights, and compares with transformers.

The tools must be on PATH. The first run downloads the model, which is about 550 MB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import tools

try:
    import torch
    from transformers import AutoTokenizer, GPT2LMHeadModel
    from transformers.utils import cached_file
except ImportError as error:
    sys.exit(f"{error}: install torch and transformers to run this example")

PROGRAM = Path(__file__).with_suffix(".mlir")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "prompt", nargs="?", default="The Eiffel Tower stands in the city of"
    )
    parser.add_argument(
        "--model",
        default="openai-community/gpt2",
        help="a name on the hub, or a folder (default: %(default)s)",
    )
    tools.add_launcher(parser, ranks=3)
    return parser.parse_args()


def run(
    entry: str,
    arguments: dict[str, tools.Array | str],
    results: list[str],
    launcher: list[str],
) -> list[tools.Array]:
    with tempfile.TemporaryDirectory() as folder:
        done = tools.run(
            PROGRAM,
            arguments,
            results,
            Path(folder),
            f"--entry={entry}",
            launcher=launcher,
        )
    print(f"@{entry} ran on 3 ranks, with these collectives:")
    tools.show_collectives(done)
    return list(done.results.values())


def main() -> None:
    options = parse_options()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    ids = np.array(tokenizer.encode(options.prompt), np.int64)
    if not 1 <= len(ids) <= 1024:
        sys.exit(f"the prompt has {len(ids)} tokens, but GPT-2 takes 1 to 1024")
    model = GPT2LMHeadModel.from_pretrained(options.model).requires_grad_(False)
    theirs = model(torch.from_numpy(ids)[None], output_hidden_states=True)
    first_states, *_, last_states = (each[0].numpy() for each in theirs.hidden_states)
    best = theirs.logits[0].topk(5)

    # tokir-run reads the tables straight from the published file.
    weights = cached_file(options.model, "model.safetensors")
    wte, wpe = f"{weights}:wte.weight", f"{weights}:wpe.weight"

    arguments: dict[str, tools.Array | str] = {"wte": wte, "wpe": wpe, "ids": ids}
    (embeddings,) = run("embed", arguments, ["embeddings"], options.launcher)
    tools.compare("embeddings", embeddings, first_states)

    arguments = {"wte": wte, "states": last_states}
    scores, tokens = run("pick", arguments, ["scores", "tokens"], options.launcher)
    tools.compare("next tokens", tokens, best.indices.numpy())
    # The two add up each logit's 768 products in different orders.
    tools.compare("logits", scores, best.values.numpy(), rtol=1e-4)

    print(f"After {options.prompt!r} come:")
    for token, score in zip(tokens[-1], scores[-1], strict=True):
        print(f"  {tokenizer.decode(token)!r:<16}{score:>10.3f}")


if __name__ == "__main__":
    main()
