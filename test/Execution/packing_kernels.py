# TARGETS: sm_80 sm_90
# RUN: %python %s %target
"""The GPU's plans and padding, around the sizes where their kernels change."""

import numpy as np

import harness
from harness import f32, i1, i32
from suite import case, main, prepare, test


@case(
    (i1, (3, 5000), 15000, {"align": 64}),
    (i1, (1, 20000), 16000, {}),
    (i32, (6, 3001), None, {"align": 1000, "segments": 2}),
    (i1, (4300, 5), None, {"min_length": 2}),
)
def plan(p, dtype, shape, capacity, attributes):
    mask = p.argument(p.random(shape, i1), dtype=dtype)
    p.returns(*p.unpad_plan(mask, capacity, **attributes))


@test
def pad_with_few_slots_and_with_many(target):
    source = """
    func.func @main(%packed: tensor<?xf32>, %indices: tensor<?xi32>)
        -> tensor<3x3000xf32> {
      %x = tok.pad %packed, %indices
          : (tensor<?xf32>, tensor<?xi32>) -> tensor<3x3000xf32>
      return %x : tensor<3x3000xf32>
    }"""
    run, rng = prepare(target, source), np.random.default_rng(0)
    for slots, launches in (8000, 2), (66000, 3):
        indices = np.full(slots, -1, i32)
        indices[-8000:] = rng.permutation(9000)[:8000]
        packed, answer = np.arange(slots, dtype=f32), np.zeros(9000, f32)
        answer[indices[-8000:]] = packed[-8000:]
        result = run([packed, indices])
        harness.assert_equal(result.outputs[0], answer.reshape(3, -1))
        assert len(result.kernels) == launches, result.kernels
        indices[0] = indices[-1]
        message = harness.error_of(run, [packed, indices])
        harness.assert_matches(message, f"index {indices[0]} is repeated")


main()
