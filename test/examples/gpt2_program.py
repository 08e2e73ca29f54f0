# REQUIRES: mpi
# RUN: %python %s %tokir_source_dir/examples/gpt2.mlir
"""The GPT-2 example's program, on weights that need no download."""

import sys
from pathlib import Path

import numpy as np

import harness
import reference
from harness import f32

rng = np.random.default_rng(0)
# The first and the last row of each rank. Small integers keep the sums exact.
ids = np.array([0, 16752, 16753, 33505, 33506, 50256])
wte = rng.integers(-4, 5, (50257, 768), np.int8).astype(f32)
wpe = rng.integers(-4, 5, (1024, 768), np.int8).astype(f32)
table = harness.scratch_dir() / "wte.npy"
np.save(table, wte)
program = harness.build(Path(sys.argv[1]))

embedded = harness.run(program, [table, wpe, ids], "--entry=embed", mpi_ranks=3)
(states,) = embedded.outputs
harness.assert_equal(states, wte[ids] + wpe[:6])
assert embedded.collectives == [("all_reduce", states.nbytes)], embedded.collectives

picked = harness.run(program, [table, states], "--entry=pick", results=2, mpi_ranks=3)
for pair in zip(picked.outputs, reference.topk(states @ wte.T, k=5), strict=True):
    harness.assert_equal(*pair)
# Five values and five indices for each token, from each rank.
assert picked.collectives == [("all_gather", 3 * 6 * 5 * 8)], picked.collectives
