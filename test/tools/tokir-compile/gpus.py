# REQUIRES: cuda
# RUN: %python %s
"""What is emitted for each chip, and what is said where CUDA's parts are missing."""

import harness
from lookup import SOURCE

for chip in "sm_80", "sm_90", "sm_100":
    ptx, cubin, library = (
        harness.build(SOURCE, f"--chip={chip}", target="cuda", emit=emit).read_bytes()
        for emit in ("ptx", "cubin", "shared")
    )
    assert f"\n.target {chip}\n".encode() in ptx
    assert cubin.startswith(b"\x7fELF") and f"-arch {chip} ".encode() in cubin
    assert ptx in library and cubin in library

# Names from the source do not reach ptxas.
NAMED = r"""func.func @"f() {\0A.file"(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = math.tanh %x : tensor<4xf32> loc("tok.g() {\0A.file")
  return %y : tensor<4xf32>
}"""
assert ".file" not in harness.build(NAMED, target="cuda", emit="ptx").read_text()
harness.build(NAMED, target="cuda", emit="cubin")

no_cuda = f"--cuda-root={harness.scratch_dir()}"
for source, emit, pattern in [
    (NAMED, "ptx", "libdevice"),
    (SOURCE, "cubin", "cannot find the program '.*/bin/ptxas'"),
]:
    message = harness.error_of(harness.build, source, no_cuda, target="cuda", emit=emit)
    harness.assert_matches(message, pattern)

missing = "--cuda-root=/no/such/folder"
message = harness.error_of(harness.build, SOURCE, missing, target="cuda")
harness.assert_matches(message, "the CUDA root '/no/such/folder' is not a folder")
