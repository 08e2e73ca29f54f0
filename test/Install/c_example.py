# RUN: %python %s %build_tools
"""examples/c needs no MLIR to configure, and no compiler to run."""

import shutil

import harness
from installed import build, install, list_libraries

root = install("moved")
flags = f"-DCMAKE_PREFIX_PATH={root}", "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON"
lookup = build("examples/c", *flags) / "lookup"

shutil.rmtree(root / "bin")
(root / "lib/libTokir.so").unlink()
assert "LLVM" not in list_libraries(lookup)
assert harness.call(lookup, 3, 0).stdout == "3 3.5\n0 0.5\n"
harness.assert_matches(harness.error_of(harness.call, lookup, 4), r"embed.mlir:2:.* 4")
