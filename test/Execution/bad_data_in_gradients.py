# TARGETS: cpu sm_80 sm_100 grid
# RUN: %python %s %target
"""Bad ids and targets fail the call, or with --no-checks contribute zeros."""

import numpy as np

import harness
import reference
from harness import f32, i64
from suite import assert_answers, assert_reports, main, prepare, test

# Three tokens, so that a split batch has padding.
SOURCE = """\
func.func @main(%x: tensor<3x5xf32> {split: batch vocab},
                %dense: tensor<3xi64> {split: batch},
                %codes: tensor<3x2xi64> {split: batch _},
                %sparse: tensor<3xi64> {split: batch},
                %named: tensor<3xi64> {split: batch},
                %experts: tensor<3x5xi64> {split: batch _},
                %forward: tensor<3xi64> {split: batch},
                %backward: tensor<3xi64> {split: batch})
    -> (tensor<7x5xf32> {split: vocab _}, tensor<7x5xf32>, tensor<2xi64>,
        tensor<2x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>, tensor<3xf32>,
        tensor<3x5xf32>) {
  %table = tok.embedding_grad %x, %dense {vocab_size = 6}
      : (tensor<3x5xf32>, tensor<3xi64>) -> tensor<7x5xf32>
  %books = tok.codebook_sum_grad %x, %codes {codebook_offsets = array<i64: 0, 4>}
      : (tensor<3x5xf32>, tensor<3x2xi64>) -> tensor<7x5xf32>
  %rows, %values = tok.embedding_sparse_grad %x, %sparse {vocab_size = 6}
      : (tensor<3x5xf32>, tensor<3xi64>) -> (tensor<2xi64>, tensor<2x5xf32>)
  %limited = tok.embedding_renorm %x, %named {max_norm = 0.5}
      : (tensor<3x5xf32>, tensor<3xi64>) -> tensor<3x5xf32>
  %router = tok.grouped_topk_grad %x, %x, %experts {top_k = 5}
      : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xi64>) -> tensor<3x5xf32>
  %loss, %logsumexp = tok.cross_entropy %x, %forward {vocab_size = 4}
      : (tensor<3x5xf32>, tensor<3xi64>) -> (tensor<3xf32>, tensor<3xf32>)
  %gradient = tok.cross_entropy_grad %logsumexp, %x, %backward, %logsumexp
      : (tensor<3xf32>, tensor<3x5xf32>, tensor<3xi64>, tensor<3xf32>)
      -> tensor<3x5xf32>
  return %table, %books, %rows, %values, %limited, %router, %loss, %gradient
      : tensor<7x5xf32>, tensor<7x5xf32>, tensor<2xi64>, tensor<2x5xf32>,
        tensor<3x5xf32>, tensor<3x5xf32>, tensor<3xf32>, tensor<3x5xf32>
}
"""

X = np.linspace(-1, 2, 15, dtype=f32).reshape(3, 5)
GOOD = {
    "dense": [5, 0, 5],
    "codes": [[6, 2], [-1, 0], [1, 1]],
    "sparse": [4, 1, 4],
    "named": [2, 0, 2],
    "experts": [range(5)] * 3,
    "forward": [3, -100, 0],
    "backward": [4, 0, -100],
}

# The op, the value that its report names, and the argument that replaces a good one.
FAULTS = [
    ("embedding_grad", 6, "dense", [0, 1, 6]),
    ("embedding_grad", -1, "dense", [-1, 1, 1]),
    ("embedding_grad", -(2**63), "dense", [1, -(2**63), 1]),
    ("codebook_sum_grad", -2, "codes", [[0, -2], [0, 0], [1, 1]]),
    ("codebook_sum_grad", 3, "codes", [[0, 0], [0, 0], [1, 3]]),
    ("embedding_sparse_grad", 2**32, "sparse", [1, 2**32, 1]),
    # Three rows exceed the capacity.
    ("embedding_sparse_grad", 3, "sparse", [5, 1, 2]),
    ("embedding_renorm", 3, "named", [0, 0, 3]),
    ("grouped_topk_grad", 5, "experts", [range(5), range(5), range(1, 6)]),
    ("grouped_topk_grad", 2**32, "experts", [[2**32, 1, 2, 3, 4]] * 3),
    ("cross_entropy", 4, "forward", [0, 0, 4]),
    ("cross_entropy", -1, "forward", [-1, 0, 0]),
    ("cross_entropy_grad", 5, "backward", [0, 5, 0]),
]


def inputs(**changes):
    return [X, *(np.array(ids, i64) for ids in (GOOD | changes).values())]


def answers(x, dense, codes, sparse, named, experts, forward, backward):
    loss, logsumexp = reference.cross_entropy(x, forward, vocab_size=4)
    return [
        reference.embedding_grad(x, dense, rows=7, vocab_size=6),
        reference.codebook_sum_grad(x, codes, rows=7, codebook_offsets=[0, 4]),
        *reference.embedding_sparse_grad(x, sparse, capacity=2, vocab_size=6),
        reference.embedding_renorm(x, named, max_norm=0.5),
        reference.grouped_topk_grad(x, x, experts, top_k=5),
        loss,
        reference.cross_entropy_grad(logsumexp, x, backward, logsumexp),
    ]


def check_answers(run, **changes):
    print(changes)
    arrays = inputs(**changes)
    assert_answers(run(arrays, results=8), answers(*arrays), 1e-5)


@test
def reports_name_the_op_and_the_value(target):
    run = prepare(target, SOURCE)
    check_answers(run)
    for op, value, name, ids in FAULTS:
        message = harness.error_of(run, inputs(**{name: ids}), results=8)
        assert_reports(message, SOURCE, op, value)


@test
def without_checks_the_values_stay_defined(target):
    run = prepare(target, SOURCE, "--no-checks")
    for _, _, name, ids in FAULTS:
        check_answers(run, **{name: ids})


@test
def dynamic_sizes_are_checked(target):
    source = """\
func.func @main(%grad: tensor<?x1xf32> {split: batch _},
                %ids: tensor<?xi64> {split: batch}, %rows: index)
    -> (tensor<?x1xf32> {split: vocab _}) {
  %0 = tok.embedding_grad %grad, %ids, %rows {padding_idx = -3}
      : (tensor<?x1xf32>, tensor<?xi64>, index) -> tensor<?x1xf32>
  return %0 : tensor<?x1xf32>
}
"""
    run, grad = prepare(target, source), np.ones((3, 1), f32)
    for ids, rows, message in [
        ([0, 0, 0, 0], 3, "the gradient to match the ids"),
        ([0, 0, 0], -1, "a number of rows that is not negative"),
        ([0, 0, 0], 2, "'padding_idx' to name a row"),
    ]:
        error = harness.error_of(run, [grad, np.array(ids), i64(rows)])
        harness.assert_matches(error, message)


main()
