# TARGETS: sm_80 sm_90
# RUN: %python %s %target
"""The rare paths of the GPU's top-k, and what its loss promises by the counts."""

import numpy as np

from harness import bf16, f32
from program import Program
from suite import case, check_programs, main, test


@case(
    (f32, 6000, 1),
    (bf16, 20001, 50),
    (f32, 20000, 700),
    # The winners fill more than one page, and then are all the columns.
    (bf16, 12000, 4097),
    (f32, 9001, 9000),
)
def top_of_long_rows(p, dtype, width, k):
    ramp, noise = np.arange(width), p.random(width, f32)
    # The best columns of the second row crowd into a few leaves.
    rows = [noise, noise + 9 * (ramp // 500 == 3), ramp, -ramp, 0 * ramp]
    rows.append(np.where(ramp % 1999 == 7, noise, -np.inf))
    logits = p.argument(rows, "... vocab", dtype)
    p.returns(*p.topk(logits, k=k, vocab_size=width - 1))


@case(0, 5000, 10000)
def top_of_a_long_shard_that_is_mostly_padding(p, start):
    logits = p.argument(p.random((2, 5000), f32), "_ _")
    p.returns(*p.topk(logits, k=40, **p.shard(start, vocab_size=5030)))
    p.returns(*p.topk(logits, k=1, **p.shard(start, vocab_size=5030)))


@case()
def loss_of_rows_that_are_cut_into_chunks(p):
    logits = p.argument(3 * p.random((2, 70001), f32), "... vocab", bf16)
    targets, grad = p.argument([3, 69000]), p.argument([1, -2], dtype=f32)
    options = {"label_smoothing": 0.1, "vocab_size": 69001}
    loss, logsumexp = p.cross_entropy(logits, targets, **options)
    p.returns(loss, p.cross_entropy_grad(grad, logits, targets, logsumexp, **options))


@test
def loss_reads_the_logits_once(target):
    p = Program(target, "forward", "v")
    logits = p.argument(p.random((9, 50257), bf16))
    p.returns(*p.cross_entropy(logits, p.argument(range(9)), label_smoothing=0.1))
    result = check_programs(p)
    assert result.total("read_bytes") <= 1.02 * logits.array.nbytes, result.kernels
    assert result.total("written_bytes") <= 0.01 * logits.array.nbytes, result.kernels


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
