# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows columns grid mpi
# RUN: %python %s %target
"""tok.dispatch_plan, and tok.combine with its gradient."""

import numpy as np

import harness
import reference
from harness import bf16, f16, f32, i32, i64
from suite import assert_answers, assert_reports, case, main, prepare, test

IDS = [[2, 0], [-1, -1], [0, 1]]


def draw_ids(p, tokens, choices, experts, dtype=i32):
    """A token may repeat an expert, or have none."""
    ids = p.rng.integers(0, experts, (tokens, choices))
    ids[p.rng.random(ids.shape) < 0.1] = -1
    return ids.astype(dtype)


def plan(p, ids, dtype=i32, **attributes):
    return p.dispatch_plan(p.argument(ids, "batch choices", dtype), **attributes)


@case()
def padding_is_no_load(p):
    sources, slots, offsets, counts = plan(p, IDS, num_experts=3, align=2)
    p.expect(sources, [0, 2, 2, -1, 0, -1, -1, -1, -1])
    p.expect(slots, [[4, 0], [-1, -1], [1, 2]])
    p.expect(offsets, [0, 2, 4, 6])
    p.expect(counts, [2, 1, 1])


@case()
def fillers_are_never_read(p):
    slots = plan(p, IDS, num_experts=3, align=2)[1]
    rows = np.full((9, 1), np.nan, f32)
    rows[[0, 1, 2, 4], 0] = 1, 10, 100, 1000
    rows = p.argument(rows, "slots hidden")
    weights = p.argument([[1, 2], [np.nan, np.inf], [3, 4]], "batch choices", f32)
    p.expect(p.combine(rows, slots, weights), [[1002], [0], [430]])
    grad = p.argument([[1], [np.nan], [-1]], "batch hidden", f32)
    of_rows, of_weights = p.combine_grad(grad, rows, slots, weights)
    p.expect(of_rows, [[2], [-3], [-4], [0], [1], [0], [0], [0], [0]])
    p.expect(of_weights, [[1000, 1], [0, 0], [-10, -100]])


@case()
def segments_count_through_the_batch(p):
    results = plan(p, [[1], [0], [1], [1]], num_experts=2, segments=2, capacity=2)
    p.expect(results[0], [1, -1, 0, -1, -1, -1, 2, 3])
    p.expect(results[1], [[2], [0], [6], [7]])
    p.expect(results[2], [0, 2, 4, 0, 2, 4])
    p.expect(results[3], [1, 1, 0, 2])


@case(
    (0, 2, 5, i32, {"align": 4}),
    (1, 8, 256, i64, {}),
    (7, 1, 1, i32, {"align": 3}),
    (64, 40, 33, i32, {"align": 16}),
    (5, 3, 2048, i32, {"align": 2}),
    # More experts than a GPU's tuned kernel holds.
    (5, 3, 2049, i32, {}),
    # Several pieces on a GPU, and then on a CPU too.
    (600, 8, 256, i32, {"align": 8}),
    (8000, 17, 7, i64, {"segments": 2}),
    (600, 8, 16, i32, {"segments": 2, "capacity": 256, "align": 128}),
    (12, 2, 6, i32, {"segments": 6, "align": 2}),
    (0, 2, 3, i32, {"segments": 2, "capacity": 0}),
)
def random_plan(p, tokens, choices, experts, dtype, options):
    ids = draw_ids(p, tokens, choices, experts)
    p.returns(*plan(p, ids, dtype, num_experts=experts, **options))


@case(-1, 4)
def all_choices_alike(p, expert):
    p.returns(*plan(p, np.full((1100, 2), expert), num_experts=5))


def weigh_and_differentiate(p, rows, slots, weight_type, **attributes):
    tokens, choices = slots.array.shape
    weights = p.argument(p.random((tokens, choices), weight_type), "batch choices")
    grad = p.random((tokens, rows.array.shape[1]), rows.dtype)
    grad = p.argument(grad, "batch hidden")
    p.returns(p.combine(rows, slots, weights, **attributes))
    p.returns(*p.combine_grad(grad, rows, slots, weights, **attributes))


@case(
    (12, 8, 256, bf16, f32, 1),
    (9, 2, 77, f16, f16, 1),
    (6, 1, 1, f32, bf16, 1),
    # More choices than are unrolled.
    (3, 41, 12, f32, f32, 1),
    (12, 3, 41, f32, f32, 2),
    (12, 3, 64, bf16, bf16, 6),
    (0, 2, 8, f32, f32, 2),
    (4, 2, 0, f32, f32, 1),
)
def there_and_back(p, tokens, choices, hidden, dtype, weight_type, segments):
    ids = draw_ids(p, tokens, choices, 5)
    sources, slots, _, _ = plan(p, ids, num_experts=5, align=2, segments=segments)
    x = p.argument(p.random((tokens, hidden), dtype), "batch hidden")
    rows = p.embedding(x, sources, pad_id=-1)
    p.returns(rows, p.codebook_sum(rows, slots))
    weigh_and_differentiate(p, rows, slots, weight_type, segments=segments)


@case((7, i32), (200, i64))
def slots_may_repeat(p, tokens, dtype):
    rows = p.argument(p.random((4, 19), f32), "slots hidden")
    slots = p.argument(draw_ids(p, tokens, 3, 4, dtype), "batch choices")
    weigh_and_differentiate(p, rows, slots, f32)


SOURCE = """\
func.func @main(%ids: tensor<4x2xi64> {split: batch _},
                %rows: tensor<6x3xf32> {split: slots hidden},
                %slots: tensor<4x2xi64> {split: batch _},
                %later: tensor<4x2xi64> {split: batch _},
                %weights: tensor<4x2xf32>, %grad: tensor<4x3xf32>)
    -> (tensor<12xi32>, tensor<4x2xi32>, tensor<8xi32>, tensor<6xi32>,
        tensor<4x3xf32>, tensor<6x3xf32>, tensor<4x2xf32>) {
  %plan:4 = tok.dispatch_plan %ids {num_experts = 3, segments = 2, capacity = 2}
      : (tensor<4x2xi64>)
      -> (tensor<12xi32>, tensor<4x2xi32>, tensor<8xi32>, tensor<6xi32>)
  %sums = tok.combine %rows, %slots, %weights
      : (tensor<6x3xf32>, tensor<4x2xi64>, tensor<4x2xf32>) -> tensor<4x3xf32>
  %of:2 = tok.combine_grad %grad, %rows, %later, %weights {segments = 2}
      : (tensor<4x3xf32>, tensor<6x3xf32>, tensor<4x2xi64>, tensor<4x2xf32>)
      -> (tensor<6x3xf32>, tensor<4x2xf32>)
  return %plan#0, %plan#1, %plan#2, %plan#3, %sums, %of#0, %of#1
      : tensor<12xi32>, tensor<4x2xi32>, tensor<8xi32>, tensor<6xi32>,
        tensor<4x3xf32>, tensor<6x3xf32>, tensor<4x2xf32>
}
"""
GOOD = {
    "ids": [[0, 1], [0, -1], [2, 0], [2, 1]],
    "rows": np.arange(18, dtype=f32).reshape(6, 3),
    "slots": [[0, 5], [-1, 2], [3, 3], [1, 4]],
    "later": [[0, 1], [2, -1], [3, 4], [5, 5]],
    "weights": np.arange(8, dtype=f32).reshape(4, 2),
    "grad": np.arange(12, dtype=f32).reshape(4, 3),
}
# The op, the value that it reports, and the argument, place and value of the fault.
FAULTS = [
    ("dispatch_plan", -2, "ids", (1, 1), -2),
    ("dispatch_plan", 3, "ids", (3, 0), 3),
    ("dispatch_plan", 2**32, "ids", (0, 0), 2**32),
    ("dispatch_plan", "expert 0", "ids", (1, 1), 0),
    ("dispatch_plan", "expert 2", "ids", (2, 1), 2),
    ("combine", 6, "slots", (3, 1), 6),
    ("combine", -2, "slots", (0, 0), -2),
    ("combine", 2**32, "slots", (0, 0), 2**32),
    # These are rows of the other segment.
    ("combine_grad", 3, "later", (1, 1), 3),
    ("combine_grad", 2, "later", (2, 0), 2),
]


def spoil(name, place, value):
    arrays = {key: np.array(array) for key, array in GOOD.items()}
    arrays[name][place] = value
    return list(arrays.values())


@test
def bad_data_fails_the_call(target):
    if target.plain_linalg:
        return
    run = prepare(target, SOURCE)
    for op, reported, *fault in FAULTS:
        message = harness.error_of(lambda f=fault: run(spoil(*f), results=7))
        assert_reports(message, SOURCE, op, reported)


@test
def without_checks_the_values_stay_defined(target):
    run = prepare(target, SOURCE, "--no-checks")
    for _, _, *fault in FAULTS:
        ids, rows, slots, later, weights, grad = inputs = spoil(*fault)
        answers = [
            *reference.dispatch_plan(ids, num_experts=3, segments=2, capacity=2),
            reference.combine(rows, slots, weights),
            *reference.combine_grad(grad, rows, later, weights, segments=2),
        ]
        assert_answers(run(inputs, results=7), answers)


main()
