"""Trains sgd.mlir on a 2x2 grid of MPI ranks, and the same model in PyTorch.

The tools must be on PATH. The model learns to predict a token from the same group of
four.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import tools

try:
    import torch
    from torch.nn import functional
except ImportError as error:
    sys.exit(f"{error}: install torch to run this example")

PROGRAM = Path(__file__).with_suffix(".mlir")
ROWS, WIDTH, STEPS, TOKENS = 101, 32, 40, 63
RATE = 0.1
IGNORED = -100


def make_data() -> dict[str, tools.Array]:
    rng = np.random.default_rng(0)
    ids = rng.integers(ROWS, size=(STEPS, TOKENS))
    targets = np.minimum(ids // 4 * 4 + rng.integers(4, size=ids.shape), ROWS - 1)
    targets[rng.random(ids.shape) < 0.1] = IGNORED
    table = 0.1 * rng.standard_normal((ROWS, WIDTH), np.float32)
    return {"table": table, "ids": ids, "targets": targets}


def train_in_pytorch(data: dict[str, tools.Array]) -> tuple[tools.Array, tools.Array]:
    """Returns the trained table, and each token's loss at each step."""
    table = torch.tensor(data["table"], requires_grad=True)
    optimizer, losses = torch.optim.SGD([table], lr=RATE), []
    for ids, targets in zip(data["ids"], data["targets"], strict=True):
        logits = functional.embedding(torch.tensor(ids), table) @ table.T
        loss = functional.cross_entropy(logits, torch.tensor(targets), reduction="none")
        optimizer.zero_grad()
        loss.sum().backward()
        optimizer.step()
        losses.append(loss.detach().numpy())
    return table.detach().numpy(), np.stack(losses)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    tools.add_launcher(parser, ranks=4)
    launcher = parser.parse_args().launcher

    data = make_data()
    with tempfile.TemporaryDirectory() as folder:
        arguments = {**data, "rate": np.array(RATE, np.float32)}
        results = ["trained", "losses"]
        done = tools.run(PROGRAM, arguments, results, Path(folder), launcher=launcher)
    ours, theirs = list(done.results.values()), train_in_pytorch(data)

    print("step     tokir   PyTorch")
    for step, count in enumerate((data["targets"] != IGNORED).sum(axis=1)):
        means = (losses[step].sum() / count for _, losses in (ours, theirs))
        print(f"{step + 1:>4}", *(f"{mean:>9.5f}" for mean in means))
    print("Each step has these collectives:")
    del done.collectives[len(done.collectives) // STEPS :]
    tools.show_collectives(done)

    for name, actual, expected in zip(["tables", "losses"], ours, theirs, strict=True):
        tools.compare(name, actual, expected, atol=1e-4)


if __name__ == "__main__":
    main()
