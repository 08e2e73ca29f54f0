# RUN: %python %s
"""A wrong command line, source or destination changes no file."""

import shutil
from pathlib import Path

import harness
from lookup import SOURCE, refuses

shutil.copy(SOURCE, "a.mlir")
Path("wrong.mlir").write_text("func.func @f() {\n  tok.nothing\n}")
Path("a.so").write_text("precious")
for pattern, flags in [
    ("cannot read 'absent.mlir': No such file", "absent.mlir -o a.so"),
    ("wrong.mlir:2:3: error: ", "wrong.mlir -o a.so"),
    ("'a.mlir' would replace the source", "a.mlir -o a.mlir"),
    ("-o needs the name of a file", "a.mlir -o="),
    ("--chip is for --target=cuda", "a.mlir --chip=sm_90 -o a.so"),
    ("--cpu is for --target=cpu", "a.mlir --target=cuda --cpu=generic -o a.so"),
    ("PTX and cubins are for the target cuda", "a.mlir --emit=ptx -o a.so"),
    ("unknown CPU 'z80'", "a.mlir --cpu=z80 -o a.so"),
    ("sm_70", "a.mlir --target=cuda --chip=sm_70 -o a.so"),
    ("cannot write '/dev/full': No space", "a.mlir --emit=llvm -o /dev/full"),
    ("cannot write the stages to 'a.so/x'", "a.mlir --stage-dir=a.so/x -o b.so"),
]:
    refuses(pattern, *flags.split(), tool="tokir-compile")

# The disk is full: for the linker's files, and then for the output.
limited = ["bash", "-c", 'ulimit -f 1; exec "$@"', "-"]
for emit in "shared", "llvm":
    flags = "a.mlir", f"--emit={emit}", "-o", "a.so"
    refuses("File too large", *flags, tool="tokir-compile", launcher=limited)

harness.call("tokir-compile", SOURCE, "--stage-dir=stages", "-o", "a.so")
for stage in Path("stages").iterdir():
    harness.opt(stage)
assert len(list(Path("stages").iterdir())) == 7
