# TARGETS: cpu dynamic
# RUN: %python %s %target
"""Results of more than 24 MiB, which a CPU writes around its cache."""

import numpy as np

from harness import bf16, f32
from suite import case, main


@case(2048, 2049)
def lookup(p, width):
    table = p.argument(p.random((9, width), f32))
    p.returns(p.embedding(table, p.argument(p.rng.integers(9, size=3100))))


@case((f32, 130, 50257), (bf16, 260, 50257), (f32, 70000, 101))
def gradient_of_the_loss(p, dtype, tokens, width):
    logits = p.argument(p.random((tokens, width), dtype))
    targets = p.rng.integers(width, size=tokens)
    targets[::7] = -100
    grad, whole = (p.argument(np.full(tokens, value, f32)) for value in (0.5, 3))
    p.returns(p.cross_entropy_grad(grad, logits, p.argument(targets), whole))


main()
