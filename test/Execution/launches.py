# TARGETS: sm_90
# RUN: %python %s %target
"""How many launches a split op and a whole step take, and launches that overlap."""

from pathlib import Path

import numpy as np

import harness
from harness import bf16, f32, i32
from program import Program
from suite import check_programs, main, prepare, test
from targets import Target

split = Target(chip="sm_90", grid="2", axes={"vocab": 0})
DECODE_STEP = (Path(__file__).parents[2] / "examples" / "decode_step.mlir").read_text()


@test
def a_split_top_k_and_loss(target):
    for name, launches in ("topk", 3), ("loss", 2):
        p = Program(split, name, "v")
        logits = p.argument(p.random((4, 32000), f32), "... vocab")
        if name == "topk":
            p.returns(*p.topk(logits, k=50))
        else:
            p.returns(*p.cross_entropy(logits, p.argument(range(4))))
        result = check_programs(p)
        assert len(result.kernels) == launches, result.kernels


@test
def a_decode_step_and_its_dependent_launches(target):
    rng = np.random.default_rng(0)
    inputs = [
        np.tile(np.arange(16) > 6, (4, 1)),
        rng.integers(256, size=(4, 16, 4), dtype=i32),
    ]
    inputs += [
        rng.standard_normal(shape).astype(bf16) for shape in ((1792, 128), (128, 256))
    ]
    inputs.append(np.zeros(256, f32))
    plain, early = (
        prepare(target, DECODE_STEP, *flags)(inputs, results=4)
        for flags in ([], ["--dependent-launch"])
    )
    assert len(plain.kernels) == 9, plain.kernels
    for pair in zip(early.outputs, plain.outputs, strict=True):
        harness.assert_equal(*pair)


@test
def a_dependent_launch_needs_a_chip_that_has_it(target):
    message = harness.error_of(
        prepare, Target(chip="sm_80"), DECODE_STEP, "--dependent-launch"
    )
    harness.assert_matches(message, "needs sm_90 or later, but the chip is sm_80")


main()
