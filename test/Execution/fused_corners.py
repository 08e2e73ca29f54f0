# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Slices, donations and spellings that must not cost a fused kernel its speed."""

import numpy as np

import reference
from harness import f32, i32, i64
from suite import check, main, test

rng = np.random.default_rng(0)


def integers(*shape):
    return rng.integers(-4, 5, shape).astype(f32)


def product(name, left, weights, rows, columns, depth, initial=None):
    """`left @ weights.T`, added to zeros or to `initial`."""
    result = f"tensor<{rows}x{columns}xf32>"
    return f"""
      %zeros_{name} = arith.constant dense<0.0> : {result}
      %{name} = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
          affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
          ins({left}, {weights}
              : tensor<{rows}x{depth}xf32>, tensor<{columns}x{depth}xf32>)
          outs({initial or f"%zeros_{name}"} : {result}) -> {result}"""


def check_is_tuned(target, source, inputs, answers, temporaries=0):
    result = check(target, source, inputs, answers)
    assert result.stats["workspace_bytes"] <= temporaries, result.stats
    assert not result.stderr, result.stderr
    return result


@test
def slices_are_read_in_place(target):
    source = f"""
    func.func @main(%x: tensor<3x32xf32>, %w: tensor<90x32xf32>, %y: tensor<5x101xf32>)
        -> (tensor<3x41xf32>, tensor<3xf32>) {{
      %part = tensor.extract_slice %w[7, 0] [41, 32] [2, 1]
          : tensor<90x32xf32> to tensor<41x32xf32>
      {product("logits", "%x", "%part", 3, 41, 32)}
      %columns = tensor.extract_slice %y[1, 0] [3, 64] [1, 1]
          : tensor<5x101xf32> to tensor<3x64xf32>
      %zeros = arith.constant dense<0.0> : tensor<3xf32>
      %sums = linalg.reduce {{ arith.addf }} ins(%columns : tensor<3x64xf32>)
          outs(%zeros : tensor<3xf32>) dimensions = [1]
      return %logits, %sums : tensor<3x41xf32>, tensor<3xf32>
    }}"""
    x, w, y = integers(3, 32), integers(90, 32), integers(5, 101)
    check_is_tuned(target, source, [x, w, y], [x @ w[7:89:2].T, y[1:4, :64].sum(1)])


@test
def a_slice_may_drop_the_padding_of_a_head(target):
    source = f"""
    func.func @main(%x: tensor<64x8xf32>, %w: tensor<6144x8xf32>) -> tensor<64x2xi32> {{
      {product("logits", "%x", "%w", 64, 6144, 8)}
      %real = tensor.extract_slice %logits[0, 0] [64, 6001] [1, 1]
          : tensor<64x6144xf32> to tensor<64x6001xf32>
      %best:2 = tok.topk %real {{k = 2}}
          : (tensor<64x6001xf32>) -> (tensor<64x2xf32>, tensor<64x2xi32>)
      return %best#1 : tensor<64x2xi32>
    }}"""
    x, w = integers(64, 8), integers(6144, 8)
    w[6001:] *= 9
    best = np.argsort(-x @ w[:6001].T, kind="stable")[:, :2].astype(i32)
    check_is_tuned(target, source, [x, w], [best], 64 * 6144 * 4 / 10)


@test
def a_product_adds_into_a_donated_argument(target):
    source = f"""
    func.func @main(%x: tensor<9x8xf32>, %w: tensor<50x8xf32>,
                    %sums: tensor<9x50xf32> {{tok.donate}}) -> tensor<1x1xf32> {{
      {product("more", "%x", "%w", 9, 50, 8, "%sums")}
      %last = tensor.extract_slice %more[8, 49] [1, 1] [1, 1]
          : tensor<9x50xf32> to tensor<1x1xf32>
      return %last : tensor<1x1xf32>
    }}"""
    x, w, sums = integers(9, 8), integers(50, 8), integers(9, 50)
    check_is_tuned(target, source, [x, w, sums], [(sums + x @ w.T)[8:, 49:]], 256)


@test
def a_long_sum_with_one_result_is_shared(target):
    source = f"""
    func.func @main(%x: tensor<1x70000xf32>, %w: tensor<1x70000xf32>)
        -> tensor<1x1xf32> {{
      {product("dot", "%x", "%w", 1, 1, 70000)}
      return %dot : tensor<1x1xf32>
    }}"""
    x, w = integers(1, 70000), integers(1, 70000)
    result = check_is_tuned(target, source, [x, w], [x @ w.T], 256)
    assert len(result.kernels) == 2 * bool(target.chip), result.kernels


def search_in_order(rows, keeps_nan):
    """The index that `value > best` finds, beside a maximum that may keep NaN."""
    best, where = np.full(len(rows), -np.inf, f32), np.zeros(len(rows), i64)
    for column, values in enumerate(rows.T):
        where = np.where(values > best, column, where)
        best = (np.maximum if keeps_nan else np.fmax)(best, values)
    return where


@test
def argmax_in_other_spellings(target):
    x = integers(100, 100)
    x[rng.random(x.shape) < 0.01] = np.nan
    for new_best, keeps_nan in {
        "arith.maximumf %value, %best": True,
        "arith.maxnumf %value, %best": False,
        "arith.select %again, %value, %best": False,
    }.items():
        for loops, rows in {"i, j": x, "j, i": x.T}.items():
            source = f"""
            func.func @main(%x: tensor<100x100xf32>) -> tensor<100xi64> {{
              %lowest = arith.constant dense<0xFF800000> : tensor<100xf32>
              %zeros = arith.constant dense<0> : tensor<100xi64>
              %found:2 = linalg.generic {{iterator_types = ["parallel", "reduction"],
                  indexing_maps = [affine_map<(i, j) -> ({loops})>,
                      affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}}
                  ins(%x : tensor<100x100xf32>)
                  outs(%lowest, %zeros : tensor<100xf32>, tensor<100xi64>) {{
              ^bb0(%value: f32, %best: f32, %where: i64):
                %better = arith.cmpf ogt, %value, %best : f32
                %again = arith.cmpf ogt, %value, %best : f32
                %column = linalg.index 1 : index
                %own = arith.index_cast %column : index to i64
                %new_best = {new_best} : f32
                %new_where = arith.select %better, %own, %where : i64
                linalg.yield %new_best, %new_where : f32, i64
              }} -> (tensor<100xf32>, tensor<100xi64>)
              return %found#1 : tensor<100xi64>
            }}"""
            answer = search_in_order(rows, keeps_nan)
            check_is_tuned(target, source, [x], [answer], x.nbytes)


@test
def a_donated_operand_that_the_op_also_reads_otherwise(target):
    source = """
    !square = tensor<40x40xf32>
    !tokens = tensor<40xf32>
    func.func @main(%logits: !square {tok.donate}, %x: !square {tok.donate},
                    %targets: tensor<40xi32>, %logsumexp: !tokens)
        -> (!square, !square) {
      %grad = tensor.extract_slice %logits[0, 0] [1, 40] [1, 1] : !square to !tokens
      %gradient = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp
          : (!tokens, !square, tensor<40xi32>, !tokens) -> !square
      %sum = linalg.matmul ins(%x, %x : !square, !square) outs(%x : !square) -> !square
      return %gradient, %sum : !square, !square
    }"""
    x = np.random.default_rng(0).integers(3, size=(40, 40)).astype(np.float32)
    targets, logsumexp = np.arange(40, dtype=np.int32), np.full(40, 5, np.float32)
    answers = [reference.cross_entropy_grad(x[0], x, targets, logsumexp), x + x @ x]
    check(target, source, [x, x, targets, logsumexp], answers, 1e-6)


@test
def a_result_in_place_outlives_a_shared_destination(target):
    """Front ends give all ops of one shape the same `tensor.empty`."""
    source = """
    !square = tensor<40x40xf32>
    !tokens = tensor<40xf32>
    func.func @main(%x: !square, %targets: tensor<40xi32>, %ones: !tokens)
        -> (!square, !square) {
      %empty = tensor.empty() : !square
      %zero = arith.constant 0.0 : f32
      %first = linalg.fill ins(%zero : f32) outs(%empty : !square) -> !square
      %logits = linalg.matmul ins(%x, %x : !square, !square)
          outs(%first : !square) -> !square
      %loss:2 = tok.cross_entropy %logits, %targets
          : (!square, tensor<40xi32>) -> (!tokens, !tokens)
      %gradient = tok.cross_entropy_grad %ones, %logits, %targets, %loss#1
          : (!tokens, !square, tensor<40xi32>, !tokens) -> !square
      %later = linalg.add ins(%x, %x : !square, !square)
          outs(%empty : !square) -> !square
      return %gradient, %later : !square, !square
    }"""
    doubled = source.replace("linalg.matmul", "linalg.add").replace(
        "%first :", "%empty :"
    )
    x, targets, ones = integers(40, 40) % 2, np.arange(40, dtype=i32), np.ones(40, f32)
    for text, logits in [(source, x @ x), (doubled, x + x)]:
        logsumexp = reference.cross_entropy(logits, targets)[1]
        gradient = reference.cross_entropy_grad(ones, logits, targets, logsumexp)
        check(target, text, [x, targets, ones], [gradient, x + x], 1e-5)


main()
