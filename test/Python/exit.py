# RUN: %python %s %cc threads
"""The interpreter exits cleanly while a daemon thread is inside a call."""

import sys

import harness
from handmade import build_samples

SCRIPT = """
import sys, threading, time
import numpy as np
import tokir

samples, x = tokir.load(sys.argv[1]), np.ones((2, 3), np.int32)
quadruple, total, accumulate = map(
    samples.__getitem__, ("quadruple", "total", "accumulate")
)

class Slow:
    def __dlpack_device__(self):
        return x.__dlpack_device__()

    def __dlpack__(self):
        time.sleep(0.001)
        return x.__dlpack__()

slow = tokir.Communicator.from_function(
    lambda _: time.sleep(0.001), rank=0, num_ranks=4
)

def repeat(call, has_called):
    while True:
        call()
        has_called.set()

for call in (
    lambda: quadruple(x),
    lambda: total.run_grid(x),
    lambda: accumulate(x.copy(), Slow()),
    lambda: total(x, communicator=slow, global_shapes=[(8, 3)]),
):
    has_called = threading.Event()
    threading.Thread(target=repeat, args=(call, has_called), daemon=True).start()
    assert has_called.wait(60)

class Lingers:
    "Gives the threads time to come back for the GIL while the interpreter exits."

    def __del__(self, sleep=time.sleep):
        sleep(0.1)

sys.lingers = Lingers()
"""

assert harness.call(sys.executable, "-c", SCRIPT, build_samples()).stderr == ""
