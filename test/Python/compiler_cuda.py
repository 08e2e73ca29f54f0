# REQUIRES: cuda
# RUN: %python %s %cuda_root
"""tokir.compile for a GPU, and where it takes CUDA from."""

import re
import sys
from pathlib import Path

import numpy as np

import harness
import tokir
from runner import raises

# Only libdevice has this function.
SOURCE = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = math.atan %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}"""
x = np.float32([0, 1, -2, 3])


def check(**options):
    program = tokir.compile(SOURCE, "cuda", device="sim", chip="sm_90", **options)
    assert (program.target, program.chip) == ("cuda", "sm_90")
    harness.assert_equal(program.run_grid(x), np.arctan(x), 1e-6)


check()

# NVIDIA's wheels come before the build's toolkit, and the caller's root before both.
wheels = harness.scratch_dir()
(wheels / "nvidia/cu13/nvvm/libdevice").mkdir(parents=True)
sys.path.insert(0, str(wheels))
check(cuda_root=Path(sys.argv[1]))
with raises(tokir.CompileError, re.escape(f"{wheels}/nvidia/cu13")):
    check()
