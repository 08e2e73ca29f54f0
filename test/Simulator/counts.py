# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""The counts, worked out from each kernel's text."""

from ctypes import c_int64, c_size_t

import cuda
import numpy as np

# What cuda.kernel adds to a body: four instructions before it, and `ret`.
OVERHEAD = 5


def count(body, declarations="", **shape):
    module = cuda.kernel(body, declarations)
    module.launch("k", np.zeros(4096, np.int32), **shape)
    (counts,) = cuda.take_counts()
    assert counts.name == "k"
    return counts


def traffic(body, declarations="", **shape):
    counts = count(body, declarations, **shape)
    return counts.read, counts.written


def instructions(body):
    return count(body).instructions - OVERHEAD


def strided(step):
    return f"mad.wide.s32 %d0, %t, {step}, %base;"


def test_reads_of_one_allocation():
    read_from = cuda.library.tokirSimGetReadBytes
    read_from.restype = c_int64
    module = cuda.kernel("ld.global.b32 %r0, [%own]; ld.global.b32 %r1, [%base];")
    first, second = (cuda.upload(np.zeros(32, np.int32)) for _ in range(2))
    for address in first, second, first:
        module.launch("k", address)
    assert [counts.read for counts in cuda.take_counts()] == [160] * 3
    assert (read_from(cuda.offset(first, 127)), read_from(second)) == (320, 160)
    assert read_from(cuda.offset(first, 128)) == -1


def test_sectors():
    assert traffic("ld.global.b32 %r0, [%own];") == (128, 0)
    assert traffic("st.b32 [%own+4], 0;") == (0, 160)
    assert traffic("ld.global.b32 %r0, [%base];") == (32, 0)
    assert traffic(f"{strided(64)} ld.global.b8 %r0, [%d0];") == (1024, 0)
    assert traffic(f"{strided(-4)} ld.global.b32 %r0, [%d0+124];") == (128, 0)
    assert traffic(f"{strided(16)} st.global.v2.b64 [%d0], {{0, 0}};") == (0, 512)
    assert traffic("setp.lt.u32 %p0, %t, 9; @%p0 ld.b32 %r0, [%own];") == (64, 0)
    assert traffic("red.global.add.u32 [%base], 1;") == (32, 32)
    # Lanes alternate between two sectors.
    alternate = "and.b32 %t, %t, 1;"
    assert traffic(f"{alternate} {strided(32)} ld.b32 %r0, [%d0];") == (64, 0)


def test_blocks_and_their_longest_warp():
    # Only the second warp of each block runs the two additions.
    body = """bar.sync 0; bar.sync 0; setp.lt.u32 %p0, %t, 32; @%p0 bra done;
        add.u32 %t, %t, 1; add.u32 %t, %t, 1; done:"""
    counts = count(body, grid=(2, 3), block=64)
    assert (counts.blocks, counts.longest_warp) == (6, OVERHEAD + 6)
    assert counts.barriers == 2


def test_distinct_sectors():
    counts = count("ld.global.b32 %r0, [%own]; ld.global.b32 %r0, [%own+16];", grid=3)
    assert (counts.read, counts.distinct_read) == (3 * (128 + 160), 160)


def test_there_is_no_cache():
    twice = "ld.global.nc.b32 %r0, [%base];" * 2
    assert traffic(twice, grid=3, block=33) == (2 * 3 * 2 * 32, 0)


def test_only_global_memory_counts():
    body = """.local .b32 l; .shared .b32 s;
        st.local.b32 [l], 0; st.shared.b32 [s], 0; ld.const.b32 %r0, [c];"""
    assert traffic(body, ".const .b32 c = 1;") == (0, 0)


def test_instructions_are_per_warp():
    assert count("", grid=(2, 3), block=65).instructions == OVERHEAD * 6 * 3
    assert count("bar.sync 0;", block=64).instructions == (OVERHEAD + 1) * 2
    assert instructions("setp.eq.u32 %p0, %t, 99; @%p0 trap;") == 2


WORK = "add.u32 %r1, %t, 1;"


def test_branches_reconverge_in_any_layout():
    head = "setp.lt.u32 %p0, %t, {}; @%p0 bra left; bra right;"
    blocks = {
        "left": f"left: {WORK * 10} bra join;",
        "right": f"right: {WORK * 100} bra join;",
        "join": f"join: {WORK * 1000} bra done;",
    }
    for order in "left right join", "join right left", "right join left":
        body = head + "".join(blocks[name] for name in order.split()) + "done:"
        assert instructions(body.format(32)) == 2 + 11 + 1001
        assert instructions(body.format(5)) == 3 + 11 + 101 + 1001


def test_lanes_wait_at_the_exit_of_a_loop():
    # Lane t goes round t + 1 times.
    body = f"""mov.u32 %r0, 0; bra loop;
        after: {WORK * 1000} bra done;
        loop: add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, %t; @%p0 bra after; bra loop;
        done:"""
    assert instructions(body) == 2 + 32 * 3 + 31 + 1001


def test_lanes_that_continue_wait_for_the_iteration():
    body = f"""mov.u32 %r0, 0; setp.lt.u32 %p1, %t, 7;
        loop: add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, 10; @%p0 bra done;
        @%p1 bra loop; {WORK * 100} bra loop;
        done:"""
    assert instructions(body) == 2 + 11 * 3 + 10 * 102


def test_an_early_exit_does_not_delay_convergence():
    body = f"""setp.lt.u32 %p0, %t, 16; @%p0 bra join;
        setp.eq.u32 %p0, %t, 31; @%p0 exit;
        join: {WORK * 100}"""
    assert instructions(body) == 4 + 100


def test_fills_and_copies():
    cuda.take_counts()
    a, b = cuda.upload(np.zeros(256, np.int8)), cuda.allocate(256)
    cuda.call("cuMemsetD32_v2", a, 1, c_size_t(9))
    cuda.call("cuMemcpyDtoD_v2", b, cuda.offset(a, 16), c_size_t(96))
    cuda.download(b, 96, np.int8)
    counts = [each[:4] for each in cuda.take_counts()]
    assert counts == [("memset", 0, 64, 0), ("memcpy", 128, 96, 0)]
    assert cuda.take_counts() == []


cuda.run_tests(globals())
