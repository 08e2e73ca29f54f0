# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Upstream's ops in forms that other compilers write, and tokir's own ops never do."""

import numpy as np

import harness
from harness import f16, f32, i32, i64
from suite import check, main, prepare, test


def write_through(index, shape, loops="i", iterators='"parallel"', source="?"):
    old = harness.tensor_type(shape, f32)
    return f"""
    func.func @main(%x: tensor<{source}xf32>, %old: {old}) -> {old} {{
      %new = linalg.generic {{iterator_types = [{iterators}], indexing_maps = [
          affine_map<({loops}) -> ({loops})>, affine_map<({loops}) -> ({index})>]}}
          ins(%x : tensor<{source}xf32>) outs(%old : {old}) {{
      ^bb0(%in: f32, %unread: f32):
        linalg.yield %in : f32
      }} -> {old}
      return %new : {old}
    }}"""


@test
def an_output_keeps_the_elements_that_are_not_written(target):
    x = np.array([1, 2], f32)
    for index, answer in {
        "2 * i": [1, 9, 2, 9],
        "i, 0": [[1, 9], [2, 9]],
        "i, i": [[1, 9], [9, 2]],
    }.items():
        answer = np.array(answer, f32)
        old = np.full_like(answer, 9)
        check(target, write_through(index, old.shape), [x, old], [answer])
    last = write_through("i", (2,), "i, j", '"parallel", "reduction"', "2x?")
    check(target, last, [np.zeros((2, 0), f32), x], [x])


@test
def any_byte_but_zero_is_true(target):
    source = """
    func.func @main(%mask: tensor<1x?xi1>, %flag: i1)
        -> (tensor<?xi32>, tensor<1xi32>, tensor<1x?xf32>, i32) {
      %plan:4 = tok.unpad_plan %mask : (tensor<1x?xi1>)
          -> (tensor<?xi32>, tensor<2xi32>, tensor<1xi32>, tensor<i32>)
      %ones = arith.uitofp %mask : tensor<1x?xi1> to tensor<1x?xf32>
      %one = arith.extui %flag : i1 to i32
      return %plan#0, %plan#2, %ones, %one
          : tensor<?xi32>, tensor<1xi32>, tensor<1x?xf32>, i32
    }"""
    for repeats in 1, 16:
        raw = np.tile(np.array([[0, 255, 0, 0, 2, 0]], np.uint8), repeats)
        answers = [np.flatnonzero(raw).astype(i32), np.array([2 * repeats], i32)]
        answers += [(raw != 0).astype(f32), np.array(1, i32)]
        flag = np.array(2, np.uint8).view(bool)
        check(target, source, [raw.view(bool), flag], answers)


@test
def the_body_of_a_pad_runs_only_in_the_padding(target):
    source = """
    func.func @main(%x: tensor<8xf32>) -> tensor<10xf32> {
      %two = arith.constant 2 : index
      %padded = tensor.pad %x low[2] high[0] {
      ^bb0(%i: index):
        %mirrored = arith.subi %two, %i : index
        %element = tensor.extract %x[%mirrored] : tensor<8xf32>
        tensor.yield %element : f32
      } : tensor<8xf32> to tensor<10xf32>
      return %padded : tensor<10xf32>
    }"""
    x = np.arange(8, dtype=f32)
    check(target, source, [x], [np.pad(x, (2, 0), "reflect")])


@test
def a_power_takes_an_exponent_of_any_width(target):
    source = """
    func.func @main(%x: tensor<6xf32>, %n: tensor<6xi64>)
        -> (tensor<6xf32>, tensor<6xf32>) {
      %two = arith.constant dense<2> : tensor<6xi64>
      %squares = math.fpowi %x, %two : tensor<6xf32>, tensor<6xi64>
      %powers = math.fpowi %x, %n : tensor<6xf32>, tensor<6xi64>
      return %squares, %powers : tensor<6xf32>, tensor<6xf32>
    }"""
    x = np.array([3, -2, -1, -1, 0, -2], f32)
    n = np.array([2, 3, 2**40 + 1, 2**40, 0, -2], i64)
    powers = np.array([9, -8, -1, 1, 1, 0.25], f32)
    check(target, source, [x, n], [x * x, powers], 1e-6)


@test
def only_rounding_to_nearest_is_accepted(target):
    source = """
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf16> {
      %y = arith.truncf %x MODE : tensor<2xf32> to tensor<2xf16>
      return %y : tensor<2xf16>
    }"""
    x, answer = np.array([70000, 2049], f32), np.array([np.inf, 2048], f16)
    check(target, source.replace("MODE", "to_nearest_even"), [x], [answer])
    message = harness.error_of(prepare, target, source.replace("MODE", "toward_zero"))
    harness.assert_matches(message, "mlir:3:.*rounding mode 'toward_zero'")


main()
