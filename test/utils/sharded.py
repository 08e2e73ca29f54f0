"""A short way to write and run a sharded program. `{[[0], []]}` is a sharding."""

import re

import numpy as np

from suite import check


def on_grid(grid, source):
    source = re.sub(r"\{(\[.*?\])\}", r"{tok.sharding = #tok.sharding<@g, \1>}", source)
    return f"shard.grid @g(shape = {grid})\n{source}"


def sends(target, grid, source, inputs, answers, tolerance=0.0):
    """Checks the answers, and returns the kind and the bytes of each collective."""
    answers = [np.asarray(answer) for answer in answers]
    return check(target, on_grid(grid, source), inputs, answers, tolerance).collectives
