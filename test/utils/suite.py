"""Collects the executed tests of a file, and runs them on one target.

    python FILE TARGET [NAME...]

`@case` builds a small program. Many share a function, because compiling is what
takes the time. `@test` is given the target, and does as it likes.
"""

import math
import os
import re
import sys
import traceback

import numpy as np

import harness
from program import Program, function_of
from targets import TARGETS

_CASES_PER_FUNCTION = 32

_cases, _tests = [], []


def _spell(parameter):
    return np.dtype(parameter).name if isinstance(parameter, type) else str(parameter)


def case(*rows):
    """Registers `build(program, *row)` for each row of parameters."""

    def register(build):
        for row in rows or [()]:
            row = row if isinstance(row, tuple) else (row,)
            name = f"{build.__name__}({', '.join(map(_spell, row))})"
            _cases.append((name, build, row))
        return build

    return register


def test(function):
    _tests.append(function)
    return function


def annotate(target, source):
    """Turns each `{split: batch vocab}` in a signature into the target's sharding."""

    def attribute(match):
        return f"{{{target.sharding(match[1].split()) or ''}}}"

    text, count = re.subn(r"\{split: ([^}]*)\}", attribute, source)
    if count and target.grid:
        return f"{text}\nshard.grid @grid(shape = {target.grid})\n"
    return text


def prepare(target, source, *flags, ahead_of_time=True):
    """Returns a function that runs `source` on inputs. `flags` are the compiler's."""
    program = annotate(target, source)
    options = {"device": "sim" if target.chip else "cpu"}
    if target.chip:
        flags = (*flags, f"--chip={target.chip}")
    if target.mpi:
        grid = re.search(r"shard\.grid @\w+\(shape = (\w+)\)", program)[1]
        options["mpi_ranks"] = math.prod(map(int, grid.split("x")))
    if target.plain_linalg:
        program = harness.opt(program, "--tok-to-linalg")
        assert not re.search(r'= "?tok\.', program), f"a tok op is left in\n{program}"
        flags = (*flags, "--no-raise")
    # Each process of an MPI run would compile the source again.
    if ahead_of_time or target.mpi:
        kind = "cuda" if target.chip else "cpu"
        program, flags = harness.build(program, *flags, target=kind), ()
    return lambda inputs, *more_flags, results=1: harness.run(
        program, inputs, *flags, *more_flags, results=results, **options
    )


def _run_once(target, source, inputs, results):
    return prepare(target, source, ahead_of_time=False)(inputs, results=results)


def assert_answers(result, answers, tolerance=0.0):
    for index, pair in enumerate(zip(result.outputs, answers, strict=True)):
        harness.assert_equal(*pair, tolerance, f"result {index}")


def assert_reports(message, source, op, value):
    """The message names the line of the first `op` in `source`, and the bad value."""
    line = source[: source.index(f"tok.{op} ")].count("\n") + 1
    harness.assert_matches(message, rf"program\.mlir:{line}:\d+: .* {value}\b")


def check(target, source, inputs, answers, tolerance=0.0):
    """Runs `source`, compares its results with `answers`, and returns the Result."""
    result = _run_once(target, source, inputs, len(answers))
    assert_answers(result, answers, tolerance)
    return result


def check_programs(*programs):
    """Runs the programs as one function, checks them, and returns the Result."""
    target, source = programs[0].target, function_of(programs)
    inputs = [array for program in programs for array in program.inputs]
    results = [(p, value) for p in programs for value in p.results]
    result = _run_once(target, source, inputs, len(results))
    for output, (program, value) in zip(result.outputs, results, strict=True):
        name = f"{value.name} of {program.name}"
        harness.assert_equal(output, value.array, value.tolerance, name)
    return result


def _failures(programs):
    """Runs the programs, and narrows each failure to as few of them as show it."""
    try:
        check_programs(*programs)
        return []
    except (AssertionError, harness.ToolError) as error:
        half = len(programs) // 2
        parts = [programs[:half], programs[half:]] if half else []
        narrowed = [failure for part in parts for failure in _failures(part)]
        return narrowed or [f"{function_of(programs)}{str(error)[:2000]}"]


def main():
    target, wanted = TARGETS[sys.argv[1]], tuple(sys.argv[2:]) or ""
    os.environ.setdefault("TOKIR_SIM_ORDER", target.order)
    programs = []
    for index, (name, build, row) in enumerate(_cases):
        if name.startswith(wanted):
            program = Program(target, name, f"case{index}_")
            build(program, *row)
            assert program.results, f"{name} checks nothing"
            # A case that a grid leaves whole would repeat another target's.
            if program.is_split or not target.grid:
                programs.append(program)
    tests = [function for function in _tests if function.__name__.startswith(wanted)]
    assert programs or tests, "nothing to run"

    failures = []
    for start in range(0, len(programs), _CASES_PER_FUNCTION):
        failures += _failures(programs[start : start + _CASES_PER_FUNCTION])
    for function in tests:
        try:
            function(target)
        except (AssertionError, harness.ToolError):
            failures.append(traceback.format_exc())
    for failure in failures:
        print(f"FAILED:\n{failure}\n")
    print(f"{len(programs) + len(tests)} checks, {len(failures)} failures")
    sys.exit(bool(failures))
