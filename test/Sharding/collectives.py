# TARGETS: cpu sm_80 mpi
# RUN: %python %s %target
"""What sharded programs send, as --stats counts it, and that they are still right."""

import numpy as np

import reference
from harness import bf16, f32, i32
from sharded import sends
from suite import main, test

# Row i holds 10 + i.
TABLE = 10 + np.arange(8, dtype=f32)[:, None]

rng = np.random.default_rng(0)


@test
def text_and_audio_are_reduced_once(target):
    source = """
    func.func @main(%table: tensor<8x1xf32> {[[0], []]}, %ids: tensor<4x3xi32>)
        -> (tensor<4x1xf32> {[[], []]}) {
      %sum = tok.codebook_sum %table, %ids
          : (tensor<8x1xf32>, tensor<4x3xi32>) -> tensor<4x1xf32>
      return %sum : tensor<4x1xf32>
    }"""
    ids = np.array([[5, -1, -1], [1, 2, 3], [-1, -1, -1], [-1, 4, -1]], i32)
    answer = f32([[15], [36], [0], [14]])
    assert sends(target, 2, source, [TABLE, ids], [answer]) == [("all_reduce", 16)]


@test
def a_replicated_addend_counts_once(target):
    source = """
    func.func @main(%table: tensor<8x1xf32> {[[0], []]}, %ids: tensor<1xi32>,
                    %addend: tensor<1x1xf32> {[[], []]})
        -> (tensor<1x1xf32> {[[], []]}) {
      %row = tok.embedding %table, %ids
          : (tensor<8x1xf32>, tensor<1xi32>) -> tensor<1x1xf32>
      %sum = arith.addf %row, %addend : tensor<1x1xf32>
      return %sum : tensor<1x1xf32>
    }"""
    inputs = [TABLE, i32([5]), f32([[100]])]
    assert sends(target, 2, source, inputs, [f32([[115]])]) == [("all_reduce", 4)]


@test
def a_table_split_by_columns_is_gathered(target):
    source = """
    func.func @main(%table: tensor<8x32xbf16> {[[], [0]]}, %ids: tensor<5xi32>)
        -> (tensor<5x32xbf16> {[[], []]}) {
      %rows = tok.embedding %table, %ids
          : (tensor<8x32xbf16>, tensor<5xi32>) -> tensor<5x32xbf16>
      return %rows : tensor<5x32xbf16>
    }"""
    table, ids = rng.standard_normal((8, 32)).astype(bf16), i32([7, 0, 3, 3, 1])
    sent = sends(target, 4, source, [table, ids], [table[ids]])
    assert sent == [("all_gather", 5 * 32 * 2)], sent


@test
def each_part_of_a_batch_reduces_its_own_rows(target):
    source = """
    func.func @main(%table: tensor<8x16xbf16> {[[1], []]},
                    %ids: tensor<4x?xi32> {[[0], []]})
        -> (tensor<4x?x16xbf16> {[[0], [], []]}) {
      %rows = tok.embedding %table, %ids
          : (tensor<8x16xbf16>, tensor<4x?xi32>) -> tensor<4x?x16xbf16>
      return %rows : tensor<4x?x16xbf16>
    }"""
    table = rng.standard_normal((8, 16)).astype(bf16)
    ids = rng.integers(8, size=(4, 3), dtype=i32)
    sent = sends(target, "2x2", source, [table, ids], [table[ids]])
    assert sent == [("all_reduce", 2 * 3 * 16 * 2)], sent


@test
def masks_and_routers_send_nothing(target):
    source = """
    func.func @main(%logits: tensor<4x8xf32> {[[], [0]]},
                    %gates: tensor<?x8xf32> {[[0], []]})
        -> (tensor<4x8xf32> {[[], [0]]}, tensor<?x2xi32> {[[0], []]}) {
      %masked = tok.vocab_mask %logits {vocab_size = 3}
          : (tensor<4x8xf32>) -> tensor<4x8xf32>
      %route:2 = tok.grouped_topk %gates {top_k = 2}
          : (tensor<?x8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
      return %masked, %route#1 : tensor<4x8xf32>, tensor<?x2xi32>
    }"""
    logits = rng.permutation(32).reshape(4, 8).astype(f32) / 8
    answers = [
        reference.vocab_mask(logits, vocab_size=3),
        reference.grouped_topk(logits, top_k=2)[1],
    ]
    assert sends(target, 4, source, [logits, logits], answers) == []


@test
def only_candidates_leave_a_shard_of_the_logits(target):
    source = """
    func.func @main(%logits: tensor<2x8xf32> {[[], [0]]})
        -> (tensor<2x1xi32> {[[], []]}) {
      %masked = tok.vocab_mask %logits {vocab_size = 6}
          : (tensor<2x8xf32>) -> tensor<2x8xf32>
      %best:2 = tok.topk %masked {k = 1}
          : (tensor<2x8xf32>) -> (tensor<2x1xf32>, tensor<2x1xi32>)
      return %best#1 : tensor<2x1xi32>
    }"""
    logits = f32([[0, 0, 0, 0, 0, 1, 9, 9], [-2, -1, -2, -2, -1, -2, np.nan, 0]])
    sent = sends(target, 2, source, [logits], [i32([[5], [1]])])
    # A value and an index for each row, from each rank.
    assert sent == [("all_gather", 2 * 2 * 8)], sent


@test
def a_rank_without_tokens_joins_in(target):
    source = """
    func.func @main(%table: tensor<8x4xf32> {[[0], []]}, %ids: tensor<?xi32>)
        -> (tensor<?x2xi32> {[[], []]}) {
      %logits = tok.embedding %table, %ids
          : (tensor<8x4xf32>, tensor<?xi32>) -> tensor<?x4xf32>
      %route:2 = tok.grouped_topk %logits {top_k = 2}
          : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
      return %route#1 : tensor<?x2xi32>
    }"""
    inputs = [np.ones((8, 4), f32), i32([])]
    sent = sends(target, 2, source, inputs, [np.zeros((0, 2), i32)])
    assert sent == [("all_reduce", 0)], sent


main()
