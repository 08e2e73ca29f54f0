# TARGETS: cpu sm_80
# RUN: env SIMULATOR=%tokir_lib_dir/libTokirSimulator.so %python %s %target
"""Calls of the host's functions."""

import os
from pathlib import Path
from unittest import mock

import numpy as np

import harness
from harness import f32, i32
from sharded import on_grid
from suite import assert_answers, main, prepare, test

HERE, HOST = Path(__file__).parent, harness.scratch_dir() / "host.so"
INCLUDE = f"-I{HERE}/../../include"
harness.call("cc", "-shared", "-fPIC", INCLUDE, HERE / "Inputs/host.c", "-o", HOST)

TABLE = np.arange(90, dtype=f32).reshape(9, 10)
IDS = np.array([8, 0, 3, 3], i32)
ANSWER = 1 + 2 * TABLE[IDS, :8][:, ::-1]


def program(rows, split=""):
    return on_grid(
        2,
        f"""
    !rows = tensor<{rows}x8xf32>
    func.func private @reverseRows(!rows {split}, f32) -> (!rows {split})
    func.func @main(%t: tensor<9x10xf32> {{[[0], []]}}, %ids: tensor<{rows}xi32>,
                    %scale: tensor<f32>) -> !rows {{
      %wide = tok.embedding %t, %ids
          : (tensor<9x10xf32>, tensor<{rows}xi32>) -> tensor<{rows}x10xf32>
      %c0 = arith.constant 0 : index
      %n = tensor.dim %ids, %c0 : tensor<{rows}xi32>
      %x = tensor.extract_slice %wide[0, 0] [{"%n" if rows == "?" else rows}, 8] [1, 1]
          : tensor<{rows}x10xf32> to !rows
      %s = tensor.extract %scale[] : tensor<f32>
      %y = call @reverseRows(%x, %s) : (!rows, f32) -> !rows
      %one = arith.constant 1.0 : f32
      %ones = linalg.fill ins(%one : f32) outs(%y : !rows) -> !rows
      %z = arith.addf %y, %ones : !rows
      return %z : !rows
    }}""",
    )


def with_host():
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {HOST}"
    return mock.patch.dict(os.environ, LD_PRELOAD=preloaded)


@test
def whole_and_on_shards(target):
    for source, kind, ahead_of_time in [
        (program(4), "all_reduce", True),
        (program("?"), "all_reduce", False),
        (program(4, "{[[0], []]}"), "reduce_scatter", False),
    ]:
        run = prepare(target, source, ahead_of_time=ahead_of_time)
        with with_host():
            result = run([TABLE, IDS, f32(2)])
        assert_answers(result, [ANSWER])
        assert [name for name, _ in result.collectives] == [kind], result.collectives


@test
def a_failure_has_its_place_and_code(target):
    with with_host():
        message = harness.error_of(prepare(target, program(4)), [TABLE, IDS, f32(-1)])
    harness.assert_matches(
        message, r"mlir:14:\d+: 'reverseRows' failed with the code 42"
    )


@test
def a_missing_function_is_named(target):
    for ahead_of_time in (False, True):
        run = prepare(target, program(4), ahead_of_time=ahead_of_time)
        message = harness.error_of(run, [TABLE, IDS, f32(2)])
        harness.assert_matches(message, r"error: cannot (link|load) .*reverseRows")


main()
