# TARGETS: cpu dynamic rows sm_80 sm_90
# RUN: %python %s %target
"""What a whole step keeps out of memory, by the runtime's own counts."""

import numpy as np

from harness import bf16, f32, i32, i64
from linalg_program import near
from program import Program
from suite import check, check_programs, main, test

ROWS, COLUMNS = 64, 12289


def head_of(p):
    x = p.argument(p.integers((ROWS, 8), bf16, 1), "batch hidden")
    table = p.argument(p.integers((COLUMNS, 8), bf16, 2), "vocab hidden")
    logits = p.apply("mulf", p.contract("mk,nk->mn", x, table), 0.5)
    return p.vocab_mask(logits, vocab_size=COLUMNS - 9)


def capped_head_of(p):
    capped = p.apply("mulf", p.apply("tanh", p.apply("mulf", head_of(p), 0.125)), 8.0)
    return p.vocab_mask(capped, vocab_size=COLUMNS - 9)


def assert_logits_are_not_stored(p):
    result = check_programs(p)
    assert result.stats["workspace_bytes"] < ROWS * COLUMNS * 4 / 10, result.stats
    assert not result.stderr, result.stderr


@test
def a_head_reaches_its_top_k_in_slabs(target):
    p = Program(target, "top_k", "v")
    p.returns(*p.topk(head_of(p), k=5))
    assert_logits_are_not_stored(p)


@test
def a_head_reaches_its_loss_in_slabs(target):
    p = Program(target, "loss", "v")
    targets = p.argument(p.rng.integers(COLUMNS - 9, size=ROWS), "batch")
    p.returns(*p.cross_entropy(head_of(p), targets))
    assert_logits_are_not_stored(p)


@test
def a_head_reaches_its_log_probs_in_slabs(target):
    p = Program(target, "log_probs", "v")
    ids = p.argument(p.rng.integers(COLUMNS - 9, size=(ROWS, 2)))
    p.returns(*p.log_probs(capped_head_of(p), ids))
    assert_logits_are_not_stored(p)


def sample_from_head(target, top_k=None, **attributes):
    p = Program(target, "sample", "v")
    per_row = {"temperature": p.rng.choice(f32([0, 0.5, 2]), ROWS)}
    if top_k is not None:
        per_row |= {"top_p": p.rng.choice(f32([0.6, 1]), ROWS), "min_p": f32(0.01)}
    named = {name: p.argument(value) for name, value in per_row.items()}
    if top_k is not None:
        named = {"temperature": named.pop("temperature"), "top_k": top_k(p), **named}
    seeds, positions = p.random(ROWS, i64), np.arange(ROWS) - 1
    operands = head_of(p), p.argument(seeds), p.argument(positions)
    p.returns(p.sample(*operands, named, **attributes))
    return p


@test
def a_head_is_sampled_in_slabs(target):
    assert_logits_are_not_stored(sample_from_head(target))
    if not target.dynamic:
        assert_logits_are_not_stored(
            sample_from_head(target, lambda p: p.splat(20, i32))
        )


@test
def a_top_k_for_each_row_takes_slabs_on_one_cpu_if_no_row_turns_it_off(target):
    for least in (0, 1):
        counts = np.arange(ROWS, dtype=i32) % 20 + least
        p = sample_from_head(target, lambda p, k=counts: p.argument(k), max_top_k=20)
        if least and not (target.chip or target.grid):
            assert_logits_are_not_stored(p)
        else:
            check_programs(p)


@test
def a_softmax_has_no_temporary(target):
    p = Program(target, "softmax", "v")
    x = p.argument(p.integers((3, 1000), f32), "batch hidden")
    p.returns(near(p.softmax(p.apply("mulf", x, 0.25), 1), 128))
    result = check_programs(p)
    assert result.stats["workspace_bytes"] == 0, result.stats
    assert len(result.kernels) == bool(target.chip), result.kernels


@test
def a_gradient_in_place_keeps_its_buffer(target):
    source = """
    func.func @main(%x: tensor<4xf32>, %target: tensor<i64>, %one: tensor<f32>)
        -> (tensor<4xf32>, tensor<4xf32>) {
      %shared = tensor.empty() : tensor<4xf32>
      %y = linalg.exp ins(%x : tensor<4xf32>) outs(%shared : tensor<4xf32>)
          -> tensor<4xf32>
      %grad = tok.cross_entropy_grad %one, %y, %target, %one
          : (tensor<f32>, tensor<4xf32>, tensor<i64>, tensor<f32>) -> tensor<4xf32>
      %z = linalg.negf ins(%x : tensor<4xf32>) outs(%shared : tensor<4xf32>)
          -> tensor<4xf32>
      return %grad, %z : tensor<4xf32>, tensor<4xf32>
    }"""
    x = np.arange(4, dtype=f32)
    check(target, source, [x, np.int64(-100), f32(1)], [np.zeros(4, f32), -x])


main()
