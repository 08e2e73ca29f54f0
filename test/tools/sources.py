# RUN: %python %s
"""Every tool reads a source however it was saved, and wherever it lies."""

import os
import subprocess
from pathlib import Path

import harness
from lookup import INPUTS, SOURCE, assert_has_rows, run

text, printed = SOURCE.read_text(), harness.opt(SOURCE)
harness.opt(SOURCE, "--emit-bytecode", "-o", "bytecode")
FORMS = [
    text.replace("\n", "\r\n").encode(),
    text.encode("utf-8-sig"),
    text.encode("utf-16"),
    text.rstrip().encode(),
    Path("bytecode").read_bytes(),
]


def pipe(contents, tool, *flags):
    return subprocess.check_output([tool, "-", *flags], input=contents)


def assert_runs(program):
    rows = Path(program).with_name("résultat 100%.npy")
    run(program, *INPUTS, f"--output={rows}", "--output=/dev/null")
    assert_has_rows(rows)
    rows.unlink()


for contents in FORMS:
    Path("saved.mlir").write_bytes(contents)
    assert harness.opt(Path("saved.mlir")) == printed
    assert pipe(contents, "tokir-opt").decode() == printed
    assert_runs("saved.mlir")
    pipe(contents, "tokir-compile", "-o", "piped.so")
    assert_runs("piped.so")

# A shell, a linker or LLVM's temporary files would each read something into these.
folder = Path("modèles d'été, 100% $(touch x); -v").absolute()
folder.mkdir()
os.environ["TMPDIR"] = str(folder)
(folder / "ü b.mlir").write_text(text)
for name in "ü b.so", "@flags,-z.so", "-o.so":
    harness.call("tokir-compile", folder / "ü b.mlir", "-o", folder / name)
    assert_runs(folder / name)
assert {path.suffix for path in folder.iterdir()} == {".mlir", ".so", ".h"}
assert not Path("x").exists()

# A failed run of tokir-opt keeps the file that it would have replaced.
Path("wrong.mlir").write_text("tok.nothing")
harness.error_of(harness.opt, Path("wrong.mlir"), "-o", "wrong.mlir")
assert Path("wrong.mlir").read_text() == "tok.nothing"

# MLIR's parser would crash on this.
Path("wrong.mlir").write_text("\nmodule attributes {a.b = array<index: 1>} {}")
for tool in "tokir-opt", "tokir-compile":
    error = harness.error_of(harness.call, tool, "wrong.mlir", "-o", "unwritten")
    harness.assert_matches(error, "wrong.mlir:2: an array cannot hold index: use i64")

full = "sh", "-c", 'exec "$@" > /dev/full', "-"
error = harness.error_of(harness.call, *full, "tokir-opt", SOURCE)
harness.assert_matches(error, "tokir-opt: error: cannot write '-': No space")
