# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Globals as weights, in a module that another tool has wrapped."""

import numpy as np

import harness
from harness import f32, i32
from suite import check, main, prepare, test

TABLE = np.arange(10, dtype=f32).reshape(5, 2)
IDS = np.array([4, 0, 3], i32)
SOURCE = """module {{ module @model {{
  shard.grid @g(shape = 2)
  ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
  ml_program.global private {kind} @table{value} : tensor<5x2xf32>
      {{tok.sharding = #tok.sharding<@g, [[0], []]>}}
  func.func private @look_up(%ids: tensor<3xi32>) -> tensor<3x2xf32> {{
    %table = ml_program.global_load @table : tensor<5x2xf32>
    %0 = tok.embedding %table, %ids
        : (tensor<5x2xf32>, tensor<3xi32>) -> tensor<3x2xf32>
    return %0 : tensor<3x2xf32>
  }}
  func.func @main(%ids: tensor<3xi32>) -> tensor<3x2xf32> {{
    %0 = call @look_up(%ids) : (tensor<3xi32>) -> tensor<3x2xf32>
    return %0 : tensor<3x2xf32>
  }}
}} }}
{{-# dialect_resources: {{ builtin: {{ blob: "0x04000000{blob}" }} }} #-}}
"""


def source(value, kind=""):
    value = value and f"({value} : tensor<5x2xf32>)"
    return SOURCE.format(kind=kind, value=value, blob=TABLE.tobytes().hex())


@test
def a_value_is_compiled_in(target):
    for value in (f"dense<{TABLE.tolist()}>", "dense_resource<blob>"):
        result = check(target, source(value), [IDS], [TABLE[IDS]])
        assert result.collectives == [("all_reduce", 24)], result.collectives


@test
def one_without_is_an_argument(target):
    result = check(target, source("#ml_program.extern"), [IDS, TABLE], [TABLE[IDS]])
    assert result.collectives == [("all_reduce", 24)], result.collectives


@test
def a_mutable_one_is_refused(target):
    message = harness.error_of(prepare, target, source("", "mutable"))
    harness.assert_matches(message, "'ml_program.global' op cannot be compiled")


main()
