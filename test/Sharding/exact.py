# TARGETS: cpu sm_80 mpi
# RUN: %python %s %target
"""Splits that do not divide, and ops that must mind them, with poisoned padding."""

import numpy as np

import harness
import reference
from harness import f32, i32
from sharded import on_grid, sends
from suite import assert_answers, main, prepare, test

rng = np.random.default_rng(0)


def numbers(*shape):
    return rng.integers(-9, 10, shape).astype(f32)


def counting_table(rows):
    """Row i holds 10 + i."""
    return 10 + np.arange(rows, dtype=f32)[:, None]


def lookup(rows, split, ids_split="[]"):
    table = f"tensor<{rows}x1xf32>"
    return f"""
    func.func @main(%table: {table} {{[{split}, []]}},
                    %ids: tensor<?xi32> {{[{ids_split}]}}) -> tensor<?x1xf32> {{
      %rows = tok.embedding %table, %ids : ({table}, tensor<?xi32>) -> tensor<?x1xf32>
      return %rows : tensor<?x1xf32>
    }}"""


@test
def seven_rows_over_three_ranks(target):
    inputs = [counting_table(7), i32([0, 3, 6])]
    sends(target, 3, lookup(7, [0]), inputs, [f32([[10], [13], [16]])])


@test
def the_edges_of_50257_rows_over_eight_ranks(target):
    starts = np.arange(0, 50257, 6283)
    ids, table = i32([*starts, *starts[1:] - 1, 50256]), counting_table(50257)
    sends(target, 8, lookup(50257, [0]), [table, ids], [table[ids]])


@test
def ids_and_rows_on_one_axis(target):
    """The last ranks hold nothing but padding, of the table and of the ids."""
    run = prepare(target, on_grid(4, lookup("?", [0], [0])))
    for rows, ids in (5, [4, 0, 3, 3, 1]), (1, [0]), (9, []):
        table = counting_table(rows)
        harness.assert_equal(run([table, i32(ids)]).outputs[0], table[ids])


@test
def an_id_in_the_padding_fails_all_ranks(target):
    """Only the rank with the second id sees it."""
    run = prepare(target, on_grid("2x2", lookup(7, [1], [0])))
    message = harness.error_of(run, [counting_table(7), i32([0, 7])])
    harness.assert_matches(message, r"id 7\b")


@test
def quarters_that_do_not_make_halves(target):
    """5 rows lie as 2, 2, 1, 0 and then as 3, 2: not as 4, 1."""
    source = """
    func.func @main(%x: tensor<5x1xf32> {[[0, 1], []]}, %y: tensor<5x1xf32> {[[0], []]})
        -> (tensor<5x1xf32> {[[0], []]}, tensor<5x1xf32> {[[0, 1], []]}) {
      return %x, %y : tensor<5x1xf32>, tensor<5x1xf32>
    }"""
    tables = [counting_table(5), -counting_table(5)]
    sends(target, "2x2", source, tables, tables)


@test
def a_batch_of_five_with_a_tied_head(target):
    """The last token's state picks the next token. Only the table is annotated."""
    source = """
    !table = tensor<301x4xf32>
    func.func @main(%table: !table {[[1], []]}, %ids: tensor<5x3xi32> {[[0], []]})
        -> tensor<5x2xi32> {
      %states = tok.embedding %table, %ids
          : (!table, tensor<5x3xi32>) -> tensor<5x3x4xf32>
      %last = tensor.extract_slice %states[0, 2, 0] [5, 1, 4] [1, 1, 1]
          : tensor<5x3x4xf32> to tensor<5x4xf32>
      %empty = tensor.empty() : tensor<4x301xf32>
      %head = linalg.transpose ins(%table : !table) outs(%empty : tensor<4x301xf32>)
          permutation = [1, 0]
      %zeros = arith.constant dense<0.0> : tensor<5x301xf32>
      %logits = linalg.matmul ins(%last, %head : tensor<5x4xf32>, tensor<4x301xf32>)
          outs(%zeros : tensor<5x301xf32>) -> tensor<5x301xf32>
      %best:2 = tok.topk %logits {k = 2}
          : (tensor<5x301xf32>) -> (tensor<5x2xf32>, tensor<5x2xi32>)
      return %best#1 : tensor<5x2xi32>
    }"""
    table, ids = numbers(301, 4), rng.integers(301, size=(5, 3), dtype=i32)
    answer = reference.topk(table[ids[:, -1]] @ table.T, k=2)[1]
    sent = sends(target, "2x2", source, [table, ids], [answer])
    assert sent == [("all_reduce", 3 * 4 * 4), ("all_gather", 2 * 3 * 2 * 8)], sent


@test
def k_larger_than_a_shard(target):
    """The width is dynamic, so the shards' candidates are merged however few."""
    source = """
    func.func @main(%x: tensor<3x?xf32> {[[], [0]]})
        -> (tensor<3x5xf32>, tensor<3x5xi32>) {
      %best:2 = tok.topk %x {k = 5}
          : (tensor<3x?xf32>) -> (tensor<3x5xf32>, tensor<3x5xi32>)
      return %best#0, %best#1 : tensor<3x5xf32>, tensor<3x5xi32>
    }"""
    run = prepare(target, on_grid(4, source))
    for width in 5, 9, 41:
        x = rng.choice([-np.inf, np.nan, 0, 1], (3, width)).astype(f32)
        x[0] = -np.inf
        assert_answers(run([x], results=2), reference.topk(x, k=5))


@test
def a_masked_tail_spans_shards(target):
    source = """
    func.func @main(%x: tensor<2x70xf32> {[[], [0, 1]]}, %bits: tensor<2x2xi32>)
        -> (tensor<2x70xf32>, tensor<2x70xf32>) {
      %0 = tok.vocab_mask %x {vocab_size = 19} : (tensor<2x70xf32>) -> tensor<2x70xf32>
      %1 = tok.token_mask %x, %bits
          : (tensor<2x70xf32>, tensor<2x2xi32>) -> tensor<2x70xf32>
      return %0, %1 : tensor<2x70xf32>, tensor<2x70xf32>
    }"""
    x, bits = numbers(2, 70), rng.integers(-(2**31), 2**31, (2, 2), i32)
    answers = [reference.vocab_mask(x, vocab_size=19), reference.token_mask(x, bits)]
    assert sends(target, "2x2", source, [x, bits], answers) == []


@test
def a_sum_in_a_loop_is_reduced_once(target):
    source = """
    !rows = tensor<3x1xf32>
    func.func private @step(%table: tensor<7x1xf32>, %ids: tensor<4x3xi32>, %i: index)
        -> !rows {
      %row = tensor.extract_slice %ids[%i, 0] [1, 3] [1, 1]
          : tensor<4x3xi32> to tensor<3xi32>
      %rows = tok.embedding %table, %row : (tensor<7x1xf32>, tensor<3xi32>) -> !rows
      return %rows : !rows
    }
    func.func @main(%table: tensor<7x1xf32> {[[0], []]}, %ids: tensor<4x3xi32>,
                    %start: !rows) -> !rows {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %sum = scf.for %i = %c0 to %c4 step %c1 iter_args(%total = %start) -> !rows {
        %rows = func.call @step(%table, %ids, %i)
            : (tensor<7x1xf32>, tensor<4x3xi32>, index) -> !rows
        %next = arith.addf %total, %rows : !rows
        scf.yield %next : !rows
      }
      return %sum : !rows
    }"""
    table, start = counting_table(7), numbers(3, 1)
    ids = rng.integers(7, size=(4, 3), dtype=i32)
    answer = start + table[ids].sum(axis=0)
    sent = sends(target, 3, source, [table, ids, start], [answer])
    assert sent == [("all_reduce", 12)], sent


@test
def sizes_that_differ_but_have_equal_shards(target):
    source = """
    func.func @main(%x: tensor<?xf32> {[[0]]}, %y: tensor<?xf32>) -> tensor<?xf32> {
      %sum = arith.addf %x, %y : tensor<?xf32>
      return %sum : tensor<?xf32>
    }"""
    run = prepare(target, on_grid(2, source))
    message = harness.error_of(run, [numbers(7), numbers(8)])
    harness.assert_matches(message, "sizes to agree")


main()
