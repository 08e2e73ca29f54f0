# REQUIRES: python-package
# RUN: %python %s %cc threads
"""Which threads run a CPU kernel, and when."""

import ctypes
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import tokir
from handmade import Program, Value, compile_c, raises, run_tests

# Each unit adds its thread's id to a zero, once `wanted` ranges have begun.
LOOP = Program(
    [],
    [Value(np.int64, [], "TokirValueScalar")] * 2,
    [Value(np.int64, [[]])],
    """int64_t *count = x[0].data;
    struct Shared shared = {tokirRtAllocate(count, 1, 8, 0), *(int64_t *)x[1].data, 0};
    memset(shared.ids, 0, 8 * *count);
    tokirRtParallelFor(task, &shared, *count);
    tokirRtSetResult(0, shared.ids, count, count);""",
    prelude="""
    #include <string.h>
    int gettid(void), usleep(unsigned);
    struct Shared { int64_t *ids, wanted; _Atomic int64_t begun; };
    static void task(int64_t begin, int64_t end, void *closure) {
      struct Shared *shared = closure;
      ++shared->begun;
      for (int tries = 0; shared->begun < shared->wanted && tries < 60000; ++tries)
        usleep(1000);
      for (; begin < end; ++begin) shared->ids[begin] += gettid();
    }""",
).path


def list_threads():
    return {int(task.name) for task in Path("/proc/self/task").iterdir()}


def load(**options):
    return tokir.load(LOOP, tokir.Device("cpu", **options))


def test_one_unit_starts_no_thread():
    before, loop = list_threads(), load(num_threads=4)
    assert loop(1, 1).tolist() == [os.getpid()]
    assert list_threads() <= before
    loop(2, 2)
    assert len(list_threads() - before) == 1


def test_the_count_can_change():
    loop = load(num_threads=5)
    assert len(set(loop(100, 5))) == 5
    for count in (2, 1, 7):
        loop.device.set_num_threads(count)
        assert len(set(loop(100, count))) == count
    for count in (0, -1, 5000, 2**64):
        with raises(ValueError, "thread"):
            loop.device.set_num_threads(count)


def test_idle_workers_sleep_and_wake():
    loop = load(num_threads=3)
    workers = set(loop(3, 3).tolist()) - {os.getpid()}

    def is_asleep(worker):
        return Path(f"/proc/self/task/{worker}/stat").read_text().split()[2] == "S"

    deadline = time.monotonic() + 60
    while not all(map(is_asleep, workers)):
        assert time.monotonic() < deadline
    assert set(loop(3, 3).tolist()) == {*workers, os.getpid()}


def test_many_callers_share_the_pool():
    loop = load(num_threads=3)

    def work(count):
        return {id for _ in range(300) for id in loop(count, 1).tolist()}

    with ThreadPoolExecutor(20) as pool:
        seen = set().union(*pool.map(work, range(2, 22)))
        # A unit that ran twice, or never, would hold no thread's id.
        assert seen <= list_threads()


def assert_a_child_has_threads(loop):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        is_right = len(set(loop(10, 3))) == 3
        os._exit(0 if is_right else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_fork():
    loop = load(num_threads=3)
    loop(10, 3)
    assert_a_child_has_threads(loop)


def test_openmp_is_used_once_it_is_there():
    """This comes last, because the library stays."""
    default, fixed, own = (
        load(),
        load(num_threads=3),
        load(num_threads=3, own_threads=True),
    )
    workers = set(fixed(10, 3).tolist()) - {os.getpid()}
    openmp = ctypes.CDLL("libgomp.so.1", ctypes.RTLD_GLOBAL)
    note = compile_c(
        "int gettid(void); void note(_Atomic int *a) { a[++*a] = gettid(); }"
    )
    ids = (ctypes.c_int * 5)()
    openmp.omp_set_num_threads(4)
    openmp.GOMP_parallel(ctypes.CDLL(note).note, ids, 0, 0)
    team = set(ids[1:])

    assert set(default(10, 4).tolist()) == team and len(team) == 4
    assert set(fixed(10, 3).tolist()) < team and not workers & team
    assert set(own(10, 3).tolist()) & team == {os.getpid()}
    openmp.omp_set_num_threads(1)
    assert set(default(10, 1).tolist()) == {os.getpid()}
    assert_a_child_has_threads(fixed)


run_tests(globals())
