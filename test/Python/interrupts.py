# RUN: %python %s %cc threads
"""Ctrl-C stops calls that would otherwise never end."""

import signal

import numpy as np

import tokir
from handmade import Program, Value, build_samples
from runner import raises, run_tests

# A test that runs in the background inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)

PRELUDE = f"""extern int getpid(void), kill(int, int);
    static void ctrlC(void) {{ kill(getpid(), {signal.SIGINT:d}); }}
    static void kernel(int64_t begin, int64_t end, void *closure) {{}}"""
ENDLESS = "for (;;) tokirRtParallelFor(kernel, 0, 1);"


def load(grid, body):
    return tokir.load(Program(grid, [], [], body, prelude=PRELUDE).path)


def test_a_call_stops_at_the_next_kernel():
    with raises(KeyboardInterrupt, ""):
        load([], f"ctrlC(); {ENDLESS}")()


def test_all_threads_of_a_grid_stop():
    # Rank 0, which alone sees the signal, is either busy or waiting.
    for busy in ("1", "tokirRtGetRank() != 0"):
        body = f"if (tokirRtGetRank() == 2) ctrlC(); if ({busy}) {ENDLESS}"
        with raises(KeyboardInterrupt, ""):
            load([3], body).run_grid()


def test_a_compiled_loop():
    program = tokir.compile("""
        func.func @main(%x: tensor<?xf32>, %steps: index) -> tensor<?xf32> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %r = scf.for %i = %c0 to %steps step %c1 iter_args(%y = %x) -> tensor<?xf32> {
            %z = linalg.negf ins(%y : tensor<?xf32>) outs(%y : tensor<?xf32>)
                -> tensor<?xf32>
            scf.yield %z : tensor<?xf32>
          }
          return %r : tensor<?xf32>
        }""")
    x = np.ones(2**20, np.float32)

    def time_out(*_):
        raise TimeoutError("from the handler")

    signal.signal(signal.SIGALRM, time_out)
    with raises(TimeoutError, "from the handler"):
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        program(x, 2**62)
    assert (program(x, 3) == -1).all()


def test_a_handler_that_returns_lets_the_call_go_on():
    body = """ctrlC();
        while (!*(volatile int32_t *)x->data) tokirRtParallelFor(kernel, 0, 1);"""
    path = Program([], [Value(np.int32, [[]])], [], body, prelude=PRELUDE).path
    flag = np.zeros(4, np.int32)
    before = signal.signal(signal.SIGINT, lambda *_: flag.fill(1))
    assert tokir.load(path)(flag) == ()
    signal.signal(signal.SIGINT, before)


def test_inside_a_communicators_function():
    own = tokir.Communicator.from_function(
        lambda _: signal.raise_signal(signal.SIGINT), rank=0, num_ranks=4
    )
    total = tokir.load(build_samples())["total"]
    with raises(KeyboardInterrupt, ""):
        total(np.ones((2, 3), np.int32), communicator=own, global_shapes=[(8, 3)])


run_tests(globals())
