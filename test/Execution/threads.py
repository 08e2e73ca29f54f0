# TARGETS: cpu
# RUN: %python %s %target
"""The number of threads changes no bit of a result."""

import numpy as np

import harness
from harness import bf16, f32, i1, i32
from program import Program, function_of
from suite import main, prepare, test


@test
def any_number_of_threads(target):
    p = Program(target, "threads", "v")
    indices = p.unpad_plan(p.argument(p.random((30, 70), i1)))[0]
    codes = p.argument(p.rng.integers(50, size=(30, 70, 5), dtype=i32))
    table = p.argument(p.random((50, 256), bf16))
    hidden = p.codebook_sum(table, p.unpad(codes, indices))
    p.returns(p.pad(hidden, indices, 30, 70), *p.grouped_topk(hidden, top_k=6))
    p.returns(*p.topk(p.argument(p.random((3, 100_000), f32)), k=20))
    grad, ids = p.argument(p.random((900, 300), f32)), p.rng.zipf(1.5, 900) % 300
    ids = p.argument(ids)
    loss, logsumexp = p.cross_entropy(grad, ids)
    p.returns(loss, p.cross_entropy_grad(loss, grad, ids, logsumexp))
    p.returns(*p.log_probs(grad, p.argument(ids.array[:, None])))
    seeds, named = p.argument(np.arange(900)), {"top_p": p.argument(f32(0.8))}
    p.returns(p.sample(grad, seeds, seeds, named))
    p.returns(p.embedding_grad(grad, ids, 300))

    run = prepare(target, function_of([p]))
    one, *others = (
        run(p.inputs, f"--threads={threads}", results=len(p.results)).outputs
        for threads in (1, 2, 7)
    )
    harness.assert_equal(one[0], p.results[0].array, 0.05)
    for outputs in others:
        assert [a.tobytes() for a in outputs] == [a.tobytes() for a in one]


main()
