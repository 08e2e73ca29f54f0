# TARGETS: sm_80 sm_90
# RUN: %python %s %target
"""What the GPU kernels of a table's gradients and max-norm promise, by their counts."""

import re

import harness
from harness import f32
from program import Program, function_of
from suite import check_programs, main, test


@test
def no_atomic_adds_floats(target):
    p = Program(target, "atomics", "v")
    grad, ids = p.argument(p.random((4, 8), f32)), p.argument(range(4))
    p.returns(p.embedding_grad(grad, ids, 4))
    p.returns(*p.embedding_sparse_grad(grad, ids, vocab_size=4))
    ptx = harness.build(function_of([p]), target="cuda", emit="ptx").read_text()
    atomics = re.findall(r"\b(?:atom|red)\.\S+", ptx)
    # Those that remain count bad data.
    assert atomics and all(name.endswith("add.u64") for name in atomics), atomics


@test
def renorm_touches_only_the_named_rows_of_a_donated_table(target):
    p = Program(target, "renorm", "v")
    table = p.argument(p.random((200, 1024), f32), donate=True)
    p.returns(p.embedding_renorm(table, p.argument([5, 9, 5]), max_norm=1.0))
    result = check_programs(p)
    assert result.total("written_bytes") <= 2.2 * 4096, result.kernels


@test
def a_capacity_spares_the_host_a_wait(target):
    p = Program(target, "sparse", "v")
    grad, ids = p.argument(p.random((5, 8), f32)), p.argument([3, 1, 3, 0, 1])
    p.returns(*p.embedding_sparse_grad(grad, ids, capacity=5, vocab_size=10**12))
    p.returns(p.embedding_grad(grad, ids, 4))
    assert check_programs(p).stats["host_syncs"] == 0


main()
