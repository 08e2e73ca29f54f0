# TARGETS: cpu sm_80 rows
# RUN: %python %s %target
"""A bad row fails the call with its position and value, or gives -1 without checks."""

import numpy as np

import harness
import reference
from harness import f32, i32, i64
from suite import assert_answers, assert_reports, main, prepare, test

SOURCE = """\
!logits = tensor<2x3000xf32>
!ids = tensor<2x2xi32>
!floats = tensor<2xf32>
func.func @main(%logits: !logits {split: batch vocab}, %positions: tensor<2xi32>,
                %temperature: !floats, %top_k: tensor<2xi32>, %top_p: !floats,
                %min_p: !floats, %listed: !ids, %biased: !ids, %scored: !ids)
    -> (tensor<2xi32>, !logits, tensor<2x2xf32>) {
  %seed = arith.constant dense<5> : tensor<i64>
  %tokens = tok.sample %logits, %seed, %positions
      temperature(%temperature) top_k(%top_k) top_p(%top_p) min_p(%min_p)
      {max_top_k = 8, vocab_size = 2990}
      : (!logits, tensor<i64>, tensor<2xi32>, !floats, tensor<2xi32>, !floats, !floats)
      -> tensor<2xi32>
  %ones = arith.constant dense<1.0> : !logits
  %two = arith.constant dense<2.0> : tensor<f32>
  %values = arith.constant dense<2.0> : tensor<2x2xf32>
  %0 = tok.penalize %ones, %listed, %listed repetition(%two)
      : (!logits, !ids, !ids, tensor<f32>) -> !logits
  %1 = tok.logit_bias %0, %biased, %values : (!logits, !ids, tensor<2x2xf32>) -> !logits
  %2:3 = tok.log_probs %1, %scored
      : (!logits, !ids) -> (tensor<2x2xf32>, !floats, !floats)
  return %tokens, %1, %2#0 : tensor<2xi32>, !logits, tensor<2x2xf32>
}
"""

IDS = i32([[0, 2999], [-1, 7]])
GOOD = {
    "logits": np.random.default_rng(0).standard_normal((2, 3000), f32),
    "positions": i32([3, 41]),
    "temperature": f32([1, 0.5]),
    "top_k": i32([8, 2990]),
    "top_p": f32([0.9, 0.9]),
    "min_p": f32([0, 0.1]),
    **dict.fromkeys(["listed", "biased", "scored"], IDS),
}
GOOD["logits"][:, 2990:] = np.nan

# The op, what it reports, and what replaces part of the second row of an argument.
FAULTS = [
    ("sample", "41, the best logit is nan", "logits", 2500, np.nan),
    ("sample", "41, the best logit is inf", "logits", 0, np.inf),
    ("sample", "41, the best logit is -inf", "logits", ..., -np.inf),
    ("sample", "41, temperature is -1", "temperature", ..., -1),
    ("sample", "41, temperature is nan", "temperature", ..., np.nan),
    ("sample", "41, top_k is 9, but max_top_k is 8", "top_k", ..., 9),
    ("sample", "41, top_p is -0.5", "top_p", ..., -0.5),
    ("sample", "41, min_p is nan", "min_p", ..., np.nan),
    ("penalize", "3000", "listed", 0, 3000),
    ("penalize", "-2", "listed", 0, -2),
    ("logit_bias", "3000", "biased", 0, 3000),
    ("logit_bias", "7 is repeated", "biased", 0, 7),
    ("log_probs", "3000", "scored", 0, 3000),
]


def with_fault(name, where, value):
    array = GOOD[name].copy()
    array[1, where] = value
    return GOOD | {name: array}


def check_answers(run, arguments):
    named = dict(arguments)
    listed, biased, scored = map(named.pop, ["listed", "biased", "scored"])
    edited = reference.penalize(np.ones((2, 3000), f32), listed, listed, repetition=2)
    edited = reference.logit_bias(edited, biased, np.full((2, 2), 2))
    answers = [
        reference.sample(seeds=i64(5), **named, max_top_k=8, vocab_size=2990),
        edited,
        reference.log_probs(edited, scored)[0],
    ]
    assert_answers(run(arguments.values(), results=3), answers, 1e-6)
    return answers


@test
def reports_name_the_row_and_the_value(target):
    run = prepare(target, SOURCE)
    for op, value, *fault in FAULTS:
        print(f"{op}: {fault}")
        message = harness.error_of(run, with_fault(*fault).values(), results=3)
        assert_reports(message, SOURCE, op, value)
        if op == "sample":
            check_answers(run, with_fault(*fault) | {"positions": i32([3, -1])})


@test
def without_checks_the_values_stay_defined(target):
    run = prepare(target, SOURCE, "--no-checks")
    for op, _, *fault in FAULTS:
        print(f"{op}: {fault}")
        tokens = check_answers(run, with_fault(*fault))[0]
        assert tokens[0] >= 0 and (tokens[1] == -1) == (op == "sample")


@test
def too_many_records_never_give_a_wrong_token(target):
    source = """
    func.func @main(%logits: tensor<3000xf32> {split: vocab}, %seed: tensor<i64>,
                    %p: tensor<f32>) -> tensor<i32> {
      %0 = tok.sample %logits, %seed, %seed top_p(%p)
          : (tensor<3000xf32>, tensor<i64>, tensor<i64>, tensor<f32>) -> tensor<i32>
      return %0 : tensor<i32>
    }"""
    # The lower a column ranks, the higher it scores, so each is a record.
    logits = f32(-reference.noise(0, 0, np.arange(3000)) / 2)
    run = prepare(target, source)
    for top_p in f32([1, 0.995, 0.5]):
        inputs = logits, i64(0), top_p
        if target.grid and top_p == 0.5:
            message = harness.error_of(run, inputs, results=1)
            harness.assert_matches(message, "more than 63 columns that could be drawn")
        else:
            answer = reference.sample(logits, i64(0), 0, top_p=top_p)
            assert_answers(run(inputs, results=1), [answer])


main()
