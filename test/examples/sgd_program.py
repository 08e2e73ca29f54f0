# REQUIRES: mpi
# RUN: %python %s %tokir_source_dir/examples/sgd.mlir
"""The SGD example's program follows the reference step by step, without PyTorch."""

import sys
from pathlib import Path

import numpy as np

import harness
import reference
from harness import f32

rng = np.random.default_rng(0)
table, rate = 0.1 * rng.standard_normal((101, 32), f32), f32(0.1)
all_ids = rng.integers(101, size=(40, 63))
all_targets = np.where(all_ids % 10, all_ids // 4 * 4, -100)
program = harness.build(Path(sys.argv[1]))
inputs = [table, all_ids, all_targets, rate]
result = harness.run(program, inputs, results=2, mpi_ranks=4)
trained, losses = result.outputs

for step, (ids, targets) in enumerate(zip(all_ids, all_targets, strict=True)):
    logits = table[ids] @ table.T
    loss, logsumexp = reference.cross_entropy(logits, targets)
    harness.assert_equal(losses[step], loss, 1e-4, f"the loss of step {step}")
    grad = reference.cross_entropy_grad(np.ones(63), logits, targets, logsumexp)
    as_embedding = reference.embedding_grad(grad @ table, ids, rows=101)
    table = table - rate * (as_embedding + grad.T @ table[ids])
harness.assert_equal(trained, table, 1e-4)
assert losses[-1].mean() < losses[0].mean() / 2, losses.mean(axis=1)

# The states, the loss's terms, the states' gradient, and the table's gradient.
states, terms, rows = 32 * 32 * 4, 2 * 32 * 3 * 4, 51 * 32 * 4
step = [("all_reduce", states), ("all_gather", terms)]
step += [("all_reduce", states), ("all_reduce", rows)]
assert result.collectives == 40 * step, result.collectives[:8]
