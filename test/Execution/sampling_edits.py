# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid
# RUN: %python %s %target
"""tok.penalize and tok.logit_bias."""

import numpy as np

from harness import bf16, f16, f32, i32, i64
from suite import case, main

PARAMETERS = {"repetition": (1, 2), "frequency": (-1, 1), "presence": (-2, 2)}


def ids(p, shape, limit, dtype=i32):
    return p.argument(p.rng.integers(-1, limit, shape, dtype), "... _")


@case(
    (f32, (5,), 1, 3, 2, "repetition frequency presence"),
    (f16, (3, 3), 23, 0, 90, "frequency"),
    (bf16, (), 130, 40, 0, "repetition"),
    (bf16, (3,), 2309, 300, 200, "repetition presence"),
    (f32, (2,), 50, 0, 0, "repetition"),
    (f32, (2, 0), 8, 2, 2, "presence"),
)
def penalize(p, dtype, shape, width, num_prompt, num_output, given):
    logits = p.argument(
        p.random((*shape, width), dtype), "... vocab", donate=width > 100
    )
    prompt, output = (
        ids(p, (*shape, num_prompt), width),
        ids(p, (*shape, num_output), width, i64),
    )
    # The first has one value for all rows.
    named = {
        name: p.argument(p.rng.uniform(*PARAMETERS[name], shape * (i > 0)), dtype=f32)
        for i, name in enumerate(given.split())
    }
    p.returns(p.penalize(logits, prompt, output, named))


@case()
def each_id_counts_once_and_only_the_output_repeats(p):
    logits = p.argument([[4, -4, 4, 4, 0, 4]], "... vocab", f32)
    prompt, output = (
        p.argument(x, "... _") for x in ([[0, 0, 1, 2, -1]], [[2, 3, 3, 3, 4]])
    )
    named = {
        name: p.argument(f32(x))
        for name, x in zip(PARAMETERS, (2, 0.25, 1), strict=True)
    }
    p.expect(p.penalize(logits, prompt, output, named), [[2, -8, 0.75, 0.25, -1.25, 4]])
    p.returns(logits)


@case(
    (f32, (5,), 1, 1), (f16, (3, 3), 23, 23), (bf16, (), 2309, 300), (f32, (2,), 9, 0)
)
def bias(p, dtype, shape, width, count):
    logits = p.argument(p.random((*shape, width), dtype), "... vocab", donate=width > 9)
    chosen = p.rng.random((*shape, width)).argsort(-1)[..., :count]
    chosen = np.where(p.rng.random(chosen.shape) < 0.2, -1, chosen)
    values = np.where(
        p.rng.random(chosen.shape) < 0.1, -np.inf, p.random(chosen.shape, f32)
    )
    p.returns(
        p.logit_bias(
            logits, p.argument(chosen, "... _"), p.argument(values, "... _", f32)
        )
    )


@case(0, 30, 60, 90)
def shard(p, start):
    logits, window = p.argument(p.random((3, 30), f32), "... _"), p.shard(start, 70)
    lists = [ids(p, (3, 40), 70) for _ in range(2)]
    penalized = p.penalize(
        logits, *lists, {"frequency": p.argument(f32(0.5))}, **window
    )
    chosen = p.argument(np.tile(np.arange(0, 70, 7), (3, 1)), "... _")
    values = p.argument(p.random((3, 10), bf16), "... _")
    p.returns(p.logit_bias(penalized, chosen, values, **window))


main()
