# RUN: %python %s
"""tokir.compile, its diagnostics and its cache."""

import os
import pickle
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import harness
import tokir
from runner import raises, run_tests

PATH = Path(__file__).parents[1] / "tools/Inputs/lookup.mlir"
SOURCE = """func.func @main(%table: tensor<5x4xf32>, %ids: tensor<?xi32>)
    -> tensor<?x4xf32> {
  %0 = tok.embedding %table, %ids : (tensor<5x4xf32>, tensor<?xi32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}"""
table = np.arange(20, dtype=np.float32).reshape(5, 4)
ids = np.int32([4, 0, 3])


def use_new_cache():
    os.environ["TOKIR_CACHE_DIR"] = str(harness.scratch_dir() / "cache")
    return tokir.get_cache_dir()


def compiles(source=SOURCE, **options):
    """Whether the compiler had to run."""
    with mock.patch("subprocess.run", wraps=subprocess.run) as run:
        program = tokir.compile(source, **options)
    harness.assert_equal(program(table, ids), table[ids])
    return run.called


def test_sources():
    use_new_cache()
    with raises(IndexError, r"^source.mlir:3:8: .* 5"):
        tokir.compile(SOURCE)(table, np.int32([5]))
    assert not tokir.compile(SOURCE, checks=False)(table, np.int32([5])).any()

    halves = table.astype(harness.bf16)
    split = tokir.compile(PATH, entry="split")
    harness.assert_equal(split.run_grid(halves, ids), halves[ids])
    with raises(IndexError, r"^lookup.mlir:"):
        split["main"](halves, np.int32([5]))

    bytecode = harness.scratch_dir() / "-odd name.mlirbc"
    harness.opt(SOURCE, "--emit-bytecode", "-o", bytecode)
    assert compiles(bytecode) and compiles(bytecode.read_bytes())
    assert "LLVM" not in Path("/proc/self/maps").read_text()


def test_errors():
    cache = use_new_cache()
    try:
        tokir.compile("func.func private @f()\nfunc.func private @f()")
    except tokir.CompileError as error:
        assert pickle.loads(pickle.dumps(error)).diagnostics == [
            ("error", "redefinition of symbol named 'f'", "source.mlir", 2, 1),
            ("note", "see existing symbol definition here", "source.mlir", 1, 1),
        ]
    else:
        raise AssertionError("no error")
    for kind, pattern, options in [
        (ValueError, "target: .*'gpu'", {"target": "gpu"}),
        (tokir.CompileError, "'abacus'", {"cpu": "abacus"}),
        (tokir.CompileError, "chip is for --target=cuda", {"chip": "sm_90"}),
        (TypeError, "chip: expected a str, got int", {"chip": 90}),
        (TypeError, "source: .* got NoneType", {"source": None}),
        (ValueError, r"pass Path\('a/b.mlir'\)", {"source": "a/b.mlir"}),
        (FileNotFoundError, "absent.mlir", {"source": Path("absent.mlir")}),
    ]:
        with raises(kind, pattern):
            tokir.compile(**{"source": SOURCE, **options})
    assert not cache.exists()


def test_a_compiler_that_crashes_or_cannot_start():
    tool = harness.scratch_dir() / "tool"
    for script, pattern in [("kill -9 $$", "status -9"), ("exit 127", "libmlir-22")]:
        tool.write_text(f"#!/bin/sh\n{script}\n")
        tool.chmod(0o700)
        replaced = mock.patch("tokir._compiler.get_tool", return_value=tool)
        with replaced, raises(RuntimeError, pattern):
            tokir.compile(SOURCE, cache=False)


def test_a_process_that_ignores_sigchld():
    cache, tool = use_new_cache(), harness.scratch_dir() / "tool"
    tool.write_text("#!/bin/sh\nkill -9 $$\n")
    tool.chmod(0o700)
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with raises(tokir.CompileError, "nonsense"):
        tokir.compile("nonsense")
    with (
        mock.patch("tokir._compiler._describe_compiler", return_value=""),
        mock.patch("tokir._compiler.get_tool", return_value=tool),
        raises(RuntimeError, "ended early"),
    ):
        tokir.compile(SOURCE)
    assert not cache.exists()
    assert compiles() and not compiles()
    signal.signal(signal.SIGCHLD, before)


def test_warnings_come_from_the_cache_too():
    use_new_cache()
    source = """func.func @main(%x: tensor<3x8xf32>) -> tensor<3x2xf32> {
      %0:2 = tok.grouped_topk %x {top_k = 2, n_group = 3}
          : (tensor<3x8xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
      return %0#0 : tensor<3x2xf32>
    }"""
    for _ in range(2):
        with warnings.catch_warnings(record=True, action="always") as caught:
            tokir.compile(source)
        (warning,) = caught
        assert warning.category is tokir.CompileWarning and warning.filename == __file__
        (diagnostic,) = warning.message.diagnostics
        assert diagnostic.line == 2 and "does not divide" in diagnostic.message


def test_what_the_key_holds():
    cache = use_new_cache()
    assert compiles(cache=False) and not cache.exists()
    assert compiles() and not compiles()
    assert compiles(SOURCE + "\n") and compiles(checks=False)
    assert compiles(cpu="generic")
    with mock.patch("tokir._compiler._describe_processor", return_value="another"):
        assert compiles() and not compiles(cpu="generic")
    with mock.patch("tokir._compiler._describe_compiler", return_value="another"):
        assert compiles()
    stages = harness.scratch_dir()
    assert compiles(stage_dir=stages) and (stages / "1-simplified.mlir").exists()


def test_damaged_entries():
    cache = use_new_cache()
    loaded = tokir.compile(SOURCE)
    (entry,) = cache.iterdir()
    good = entry.read_bytes()
    tokir.compile(PATH)
    (other,) = set(cache.iterdir()) - {entry}
    flipped = good[:5000] + bytes([good[5000] ^ 1]) + good[5001:]
    for bad in b"", good[: len(good) // 2], flipped, other.read_bytes():
        entry.write_bytes(bad)
        harness.assert_equal(loaded(table, ids), table[ids])
        assert compiles() and not compiles()


def test_a_cache_that_cannot_be_written():
    use_new_cache().write_text("a file is in the way")
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert compiles()
    assert "cannot cache programs in" in str(caught[0].message)


def test_concurrent_writers():
    cache = use_new_cache()
    script = f"import tokir; assert tokir.compile({SOURCE!r}).name == 'main'"
    with ThreadPoolExecutor(6) as pool:
        jobs = [pool.submit(harness.call, sys.executable, "-c", script) for _ in "ab"]
        jobs += [pool.submit(tokir.compile, SOURCE) for _ in "abcd"]
        for job in jobs:
            job.result()
    assert len(list(cache.iterdir())) == 1 and not compiles()


run_tests(globals())
