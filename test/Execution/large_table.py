# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Offsets into a table of more than 2^31 elements."""

import numpy as np

import harness
from harness import f16, i32
from suite import check, main, test

SOURCE = """
func.func @main(%table: tensor<262144x8960xf16>, %ids: tensor<2xi32>)
    -> (tensor<2x8960xf16>, tensor<8960xf16>) {
  %rows = tok.embedding %table, %ids
      : (tensor<262144x8960xf16>, tensor<2xi32>) -> tensor<2x8960xf16>
  %sum = tok.codebook_sum %table, %ids
      : (tensor<262144x8960xf16>, tensor<2xi32>) -> tensor<8960xf16>
  return %rows, %sum : tensor<2x8960xf16>, tensor<8960xf16>
}
"""


@test
def rows_beyond_32_bits(target):
    ids = np.array([255999, 262143], i32)
    rows = (np.arange(2 * 8960) % 1021).astype(f16).reshape(2, -1)
    # The file is sparse: only these rows take space.
    path = harness.scratch_dir() / "table.npy"
    table = np.lib.format.open_memmap(path, "w+", f16, (262144, 8960))
    table[ids] = rows
    table.flush()
    check(target, SOURCE, [path, ids], [rows, rows.sum(axis=0)])


main()
