# REQUIRES: x86_64
# RUN: %python %s
"""--cpu decides the vector width, and which machines may load the program."""

import re
from pathlib import Path

import harness
from lookup import INPUTS, SOURCE, refuses, run

ROUTER = """
func.func @main(%x: tensor<?x256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>) {
  %r:2 = tok.grouped_topk %x {top_k = 8}
      : (tensor<?x256xf32>) -> (tensor<?x8xf32>, tensor<?x8xi32>)
  return %r#0, %r#1 : tensor<?x8xf32>, tensor<?x8xi32>
}"""

for cpu, lanes, instruction in [
    ("x86-64-v2", 4, r"pmaxsd\s.*%xmm"),
    ("x86-64-v3", 8, r"vpmaxsd\s.*%ymm"),
    ("znver4", 16, r"vpmaxsd\s.*%zmm"),
    ("neoverse-n1", 4, r"smax\s+v\d+\.4s"),
]:
    code = harness.build(ROUTER, f"--cpu={cpu}", emit="llvm")
    widths = re.findall(r"llvm\.smax\.v(\d+)i32", code.read_text())
    assert max(map(int, widths)) == lanes, (cpu, widths)
    harness.assert_matches(harness.call("llc", code, "-o", "-").stdout, instruction)

message = harness.error_of(harness.build, SOURCE, "--cpu=neoverse-n1")
harness.assert_matches(message, "is an aarch64 processor, .* can emit only LLVM IR")

portable = harness.build(SOURCE, "--cpu=generic")
assert run(portable, *INPUTS).stdout == run(SOURCE, *INPUTS).stdout
# No processor has both AMD's XOP and Intel's AVX-512.
has_xop = " xop " in Path("/proc/cpuinfo").read_text()
foreign = harness.build(SOURCE, f"--cpu={'icelake-server' if has_xop else 'bdver2'}")
refuses("was compiled for .*, but this CPU lacks .*: recompile it", foreign, *INPUTS)
