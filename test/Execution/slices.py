# TARGETS: cpu linalg sm_80
# RUN: %python %s %target
"""Slices that drop some dimensions of size 1 and keep others."""

import itertools

import numpy as np

from harness import f32, i32, tensor_type
from suite import check, main, test

# For each kind of dimension: the slice's size, its size in the type, and its index.
# %one is a constant, and %three an argument.
KINDS = {
    "dropped": ("1", (), 1),
    "unit": ("1", (1,), slice(1, 2)),
    "late unit": ("%one", (None,), slice(1, 2)),
    "static": ("3", (3,), slice(1, 4)),
    "dynamic": ("%three", (None,), slice(1, 4)),
}


def check_slices(target, windows, unit_stride="1"):
    """Extracts each window of one tensor, and inserts it into another."""
    rank = len(windows[0])
    x = np.arange(4**rank, dtype=f32).reshape((4,) * rank)
    whole, zeros = tensor_type(x.shape, f32), np.zeros_like(x)
    body, results, types, answers = [], [], [], []
    for n, window in enumerate(windows):
        sizes, shapes, index = zip(*(KINDS[kind] for kind in window), strict=True)
        part = tensor_type(sum(shapes, ()), f32)
        strides = [unit_stride if size in ("1", "%one") else "1" for size in sizes]
        fields = ["%one"] * rank, sizes, strides
        where = " ".join(f"[{', '.join(field)}]" for field in fields)
        body += [
            f"%part{n} = tensor.extract_slice %x{where} : {whole} to {part}",
            f"%put{n} = tensor.insert_slice %part{n} into %zeros{where}",
            f"    : {part} into {whole}",
        ]
        inserted = zeros.copy()
        inserted[index] = x[index]
        results += [f"%part{n}", f"%put{n}"]
        types += [part, whole]
        answers += [x[index], inserted]
    body, results, types = "\n".join(body), ", ".join(results), ", ".join(types)
    source = f"""
    func.func @main(%x: {whole}, %zeros: {whole}, %three: index) -> ({types}) {{
      %one = arith.constant 1 : index
      {body}
      return {results} : {types}
    }}"""
    check(target, source, [x, zeros, 3], answers)


@test
def every_slice_of_three_dimensions(target):
    windows = itertools.product(KINDS, repeat=3)
    check_slices(target, [window for window in windows if "dropped" in window])


@test
def two_dropped_of_four_dimensions(target):
    windows = itertools.product(["dropped", "late unit", "dynamic"], repeat=4)
    check_slices(target, [window for window in windows if window.count("dropped") == 2])


@test
def strides_of_dimensions_of_one(target):
    for stride in "2", "%three":
        windows = itertools.product(["dropped", "late unit", "static"], repeat=3)
        check_slices(target, [w for w in windows if "dropped" in w], stride)
    check_slices(target, [("unit", "static", "static")], str(2**59))


@test
def inserted_in_parallel(target):
    source = """
    func.func @main(%row: tensor<1x?xf32>, %x: tensor<2x?x2xf32>) -> tensor<2x?x2xf32> {
      %one = arith.constant 1 : index
      %n = tensor.dim %row, %one : tensor<1x?xf32>
      %y = scf.forall (%i) in (2) shared_outs(%out = %x) -> tensor<2x?x2xf32> {
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %row into %out[%i, 0, %one] [1, %n, 1] [1, 1, 1]
              : tensor<1x?xf32> into tensor<2x?x2xf32>
        }
      }
      return %y : tensor<2x?x2xf32>
    }"""
    row, x = np.array([[1, 2, 3]], f32), np.zeros((2, 3, 2), f32)
    answer = x.copy()
    answer[:, :, 1] = row
    check(target, source, [row, x], [answer])


@test
def nested_parallel_loops_with_an_empty_insert(target):
    source = """
    !grid = tensor<2x3xi32>
    func.func @main(%x: !grid, %none: tensor<1x?xi32>) -> (!grid, !grid) {
      %zero = arith.constant 0 : index
      %three = arith.constant 3 : index
      %r:2 = scf.forall (%i) in (2) shared_outs(%a = %x, %b = %x) -> (!grid, !grid) {
        %empty = tensor.empty() : tensor<3xi32>
        %row = scf.forall (%j) in (3) shared_outs(%c = %empty) -> tensor<3xi32> {
          %old = tensor.extract_slice %x[%i, %j] [1, 1] [1, 1] : !grid to tensor<i32>
          %new = arith.muli %old, %old : tensor<i32>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %new into %c[%j] [1] [1]
                : tensor<i32> into tensor<3xi32>
          }
        }
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %row into %b[%i, 0] [1, 3] [1, 1]
              : tensor<3xi32> into !grid
          tensor.parallel_insert_slice %none into %b[%i, %three] [1, %zero] [1, 1]
              : tensor<1x?xi32> into !grid
        }
      }
      return %r#0, %r#1 : !grid, !grid
    }"""
    x = np.arange(6, dtype=i32).reshape(2, 3)
    check(target, source, [x, np.zeros((1, 0), i32)], [x, x * x])


@test
def the_best_of_each_row_in_a_batch_of_one(target):
    source = """
    func.func @main(%x: tensor<1x?x4xf32>) -> tensor<1x?x1xi32> {
      %best:2 = tok.topk %x {k = 1}
          : (tensor<1x?x4xf32>) -> (tensor<1x?x1xf32>, tensor<1x?x1xi32>)
      return %best#1 : tensor<1x?x1xi32>
    }"""
    x = np.eye(4, dtype=f32)[None, [2, 0, 3]]
    check(target, source, [x], [np.array([[[2], [0], [3]]], i32)])


main()
