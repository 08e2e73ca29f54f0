# TARGETS: sm_80 sm_90
# RUN: %python %s %target
"""What the GPU kernels of cross entropy promise, by the simulator's counts."""

import numpy as np

from harness import bf16, f32
from program import Program
from suite import check_programs, main, test


@test
def loss_reads_the_logits_once(target):
    p = Program(target, "forward", "v")
    logits = p.argument(p.random((9, 50257), bf16))
    p.returns(*p.cross_entropy(logits, p.argument(range(9)), label_smoothing=0.1))
    result = check_programs(p)
    assert result.total("read_bytes") <= 1.02 * logits.array.nbytes, result.kernels
    assert result.total("written_bytes") <= 9 * 2 * 32 + 64, result.kernels


@test
def gradient_reads_once_and_writes_once(target):
    p = Program(target, "backward", "v")
    logits = p.argument(p.random((9, 50257), bf16))
    ones = p.argument(np.ones(9, f32))
    whole = p.argument(np.full(9, 11, f32))
    p.returns(p.cross_entropy_grad(ones, logits, p.argument(range(9)), whole))
    result = check_programs(p)
    for count in "read_bytes", "written_bytes":
        assert result.total(count) <= 1.02 * logits.array.nbytes, result.kernels


main()
