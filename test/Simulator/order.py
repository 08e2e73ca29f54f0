# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""The orders of blocks and warps, and reads that depend on an order."""

import os

import cuda
import numpy as np
from cuda import fails


def find_turns(order):
    """For each of 5 blocks and their 6 warps, how many warps ran before it."""
    os.environ["TOKIR_SIM_ORDER"] = order
    turns = np.zeros(31, np.int32)
    body = """and.b32 %r0, %t, 31; setp.ne.u32 %p0, %r0, 0; @%p0 ret;
        atom.global.add.u32 %r1, [%base+120], 1;
        shr.u32 %r2, %t, 5; mov.u32 %r3, %ctaid.x; mad.lo.u32 %r2, %r3, 6, %r2;
        mad.wide.u32 %d0, %r2, 4, %base; st.global.b32 [%d0], %r1;"""
    try:
        cuda.kernel(body).launch("k", turns, grid=5, block=6 * 32)
    finally:
        del os.environ["TOKIR_SIM_ORDER"]
    return turns[:30].reshape(5, 6)


def test_orders():
    forward = np.arange(30).reshape(5, 6)
    assert (find_turns("forward") == forward).all()
    assert (find_turns("reversed") == 29 - forward).all()
    shuffled = find_turns("shuffled")
    assert sorted(shuffled.flat) == list(range(30))
    for turns in shuffled[:, 0] // 6, shuffled % 6:
        steps = np.diff(turns)
        assert (steps > 0).any() and (steps < 0).any(), shuffled
    with fails("TOKIR_SIM_ORDER is 'sideways': expected forward, reversed or shuffled"):
        find_turns("sideways")


def test_the_previous_kernel_must_be_waited_for():
    written, other = (cuda.upload(np.zeros(32, np.int32)) for _ in range(2))
    load, wait = "ld.global.b32 %r0, [%own];", "griddepcontrol.wait;"

    def run_after_a_store(body, data):
        store = "griddepcontrol.launch_dependents; st.global.b32 [%own], 1;"
        cuda.kernel(store).launch("k", written)
        cuda.kernel(body).launch("k", data)

    run_after_a_store(wait + load, written)
    run_after_a_store(load + wait, other)
    with fails("read of the previous kernel's output, .* before griddepcontrol.wait"):
        run_after_a_store(load + wait, written)


def test_a_read_only_load_must_not_meet_a_store():
    def run(body):
        cuda.kernel(body).launch("k", np.zeros(64, np.int32))

    load = "ld.global.nc.b32 %r0, [%own];"
    run(load + "st.global.b32 [%own+128], 1;")
    with fails("write to address .*, which ld.global.nc has read"):
        run(load + "st.global.b32 [%own], 1;")
    with fails("ld.global.nc of address .*, which this kernel has written"):
        run("st.global.b32 [%own], 1;" + load)


cuda.run_tests(globals())
