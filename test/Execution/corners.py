# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Valid programs on which upstream's lowerings, or ours, are easy to trip."""

import numpy as np

from harness import f32, i64
from suite import check, main, test


@test
def static_output_shape_of_a_dynamic_type(target):
    source = """
    func.func @main(%x: tensor<?xf32>, %n: index) -> tensor<?x?xf32> {
      %rows = tensor.expand_shape %x [[0, 1]] output_shape [3, %n]
          : tensor<?xf32> into tensor<?x?xf32>
      return %rows : tensor<?x?xf32>
    }"""
    x = np.arange(6, dtype=f32)
    check(target, source, [x, 2], [x.reshape(3, 2)])


@test
def two_dynamic_sizes_from_one(target):
    source = """
    func.func @main(%x: tensor<?x3xf32>, %m: index, %n: index) -> tensor<?x?x2xf32> {
      %rows = arith.muli %m, %n : index
      %view = tensor.extract_slice %x[1, 1] [%rows, 2] [1, 1]
          : tensor<?x3xf32> to tensor<?x2xf32>
      %cube = tensor.expand_shape %view [[0, 1], [2]] output_shape [%m, %n, 2]
          : tensor<?x2xf32> into tensor<?x?x2xf32>
      return %cube : tensor<?x?x2xf32>
    }"""
    x = np.arange(21, dtype=f32).reshape(7, 3)
    check(target, source, [x, 2, 3], [x[1:, 1:].reshape(2, 3, 2)])
    check(target, source, [x, 4, 0], [np.zeros((4, 0, 2), f32)])


@test
def a_dynamic_size_beside_a_zero(target):
    source = """
    func.func @main(%x: tensor<?xf32>, %n: index) -> tensor<?x0xf32> {
      %rows = tensor.expand_shape %x [[0, 1]] output_shape [%n, 0]
          : tensor<?xf32> into tensor<?x0xf32>
      return %rows : tensor<?x0xf32>
    }"""
    check(target, source, [np.zeros(0, f32), 5], [np.zeros((5, 0), f32)])


@test
def no_tokens_beside_a_dynamic_size(target):
    source = """
    func.func @main(%grad: tensor<?x0x2xf32>, %ids: tensor<?x0xi64>) -> tensor<5x2xf32> {
      %table = tok.embedding_grad %grad, %ids
          : (tensor<?x0x2xf32>, tensor<?x0xi64>) -> tensor<5x2xf32>
      return %table : tensor<5x2xf32>
    }"""
    inputs = [np.ones((3, 0, 2), f32), np.ones((3, 0), i64)]
    check(target, source, inputs, [np.zeros((5, 2), f32)])


main()
