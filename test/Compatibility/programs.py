# REQUIRES: x86_64
# TARGETS: cpu sm_80
# RUN: %python %s %target
"""A program that a release compiled gives its answers."""

import sys

from samples import RELEASES, check_answers

name, device = ("cpu.so", "cpu") if sys.argv[1] == "cpu" else ("cuda.so", "sim")
for release in RELEASES:
    check_answers(release, release / name, device)
