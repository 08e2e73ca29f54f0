# TARGETS: cpu sm_80 rows mpi
# RUN: %python %s %target
"""Bad ids and indices fail the call, or with --no-checks contribute zeros."""

import numpy as np

import harness
import reference
from harness import f32, i32, i64
from suite import assert_answers, assert_reports, main, prepare, test

SOURCE = """\
func.func @main(%table: tensor<12x4xf32> {split: vocab hidden},
                %ids: tensor<2xi64> {split: batch},
                %codes: tensor<2x2xi32> {split: batch _},
                %x: tensor<2x3xf32> {split: batch _},
                %gathered: tensor<4xi64>, %scattered: tensor<4xi32>,
                %mask: tensor<2x3xi32> {split: batch _},
                %keys: tensor<4xi32>, %totals: tensor<3xi32>)
    -> (tensor<2x4xf32>, tensor<2x4xf32>, tensor<4xf32>, tensor<2x3xf32>,
        tensor<4xi32>, tensor<3xi32>, tensor<4xf32>, tensor<10xf32>) {
  %rows = tok.embedding %table, %ids {vocab_size = 8}
      : (tensor<12x4xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  %sums = tok.codebook_sum %table, %codes {codebook_offsets = array<i64: 0, 4>}
      : (tensor<12x4xf32>, tensor<2x2xi32>) -> tensor<2x4xf32>
  %packed = tok.unpad %x, %gathered {fill = 9.0, segments = 2}
      : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<4xf32>
  %padded = tok.pad %packed, %scattered
      : (tensor<4xf32>, tensor<4xi32>) -> tensor<2x3xf32>
  %plan:4 = tok.unpad_plan %mask : (tensor<2x3xi32>)
      -> (tensor<4xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  %key = tok.key_bias %mask, %keys : (tensor<2x3xi32>, tensor<4xi32>) -> tensor<4xf32>
  %spread = arith.constant dense<[0, 1, 3, 4]> : tensor<4xi32>
  %pair = tok.pair_bias %mask, %spread, %totals {heads = 1}
      : (tensor<2x3xi32>, tensor<4xi32>, tensor<3xi32>) -> tensor<10xf32>
  return %rows, %sums, %packed, %padded, %plan#0, %plan#1, %key, %pair
      : tensor<2x4xf32>, tensor<2x4xf32>, tensor<4xf32>, tensor<2x3xf32>,
        tensor<4xi32>, tensor<3xi32>, tensor<4xf32>, tensor<10xf32>
}
"""

GOOD = {
    "table": np.arange(1, 49, dtype=f32).reshape(12, 4),
    "ids": np.array([7, 0], i64),
    "codes": np.array([[0, 7], [11, -1]], i32),
    "x": np.arange(1, 7, dtype=f32).reshape(2, 3),
    "gathered": np.array([2, -1, 3, 5], i64),
    "scattered": np.array([5, 0, -1, 2], i32),
    "mask": np.array([[1, 1, 0], [1, 1, 0]], i32),
    "keys": np.array([0, 2, 5, -1], i32),
    "totals": np.array([0, 1, 4], i32),
}

# The op, the value that its report names, and the argument that replaces a good one.
FAULTS = [
    ("embedding", 8, "ids", [8, 0]),
    ("embedding", -1, "ids", [0, -1]),
    ("embedding", 12, "ids", [1, 12]),
    ("embedding", 2**32 + 1, "ids", [2**32 + 1, 1]),
    ("embedding", -(2**63), "ids", [1, -(2**63)]),
    ("codebook_sum", -2, "codes", [[0, -2], [1, 1]]),
    ("codebook_sum", 8, "codes", [[0, 0], [1, 8]]),
    ("codebook_sum", 2**31 - 1, "codes", [[0, 2**31 - 1], [1, 1]]),
    ("unpad", 6, "gathered", [0, 1, 3, 6]),
    ("unpad", -2, "gathered", [-2, 1, 3, 4]),
    ("unpad", 2**32, "gathered", [0, 2**32, 3, 4]),
    # The index lies in the other segment.
    ("unpad", 2, "gathered", [0, 1, 2, 4]),
    ("pad", 6, "scattered", [0, 1, 6, 3]),
    ("pad", -7, "scattered", [0, -7, 2, 3]),
    ("pad", 4, "scattered", [4, 1, 2, 4]),
    ("unpad_plan", 5, "mask", [[1, 1, 1], [1, 1, 0]]),
    ("key_bias", 600, "keys", [0, 600, 2, 3]),
    # The blocks need more than the capacity, and a total lies past the indices.
    ("pair_bias", 16, "totals", [0, 0, 4]),
    ("pair_bias", 77, "totals", [0, 2, 77]),
]


def with_fault(name, values):
    return GOOD | {name: np.array(values, GOOD[name].dtype)}


def answers(table, ids, codes, x, gathered, scattered, mask, keys, totals):
    packed = reference.unpad(x, gathered, fill=9, segments=2)
    spread = np.array([0, 1, 3, 4])
    return [
        reference.embedding(table, ids, vocab_size=8),
        reference.codebook_sum(table, codes, codebook_offsets=[0, 4]),
        packed,
        reference.pad(packed, scattered, batch=2, width=3),
        *reference.unpad_plan(mask, capacity=4)[:2],
        reference.key_bias(mask, keys),
        reference.pair_bias(mask, spread, totals, heads=1, capacity=10),
    ]


def check_answers(run, arguments):
    assert_answers(run(arguments.values(), results=8), answers(**arguments))


def faults_for(target):
    # Processes are slow to start, and each rank's code is that of the threads.
    return FAULTS[::3] if target.mpi else FAULTS


@test
def reports_name_the_op_and_the_value(target):
    run = prepare(target, SOURCE)
    check_answers(run, GOOD)
    for op, value, *fault in faults_for(target):
        print(f"{op}: {fault}")
        message = harness.error_of(run, with_fault(*fault).values(), results=8)
        assert_reports(message, SOURCE, op, value)


@test
def without_checks_the_values_stay_defined(target):
    run = prepare(target, SOURCE, "--no-checks")
    for op, _, *fault in faults_for(target):
        print(f"{op}: {fault}")
        check_answers(run, with_fault(*fault))


@test
def a_code_stays_in_its_codebook(target):
    source = """
    !codes = tensor<1x2xi32>
    func.func @main(%table: tensor<8x1xf32> {split: vocab _}, %codes: !codes,
                    %grad: tensor<1x1xf32>, %others: !codes)
        -> (tensor<1x1xf32>, tensor<8x1xf32> {split: vocab _}) {
      %sum = tok.codebook_sum %table, %codes {CODEBOOKS}
          : (tensor<8x1xf32>, !codes) -> tensor<1x1xf32>
      %rows = tok.codebook_sum_grad %grad, %others {CODEBOOKS}
          : (tensor<1x1xf32>, !codes) -> tensor<8x1xf32>
      return %sum, %rows : tensor<1x1xf32>, tensor<8x1xf32>
    }""".replace(
        "CODEBOOKS",
        "codebook_offsets = array<i64: 0, 4>, codebook_sizes = array<i64: 4, 4>",
    )
    table, grad = np.arange(8, dtype=f32)[:, None], np.ones((1, 1), f32)
    good, bad = np.array([[3, 0]], i32), np.array([[4, 0]], i32)
    run = prepare(target, source)
    rows = np.isin(table, [3, 4]).astype(f32)
    assert_answers(run([table, good, grad, good], results=2), [7 * grad, rows])
    for op, *codes in ("codebook_sum", bad, good), ("codebook_sum_grad", good, bad):
        message = harness.error_of(run, [table, codes[0], grad, codes[1]], results=2)
        assert_reports(message, source, op, "4 is outside its codebook")


main()
