# RUN: %python %s
"""The IR of every release still reads, as text and bytecode, and means the same."""

from samples import RELEASES, STAGES, check_answers

import harness

for release in RELEASES:
    for stage in STAGES:
        text, bytecode = release / f"{stage}.mlir", release / f"{stage}.mlirbc"
        assert harness.opt(text) == harness.opt(bytecode), f"{bytecode} has changed"
        check_answers(release, harness.build(bytecode))

# The dialect's version is a section of kind 7 that holds one varint.
FIRST, LATER = (bytes([7, 3, 2 * version + 1]) for version in (1, 100))
contents = (RELEASES[0] / "source.mlirbc").read_bytes()
assert FIRST in contents
later = harness.scratch_dir() / "later.mlirbc"
later.write_bytes(contents.replace(FIRST, LATER, 1))
message = harness.error_of(harness.opt, later)
harness.assert_matches(message, "version 100 of the tok dialect, but .* up to")
