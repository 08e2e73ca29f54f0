# RUN: %python %s
"""Source and compiled programs, entries and flags."""

import json
import subprocess
from pathlib import Path

import harness
from lookup import INPUTS, SOURCE, assert_has_rows, refuses, run

compiled = harness.build(SOURCE)
summary = run(SOURCE, *INPUTS).stdout
assert summary.startswith("result 0: tensor<3x4xbf16> = [8, 8.5,")
assert run(compiled, *INPUTS, "--threads=3").stdout == summary

harness.opt(SOURCE, "--emit-bytecode", "-o", "lookup.mlirbc")
assert run("lookup.mlirbc", *INPUTS).stdout == summary
piped = subprocess.check_output(["tokir-run", "-", *INPUTS], input=SOURCE.read_bytes())
assert piped.decode() == summary

run(compiled, *INPUTS, "--entry=split", "--output=rows.npy", "--stats=stats.json")
assert_has_rows("rows.npy")
stats = json.loads(Path("stats.json").read_text())
assert stats["collectives"] == [{"kind": "all_reduce", "bytes": 24}]

warning = run(compiled, *INPUTS, "--no-checks").stderr
assert "--no-checks has no effect on a compiled program" in warning

Path("empty.mlir").touch()
Path("wrong.mlir").write_text("func.func @f() {\n  tok.nothing\n}")
refuses("cannot read 'absent.mlir': No such file", "absent.mlir")
refuses(r"(?s)wrong.mlir:2:3: error: .*cannot compile 'wrong.mlir'", "wrong.mlir")
refuses("cannot compile 'table.npy'", "table.npy")
refuses("no public function", "empty.mlir")
refuses("has no entry 'other'; it has: main, split", compiled, "--entry=other")
refuses("there is no device 'gpu'; there are 'cpu',", compiled, "--device=gpu")
refuses("the thread count must be from 0 to", compiled, "--threads=99999")
refuses("--collectives=nccl needs mpirun", compiled, "--collectives=nccl")
refuses("--gpu is for --device=cuda or sim", compiled, "--gpu=1")
refuses("--cuda-root is for --device=cuda or sim", SOURCE, "--cuda-root=.")
refuses("--chip is for --device=cuda or sim", SOURCE, "--chip=sm_90")
