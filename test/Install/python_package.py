# REQUIRES: python-package
# RUN: %python %s %build_tools
"""The files of a wheel, from this build, work with nothing of the checkout."""

import os
import sys
import tomllib
from pathlib import Path

import numpy as np

import harness
from installed import SOURCE_DIR, build, install

package = install("tokir", "Python")
os.environ.update(PATH="/usr/bin:/bin", PYTHONPATH=str(package.parent))
os.environ["TOKIR_CACHE_DIR"] = str(harness.scratch_dir())
os.chdir(harness.scratch_dir())


def python(script, *arguments):
    return harness.call(sys.executable, "-c", script, *arguments).stdout


printed = python(
    """if True:
    import pathlib, sys, numpy as np, tokir
    program = tokir.compile(pathlib.Path(sys.argv[1]))
    print(program(np.arange(8, dtype="f4").reshape(4, 2), np.int32([3])))
    print(open("/proc/self/maps").read())""",
    SOURCE_DIR / "examples/c/embed.mlir",
)
assert printed.startswith("[[6. 7.]]") and "LLVM" not in printed
assert f"{package}/lib/libTokirRuntime.so" in printed

# pip writes a script like this one for each command.
project = tomllib.loads((SOURCE_DIR / "pyproject.toml").read_text())["project"]
assert set(project["scripts"]) == {tool.name for tool in (package / "bin").iterdir()}
for name, function in project["scripts"].items():
    module, function = function.split(":")
    usage = python(f"from {module} import {function}; {function}()", "--help")
    assert f"USAGE: {name}" in usage

# The extra tokir[cuda] gives the tools a CUDA root, which a run on the CPU ignores.
(package.parent / "nvidia/cu13/nvvm/libdevice").mkdir(parents=True)
Path("one.mlir").write_text("""func.func @main() -> tensor<f32> {
  %one = arith.constant dense<1.0> : tensor<f32>
  return %one : tensor<f32>
}""")
python("from tokir._tools import *; tokir_run()", "one.mlir", "--output=one.npy")
assert np.load("one.npy") == 1

version = (package / "lib/cmake/Tokir/TokirConfigVersion.cmake").read_text()
assert f'set(PACKAGE_VERSION "{project["version"]}")' in version
assert python("import tokir; print(tokir.__version__, end='')") == project["version"]

cmake_dir = python("import tokir; print(tokir.get_cmake_dir(), end='')")
lookup = build("examples/c", f"-DTokir_DIR={cmake_dir}") / "lookup"
assert harness.call(lookup, 1).stdout == "1 1.5\n"
