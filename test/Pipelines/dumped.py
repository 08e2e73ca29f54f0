# RUN: %python %s %tokir_source_dir/examples/decode_step.mlir
"""A dumped pipeline parses again, and does the same."""

import sys
from pathlib import Path

import harness

source, stages = Path(sys.argv[1]), harness.scratch_dir() / "my stages"
for flag in (
    "--tok-shard",
    "--tok-lower-to-cpu",
    "--tok-lower-to-gpu=checks=false whole-module",
    f"--tok-lower-to-nvvm=chip=sm_90 stage-dir={{{stages}}}",
):
    first = harness.call("tokir-opt", source, flag, "--dump-pass-pipeline")
    pipeline = first.stderr.partition("passes:")[2].strip()
    saved = sorted(stages.glob("*"))
    for path in saved:
        path.unlink()
    assert harness.opt(source, f"--pass-pipeline={pipeline}") == first.stdout, flag
    assert sorted(stages.glob("*")) == saved
assert stages / "1-simplified.mlir" in saved, saved
