# REQUIRES: python-package
# RUN: %python %s
"""The hardware check's rows: what survives a failure, and how a goal is judged."""

import functools
import os
import signal
import time

import harness
from hardware_cases import Goal
from hardware_check import compare
from hardware_workers import Row, Task, Workers
from runner import run_tests


def note_process(link):
    with link.turn():
        link.row.notes.append(os.getpid())


def fail_in_turn(how, link):
    note_process(link)
    link.report()
    with link.turn():
        if how == "raises":
            raise ValueError("bad\nand more")
        os.kill(os.getpid(), signal.SIGKILL if how == "dies" else signal.SIGSTOP)


def hold_folder(folder, link):
    for _ in range(10):
        with link.turn():
            # This raises if another worker has its turn too.
            folder.mkdir()
            time.sleep(0.02)
            folder.rmdir()


def run(workers, *functions, patience=300):
    rows = dict(workers.run([Task("", f) for f in functions], patience))
    return [rows[position] for position in range(len(functions))]


def test_a_failure_costs_only_the_rest_of_its_row():
    workers = Workers(1)
    for how, patience, failure in [
        ("raises", 300, "ValueError: bad"),
        ("dies", 300, "crashed with status -9"),
        ("hangs", 3, "no progress in 3 seconds"),
    ]:
        (before,) = run(workers, note_process)
        (row,) = run(workers, functools.partial(fail_in_turn, how), patience=patience)
        (after,) = run(workers, note_process)
        assert row.failures == [failure] and not after.failures
        # A worker is kept until it fails.
        assert before.notes == row.notes != after.notes
    workers.close()


def test_workers_take_turns():
    workers = Workers(2)
    run(workers, note_process, note_process)
    task = functools.partial(hold_folder, harness.scratch_dir() / "gpu")
    assert [row.failures for row in run(workers, task, task)] == [[], []]
    workers.close()


def test_goals():
    times = {"tokir": 10, "copy": 8.7, "eager": 60, "Triton": 15}
    row = Row("", times)
    assert compare(row, Goal()) == ["1.50x", "87%", ""]
    for goal, verdict in [
        (Goal(bandwidth=0.85), "85%: met"),
        (Goal(bandwidth=0.9), "90%: MISSED"),
        (Goal(speedup=2), "2x: MISSED"),
        (Goal(speedup=5, peers=("eager",)), "5x eager: met"),
    ]:
        assert compare(row, goal)[-1] == verdict
    for partial in [
        Row("", times, failures=["tokir: WRONG"]),
        Row("", times, notes=["skipped Triton"]),
        Row("", {"tokir": 10}),
    ]:
        assert compare(partial, Goal(speedup=1))[-1] == "1x: unknown"


# The workers import this file.
if __name__ == "__main__":
    run_tests(globals())
