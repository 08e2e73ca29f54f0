# REQUIRES: python-package
# RUN: %python %s
"""A wrong answer is found, narrowed, and printed as a test that shows it."""

import sys
from dataclasses import replace

from programs import Batch, as_test, failures, narrow

import harness
from generator import draw


def run(text):
    path = harness.scratch_dir() / "printed.py"
    path.write_text(text)
    return harness.call(sys.executable, path, "cpu")


def spoil(sample):
    """Has NumPy's answers wrong, which is as good as having the compiler's wrong."""
    wrong = {x.name: sample.arrays[x.name] != 0 for x in sample.tensors}
    wrong = {name: (~x).astype(sample.arrays[name].dtype) for name, x in wrong.items()}
    return replace(sample, arrays=sample.arrays | wrong)


batch = Batch(0)
way = batch.way("linalg", is_sharded=True, is_raised=True)
samples = [draw(seed, batch.grid, batch.has_bad_data) for seed in range(4)]
run(as_test(way, samples, "nothing is wrong"))

spoilt = spoil(samples.pop())
(failure,) = failures(way, [*samples, spoilt])
(narrowed,), error = narrow(way, *failure)
assert narrowed.seed == spoilt.seed and len(narrowed.lines) < len(spoilt.lines)
printed = as_test(way, [narrowed], error)
assert not harness.error_of(run, printed), "the test broke before it compared"
