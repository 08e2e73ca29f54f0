# RUN: %python %s
"""Where results go. A run that fails leaves every file as it was."""

import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

import harness
from lookup import IDS, INPUTS, SOURCE, TABLE, assert_has_rows, refuses, run

command = [harness.build(SOURCE), *INPUTS]


def outputs(*paths):
    return [f"--output={path}" for path in paths]


assert run(*command).stdout.splitlines() == [
    "result 0: tensor<3x4xbf16> = [8, 8.5, 9, 9.5, 0, 0.5, 1, 1.5, 6, 6.5, 7, 7.5]",
    "result 1: tensor<3xi32> = [4, 0, 3]",
]

done = run(*command, *outputs("o.safetensors:rows", "o.safetensors:ids"), "--stats=-")
nothing = {"collectives": [], "kernels": [], "host_syncs": 0, "workspace_bytes": 0}
assert json.loads(done.stdout) == {**nothing, "copied_bytes": 0}
harness.assert_equal(load_file("o.safetensors")["rows"], TABLE[IDS])
harness.assert_equal(load_file("o.safetensors")["ids"], IDS)

# A link stays a link, a file keeps its permissions, and an input may be replaced.
Path("rows.npy").touch(0o600)
os.symlink("rows.npy", "link.npy")
run(*command, *outputs("link.npy", "ids.npy"))
assert_has_rows("rows.npy")
harness.assert_equal(np.load("ids.npy"), IDS)
assert Path("link.npy").is_symlink()
assert stat.S_IMODE(os.stat("rows.npy").st_mode) == 0o600

Path("rows.npy").write_text("precious")
for pattern, flags in [
    ("@main has 2 results, but got 1 --output", outputs("rows.npy")),
    ("result 1: 'link.npy' already takes another", outputs("rows.npy", "link.npy")),
    ("result 1: .* needs a tensor's name", outputs("rows.npy", "o.safetensors")),
    ("'o.npz' cannot be written: name 'x.npy' or", outputs("rows.npy", "o.npz")),
    ("cannot be written", outputs("rows.npy", "o.safetensors.index.json:ids")),
    ("cannot write 'absent/x.npy': No such file", outputs("rows.npy", "absent/x.npy")),
    (r"cannot write '\.': Is a directory", outputs("rows.npy", ".")),
    ("cannot write '/dev/full': No space", outputs("rows.npy", "/dev/full")),
    ("cannot write 'absent/s'", [*outputs("rows.npy", "x.npy"), "--stats=absent/s"]),
    ("'ids.npy' would replace a file of inputs", ["--stats=ids.npy"]),
    ("'x.npy': it is named twice", [*outputs("rows.npy", "x.npy"), "--stats=x.npy"]),
]:
    refuses(pattern, *command, *flags)

in_place = ["--input=o.safetensors:ids", *outputs("o.safetensors:new", "x.npy")]
refuses("would replace a file of inputs", *command[:2], *in_place)
shutil.copy(SOURCE, "a.mlir")
for flags in outputs("a.mlir", "x.npy"), ["--stats=./a.mlir"]:
    refuses("a.mlir' would replace the program", "a.mlir", *INPUTS, *flags)

np.save("bad.npy", np.int32([1, 5]))
both = outputs("rows.npy", "x.npy")
refuses(r"lookup.mlir:5:\d+: .* 5", *command[:2], "--input=bad.npy", *both)

# The disk fills up in the middle of a file.
np.save("many.npy", np.zeros(100_000, np.int32))
limited = ["bash", "-c", 'ulimit -f 100; exec "$@"', "-"]
pattern = "cannot write 'rows.npy': File too large"
refuses(pattern, *command[:2], "--input=many.npy", *both, launcher=limited)
