# RUN: %python %s %build_tools
"""examples/host-compiler and the plugin, from an installation that was moved."""

import numpy as np

import harness
from installed import BUILD_DIR, SOURCE_DIR, build, install, list_libraries

root = install("moved here")
for path in (root / "lib/cmake").rglob("*.cmake"):
    text = path.read_text()
    assert BUILD_DIR not in text and f"{SOURCE_DIR}/include" not in text, path
for binary in [*(root / "bin").iterdir(), *(root / "lib").glob("*.so")]:
    list_libraries(binary)

folder = build("examples/host-compiler", f"-DCMAKE_PREFIX_PATH={root}")
compiler, source = folder / "host-compiler", folder.parent / "program.mlir"
assert str(root) in list_libraries(compiler)

# The op's rule is used: nothing is gathered, and the op runs on shards.
done = harness.call(compiler, source)
assert not done.stderr and "all_gather" not in done.stdout, done
harness.assert_matches(done.stdout, r"linalg.matmul.*tensor<3x3xf32>, tensor<6x3xf32>")
table, ids = np.arange(55, dtype=np.float32).reshape(11, 5), np.int32([10, 0, 6])
(logits,) = harness.run(done.stdout, [table, ids]).outputs
harness.assert_equal(logits, table[ids] @ table.T)

llvm = harness.call(compiler, source, "--to-llvm").stdout
assert "llvm.call @tokirRtAllReduce" in llvm and "linalg." not in llvm

plugin = f"--load-dialect-plugin={root}/lib/TokirPlugin.so"
pipeline = "--pass-pipeline=builtin.module(tok-to-linalg)"
lookup = SOURCE_DIR / "examples/c/embed.mlir"
assert "linalg.generic" in harness.call("mlir-opt", plugin, pipeline, lookup).stdout
