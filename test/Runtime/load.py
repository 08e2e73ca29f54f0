# RUN: %python %s %cc threads
"""Shared objects that are not programs of this version are refused."""

import contextlib

import harness
from handmade import Program, compile_c


def expect(path, pattern):
    harness.assert_matches(harness.error_of(harness.run, path, [], results=0), pattern)


expect(compile_c("int other;"), "is not a tokir program: it does not export")

# The version counts, even where the program needs functions that are missing.
for code in ("", "void tokirRtNew(void); void f(void) { tokirRtNew(); }"):
    newer = compile_c(f"{code} const int64_t tokirProgramInfo = 999;")
    expect(newer, "has interface version 999, but .*: recompile it")

good = Program([], [], [], "").path
contents = good.read_bytes()
for size in (10, 100, 5000):
    cut = good.with_name("cut.so")
    cut.write_bytes(contents[:size])
    expect(cut, "is truncated|is not a shared object")

# A bare name means the current folder, not the system's libraries.
with contextlib.chdir(good.parent):
    harness.call("tokir-run", good.name)
