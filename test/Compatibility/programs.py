# REQUIRES: x86_64
# TARGETS: cpu sm_80
# RUN: %python %s %target
"""A program that a release compiled gives its answers, or says to recompile it."""

import re
import sys
from pathlib import Path

from samples import RELEASES, check_answers

import harness

name, device = ("cpu.so", "cpu") if sys.argv[1] == "cpu" else ("cuda.so", "sim")
# The interface version that each release gave its programs.
VERSIONS = {"0.1": 1}
header = Path(__file__).parents[2] / "include" / "tokir-c" / "ProgramABI.h"
current = int(re.search(r"#define TOKIR_ABI_VERSION (\d+)", header.read_text())[1])

for release in RELEASES:
    if VERSIONS[release.name] == current:
        check_answers(release, release / name, device)
    else:
        message = harness.error_of(check_answers, release, release / name, device)
        harness.assert_matches(message, "has interface version .*: recompile it")
