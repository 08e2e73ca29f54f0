# RUN: %python %s %build_tools %mlir_dir
"""Configuring tokir as a part of another project, and where there is no MLIR."""

import sys

import harness
from installed import CMAKE, SOURCE_DIR, configure

# All of it would be a second build of the compiler, so only TableGen runs.
flags = f"-DTOKIR_CHECKOUT={SOURCE_DIR}", f"-DMLIR_DIR={sys.argv[-1]}"
folder = configure("test/Install/Inputs/parent", *flags)
harness.call(CMAKE, "--build", folder, "--target", "HostGenerated")
assert "ShardingRule" in (folder / "host-compiler/HostOps.h.inc").read_text()

error = harness.error_of(
    harness.call, CMAKE, "-S", SOURCE_DIR, "-B", harness.scratch_dir(),
    "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON",
)  # fmt: skip
harness.assert_matches(error, r"needs MLIR 22(?s:.*)apt install libmlir-22-dev")
