# TARGETS: cpu dynamic linalg sm_80 sm_90 columns
# RUN: %python %s %target
"""A zero that is only moved keeps its sign. The other tests take -0 for +0.

A top-k is not among these: it makes its values from keys, in which the zeros are one.
"""

import numpy as np

import harness
from harness import bf16, f16, f32, i32
from program import Program
from suite import check_programs, main, test


def move_zeros(p, dtype):
    def zeros(shape, dimensions):
        return p.argument(p.rng.choice([-0.0, 0.0], shape), dimensions, dtype)

    table, ids = zeros((5, 35), "vocab hidden"), p.argument([4, -1, 0], dtype=i32)
    p.returns(p.embedding(table, ids, pad_id=-1))
    p.returns(p.embedding_renorm(table, ids, max_norm=1.0, pad_id=-1))
    packed = p.unpad(zeros((2, 3, 35), "batch _ hidden"), ids, fill=dtype(-0.0))
    p.returns(packed, p.pad(packed, ids, 2, 3))
    logits, bits = zeros((2, 600), "_ hidden"), p.argument(p.random((2, 19), i32))
    p.returns(p.vocab_mask(logits, vocab_size=590, fill=-0.0))
    p.returns(p.token_mask(logits, bits, fill=0.0))


@test
def signs_survive(target):
    p = Program(target, "zeros", "v")
    for dtype in f32, f16, bf16:
        move_zeros(p, dtype)
    for output, value in zip(check_programs(p).outputs, p.results, strict=True):
        signs = np.signbit(output), np.signbit(value.array)
        harness.assert_equal(*signs, name=f"the signs of {value.name}")


main()
