"""Runs the mixture-of-experts layer in moe.mlir on 4 MPI ranks, and in NumPy.

The tools must be on PATH.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import tools

PROGRAM = Path(__file__).with_suffix(".mlir")
SHAPES = {"x": (64, 32), "gate": (32, 8), "up": (8, 32, 128), "down": (8, 128, 32)}


def run_in_numpy(
    x: tools.Array, gate: tools.Array, up: tools.Array, down: tools.Array
) -> tools.Array:
    y = np.zeros(x.shape)
    for token, logits in enumerate(x @ gate):
        experts = np.argsort(-logits)[:2]
        weights = np.exp(logits[experts]) / np.exp(logits[experts]).sum()
        for expert, weight in zip(experts, weights, strict=True):
            y[token] += weight * np.maximum(x[token] @ up[expert], 0) @ down[expert]
    return y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tools.add_launcher(parser, ranks=4)
    launcher = parser.parse_args().launcher

    rng = np.random.default_rng(0)
    data = {n: 0.3 * rng.standard_normal(s, np.float32) for n, s in SHAPES.items()}
    with tempfile.TemporaryDirectory() as folder:
        done = tools.run(PROGRAM, data, ["y"], Path(folder), launcher=launcher)
    print("The layer has these collectives:")
    tools.show_collectives(done)
    tools.compare("results", done.results["y"], run_in_numpy(**data), atol=1e-4)


if __name__ == "__main__":
    main()
