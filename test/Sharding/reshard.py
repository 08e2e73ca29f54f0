# TARGETS: cpu
# RUN: %python %s %target
"""Moves a matrix from every layout on a grid to every other."""

from itertools import permutations, product

import numpy as np

from harness import f32, tensor_type
from sharded import sends
from suite import main, test


def layouts(grid_rank):
    for count in range(grid_rank + 1):
        for axes, cut in product(
            permutations(range(grid_rank), count), range(count + 1)
        ):
            yield [list(axes[:cut]), list(axes[cut:])]


def move_all(target, grid, shape, sizes):
    every, matrix = list(layouts(grid.count("x") + 1)), tensor_type(shape, f32)
    pairs = list(product(range(len(every)), every))
    arguments = ", ".join(f"%x{n}: {matrix} {{{x}}}" for n, x in enumerate(every))
    source = f"""
    func.func @main({arguments})
        -> ({", ".join(f"{matrix} {{{layout}}}" for _, layout in pairs)}) {{
      return {", ".join(f"%x{n}" for n, _ in pairs)}
          : {", ".join([matrix] * len(pairs))}
    }}"""
    inputs = np.arange(len(every) * np.prod(sizes), dtype=f32).reshape(-1, *sizes)
    sends(target, grid, source, inputs, [inputs[n] for n, _ in pairs])


@test
def even_and_uneven(target):
    move_all(target, "2x3", (12, 7), (12, 7))


@test
def dynamic(target):
    move_all(target, "2x3", (None, None), (5, 13))


main()
