# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Ops that work on their shards, where gathering an operand would be simpler."""

import numpy as np

import linalg
import reference
from harness import f32, i32, i64
from sharded import on_grid, sends
from suite import check, main, test

rng = np.random.default_rng(0)
X = rng.integers(-3, 4, (3, 701)).astype(f32)
ROWS = """{indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>,
    affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}"""


def two_results(second, body):
    types = f"tensor<3xf32>, tensor<3x{second}>"
    return f"""
    func.func @main(%x: tensor<3x701xf32> {{[[], [0]]}}, %a: tensor<3xf32>,
                    %b: tensor<3x{second}>) -> ({types}) {{
      %0:2 = linalg.generic {ROWS} ins(%x : tensor<3x701xf32>) outs(%a, %b : {types}) {{
      ^bb0(%in0: f32, %out0: f32, %out1: {second}):
        {body}
        linalg.yield %new0, %new1 : f32, {second}
      }} -> ({types})
      return %0#0, %0#1 : {types}
    }}"""


@test
def two_sums_share_an_all_reduce(target):
    body = """%square = arith.mulf %in0, %in0 : f32
        %new0 = arith.addf %in0, %out0 : f32
        %new1 = arith.addf %square, %out1 : f32"""
    start = np.arange(3, dtype=f32)
    answers = [start + X.sum(1), start + (X * X).sum(1)]
    sent = sends(target, 4, two_results("f32", body), [X, start, start], answers)
    assert sent == [("all_reduce", 2 * 3 * 4)], sent


@test
def an_argmax_gathers_each_shards_best(target):
    x = X.copy()
    x[1, [200, 600]] = np.nan
    starts = [np.array([-np.inf, 0, 3], f32), np.full(3, -1, i64)]
    for nan_wins in (False, True):
        body = "\n".join(linalg.search_body(f32, i64, 1, True, nan_wins))
        answers = linalg.search(x, 1, *starts, True, nan_wins)
        sent = sends(target, 4, two_results("i64", body), [x, *starts], answers)
        assert sent == [("all_gather", 4 * 4 * 3 * 8)], sent


@test
def softmax_sends_two_numbers_a_row(target):
    source = """
    func.func @main(%x: tensor<3x701xf32> {[[], [0]]}) -> tensor<3x701xf32> {
      %e = tensor.empty() : tensor<3x701xf32>
      %0 = linalg.softmax dimension(1) ins(%x : tensor<3x701xf32>)
          outs(%e : tensor<3x701xf32>) -> tensor<3x701xf32>
      return %0 : tensor<3x701xf32>
    }"""
    x = np.where(np.arange(701) < 400, -np.inf, X).astype(f32)
    answer = linalg.softmax(x, 1).astype(f32)
    sent = check(target, on_grid(4, source), [x], [answer], 1e-7).collectives
    assert sent == [("all_reduce", 12)] * 2, sent


@test
def a_while_loop_sums_its_lookups_once(target):
    source = """
    !rows = tensor<?x701xf32>
    func.func @main(%t: tensor<3x701xf32> {[[0], []]}, %ids: tensor<?xi32> {[[1]]},
                    %start: !rows {[[1], []]}, %n: i32) -> !rows {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %0:2 = scf.while (%i = %zero, %x = %start) : (i32, !rows) -> (!rows, i32) {
        %goes_on = arith.cmpi slt, %i, %n : i32
        scf.condition(%goes_on) %x, %i : !rows, i32
      } do {
      ^bb0(%x: !rows, %i: i32):
        %rows = tok.embedding %t, %ids : (tensor<3x701xf32>, tensor<?xi32>) -> !rows
        %y = arith.addf %x, %rows : !rows
        %j = arith.addi %i, %one : i32
        scf.yield %j, %y : i32, !rows
      }
      return %0#0 : !rows
    }"""
    ids = np.array([2, 0, 2], i32)
    for trips in (0, 5):
        answer = X + trips * X[ids]
        sent = sends(target, "2x2", source, [X, ids, X, i32(trips)], [answer])
        assert sent == [("all_reduce", 2 * 701 * 4)], sent


@test
def only_its_owner_writes_a_row(target):
    source = """
    func.func @main(%cache: tensor<701x3xf32> {[[0], []]}, %row: tensor<3xf32>,
                    %at: index) -> tensor<701x3xf32> {
      %0 = tensor.insert_slice %row into %cache[%at, 0] [1, 3] [1, 1]
          : tensor<3xf32> into tensor<701x3xf32>
      return %0 : tensor<701x3xf32>
    }"""
    row = np.array([7, 8, 9], f32)
    for at in (0, 175, 176, 700):
        answer = X.T.copy()
        answer[at] = row
        assert sends(target, 4, source, [X.T, row, i64(at)], [answer]) == []


@test
def logits_that_are_cut_stay_split(target):
    source = """
    func.func @main(%x: tensor<3x701xf32> {[[], [0]]}) -> tensor<3x2xi32> {
      %cut = tensor.extract_slice %x[0, 0] [3, 650] [1, 1]
          : tensor<3x701xf32> to tensor<3x650xf32>
      %0:2 = tok.topk %cut {k = 2}
          : (tensor<3x650xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
      return %0#1 : tensor<3x2xi32>
    }"""
    x = X + np.arange(701, dtype=f32)
    sent = sends(target, 4, source, [x], [reference.topk(x[:, :650], k=2)[1]])
    assert sent == [("all_gather", 4 * 3 * 2 * 8)], sent


@test
def three_products_share_a_gather(target):
    """Alone, each would rather gather its weights, which are half as large."""
    products = "".join(
        f"""%{name} = linalg.matmul ins(%x, %w{name} : !x, !w) outs(%zero : !x) -> !x
        """
        for name in "qkv"
    )
    source = f"""
    !x = tensor<128x64xf32>
    !w = tensor<64x64xf32>
    func.func @main(%x: !x {{[[0], []]}}, %wq: !w {{[[], [0]]}}, %wk: !w {{[[], [0]]}},
                    %wv: !w {{[[], [0]]}}) -> tensor<128x64xf32> {{
      %zero = arith.constant dense<0.0> : !x
      {products}
      %qk = arith.mulf %q, %k : !x
      %0 = arith.mulf %qk, %v : !x
      %s = shard.sharding @g split_axes = [[], [0]] : !shard.sharding
      %1 = shard.shard %0 to %s annotate_for_users : !x
      return %1 : !x
    }}"""
    x = rng.integers(-1, 2, (128, 64)).astype(f32)
    weights = rng.integers(-1, 2, (3, 64, 64)).astype(f32)
    sent = sends(target, 4, source, [x, *weights], [(x @ weights).prod(0)])
    assert sent == [("all_gather", x.nbytes)], sent


main()
