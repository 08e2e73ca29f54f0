# REQUIRES: python-package
# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Bools as Pillow and other libraries make them."""

import numpy as np

from harness import f32, i32, i64
from layouts import prepare_scrambled
from suite import assert_answers, check, main, test


@test
def any_byte_but_zero_is_true(target):
    source = """
    func.func @main(%mask: tensor<1x?xi1>, %flag: i1)
        -> (tensor<?xi32>, tensor<1xi32>, tensor<1x?xf32>, i64) {
      %plan:4 = tok.unpad_plan %mask : (tensor<1x?xi1>)
          -> (tensor<?xi32>, tensor<2xi32>, tensor<1xi32>, tensor<i32>)
      %ones = arith.uitofp %mask : tensor<1x?xi1> to tensor<1x?xf32>
      %one = arith.extui %flag : i1 to i64
      return %plan#0, %plan#2, %ones, %one
          : tensor<?xi32>, tensor<1xi32>, tensor<1x?xf32>, i64
    }"""
    for repeats in 1, 16:
        raw = np.tile(np.array([[0, 255, 0, 0, 2, 0]], np.uint8), repeats)
        answers = [np.flatnonzero(raw).astype(i32), np.array([2 * repeats], i32)]
        answers += [(raw != 0).astype(f32), np.array(1, i64)]
        flag = np.array(2, np.uint8).view(bool)
        inputs = [raw.view(bool), flag]
        check(target, source, inputs, answers)
        # tokir-run makes the bytes 0 or 1 itself, but Python passes them on.
        assert_answers(prepare_scrambled(target, source)(inputs, results=4), answers)


main()
