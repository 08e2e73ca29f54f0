# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""Each kind of fault is reported, and its nearest correct neighbour is not."""

import os
import signal
import subprocess
import sys
from ctypes import c_size_t

import cuda
import numpy as np
from cuda import fails

SHARED = ".shared .align 4 .b32 tile[64]; .shared .align 4 .b32 next[64];"
# Points %r0 at the thread's element of `tile`.
OWN_SHARED = "mov.u32 %r0, tile; mad.lo.u32 %r0, %t, 4, %r0;"


def run(body, data=None, **shape):
    data = np.zeros(64, np.int32) if data is None else data
    cuda.kernel(body, SHARED).launch("k", data, **shape)


def test_location():
    where = r"kernel 'k', PTX line 11, block \(0, 2, 0\), thread \(37, 0, 0\)"
    with fails(f"^CUDA_ERROR_LAUNCH_FAILED: {where}: trap$"):
        run(
            """mov.u32 %r0, %ctaid.y; mad.lo.u32 %r0, %r0, 64, %t;
            setp.eq.u32 %p0, %r0, 165; @%p0 trap;""",
            grid=(1, 3),
            block=64,
        )


def test_unknown_instruction():
    with fails("INVALID_PTX: kernel 'k', PTX line 10: unknown instruction in 'tex.1d'"):
        run("tex.1d %r0, %r1;")
    with fails(r"line 10: unknown modifier \.fast in 'add.fast.s32'"):
        run("add.fast.s32 %r0, %r1, %r2;")
    with fails("too many operands"):
        run("add.s32 %r0, %r1, %r2, %r3;")
    with fails("unknown name '%r16'"):
        run("mov.u32 %r16, 0;")
    with fails("part of a block is not simulated"):
        run("bar.sync 1, 32;")
    with fails("'k' calls '__nv_expf', which the module does not define"):
        cuda.kernel("call __nv_expf;", ".extern .func __nv_expf();")


def test_out_of_bounds():
    run("ld.global.b32 %r0, [%own];", block=64)
    with fails(r"\(64, 0, 0\): out-of-bounds read of 4 bytes at offset 256 of .* 256"):
        run("ld.global.b32 %r0, [%own];", block=65)
    with fails("ILLEGAL_ADDRESS.*out-of-bounds write of 4 bytes at offset -4 "):
        run("st.b32 [%own+-4], %t;")
    with fails("out-of-bounds read of 8 bytes at offset 0 of an allocation of 4"):
        run("ld.global.v2.b32 {%r0, %r1}, [%base];", np.zeros(1, np.int32))
    with fails(r"out-of-bounds write .* at offset 256 of tile \(256 bytes\)"):
        run("st.shared.b32 [tile+256], %t;")
    with fails("out-of-bounds write of 4 bytes at offset 8 of local memory"):
        run(".local .b32 stack[2]; st.local.b32 [stack+8], %t;")
    with fails("out-of-bounds read of 4 bytes at offset 8 of the parameters"):
        run("ld.param.b32 %r0, [data+8];")

    dynamic = cuda.kernel("st.shared.b32 [more+16], 0;", ".extern .shared .b8 more[];")
    dynamic.launch("k", cuda.allocate(4), shared=20)
    with fails(r"offset 16 of dynamic shared memory \(16 bytes\)"):
        dynamic.launch("k", cuda.allocate(4), shared=16)


def test_widened_load():
    load, six = "ld.global.v2.b32 {%r0, %r1}, [%base];", np.zeros(6, np.int8)
    widened = f'.pragma "used_bytes_mask 0x3f"; {load}'
    run(widened, six)
    with fails("out-of-bounds read of 1 bytes at offset 5"):
        run(widened, six[:5])
    # The pragma speaks of one load.
    with fails("out-of-bounds read of 8 bytes"):
        run(f"{widened} {load}", six)


def test_use_after_free():
    address = cuda.allocate(256)
    cuda.call("cuMemFree_v2", address)
    cuda.allocate(256)
    with fails("freed or never allocated"):
        run("st.global.b32 [%own], %t;", address)


def test_misaligned():
    with fails(r"MISALIGNED_ADDRESS.*thread \(1, 0, 0\): misaligned read of 16 bytes"):
        run("ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%own];")
    # The variable asks for no more than four.
    with fails("misaligned write of 8 bytes"):
        run("st.shared.b64 [tile], 0;")


def test_never_written():
    fresh = cuda.allocate(256)
    run("st.global.b16 [%own], 1; ld.global.b16 %h0, [%own];", fresh)
    with fails("global memory that was never written, at offset 2 "):
        run("ld.global.b32 %r0, [%own];", fresh)
    with fails("global memory that was never written"):
        run("red.global.add.u32 [%base+200], 1;", fresh)
    with fails("local memory that was never written"):
        run(".local .b32 stack[2]; st.local.b32 [stack], 0; ld.b32 %r0, [stack+4];")
    # One block's shared memory is gone when the next begins.
    with fails(r"block \(1, 0, 0\).*shared memory that was never written"):
        run(
            """mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0;
            @%p0 st.shared.b32 [tile], 1; ld.shared.b32 %r0, [tile];""",
            grid=2,
            block=1,
        )


def test_copies_carry_never_written_bytes():
    source, target = cuda.allocate(16), cuda.upload(np.zeros(6, np.int32))
    for at in 0, 8:
        cuda.call("cuMemsetD32_v2", cuda.offset(source, at), 7, c_size_t(1))
    cuda.call("cuMemcpyDtoD_v2", cuda.offset(target, 4), source, c_size_t(16))
    unwritten = 0xCDCDCDCD
    copied = cuda.download(target, 6, np.uint32)
    assert copied.tolist() == [0, 7, unwritten, 7, unwritten, 0]
    run("ld.b32 %r0, [%base+12]; ld.b32 %r0, [%base+20];", target)
    with fails("never written, at offset 8 "):
        run("ld.b32 %r0, [%base+8];", target)


def test_race_between_warps():
    write = f"{OWN_SHARED} st.shared.b32 [%r0], %t;"
    read = "ld.shared.b32 %r1, [tile];"
    overwrite = "st.shared.b32 [%r0], -1;"
    run(f"{write} bar.sync 0; {read} bar.sync 0; {overwrite}", block=64)
    with fails(r"\(32, 0, 0\): shared-memory race .* read from the write by thread 0 "):
        run(f"{write} bar.warp.sync -1; {read}", block=64)

    # The first warp reads what the second, which runs later, overwrites.
    read = "ld.shared.b32 %r1, [tile+160]; bar.warp.sync -1;"
    with fails(r"\(40, 0, 0\).* offset 160 of tile.* write from the read by thread 31"):
        run(f"{write} bar.sync 0; {read} {overwrite}", block=64)


def test_race_within_a_warp():
    write = f"{OWN_SHARED} st.shared.b32 [%r0], %t;"
    read = "ld.shared.b32 %r1, [tile];"
    run(f"{write} bar.warp.sync -1; {read}")
    with fails(r"\(1, 0, 0\): shared-memory race"):
        run(f"{write} {read}")
    halves = "setp.lt.u32 %p0, %t, 16; selp.b32 %r2, 0xffff, 0xffff0000, %p0;"
    with fails(r"\(16, 0, 0\): shared-memory race"):
        run(f"{write} {halves} bar.warp.sync %r2; {read}")


def test_race_between_writes():
    run("st.shared.b32 [tile], 5;", block=64)
    with fails("this write from the write by thread 0 at line 10"):
        run("st.shared.b32 [tile], %t;")
    add = "st.shared.b32 [tile], 0; bar.sync 0; red.shared.add.u32 [tile], 1;"
    run(add, block=64)
    with fails("shared-memory race"):
        run(f"{add} ld.shared.b32 %r0, [tile];")
    # A thread's volatile store does not hide its plain one.
    volatile = "st.volatile.shared.b32 [tile], %t;"
    run(volatile)
    with fails("this write from the write by thread 0"):
        run(f"setp.eq.u32 %p0, %t, 0; @%p0 st.shared.b32 [tile], 9; {volatile}")


def test_divergent_barrier():
    with fails("divergent barrier: it waits for lanes 0xffff0000 .* have exited"):
        run("setp.ge.u32 %p0, %t, 16; @%p0 bra done; bar.sync 0; done:")
    with fails("divergent barrier: thread 32 exited without reaching it"):
        run("setp.ge.u32 %p0, %t, 32; @%p0 ret; bar.sync 0;", block=64)
    two = """setp.ge.u32 %p0, %t, {}; @%p0 bra other; bar.sync 0; ret;
        other: bar.sync 0;"""
    with fails("divergent barrier: thread 32 waits at another, at line 11"):
        run(two.format(32), block=64)
    with fails("divergent barrier: .* never reach it"):
        run(two.format(16))


def test_divergent_shuffle():
    half = "setp.lt.u32 %p0, %t, 16; @%p0 shfl.sync.idx.b32 %r0, %t, {}, 31, {};"
    run(half.format(15, "0xffff"))
    with fails("divergent shuffle: it waits for lanes 0xffff0000"):
        run(half.format(15, "-1"))
    with fails("divergent shuffle: it reads lane 16, which does not take part"):
        run(half.format(16, "0xffff"))
    with fails(r"\(8, 0, 0\): divergent shuffle: the mask 0x000000ff leaves out"):
        run(half.format(0, "0xff"))
    with fails("divergent vote: the mask is 0xffffffff, but lane 16 gives 0xffff0000"):
        run("""setp.lt.u32 %p0, %t, 16; selp.b32 %r0, -1, 0xffff0000, %p0;
            vote.sync.any.pred %p1, %p0, %r0;""")


def test_matrix_product():
    form, sums = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", "{%r0,%r1,%r2,%r3}"
    product = f"{form} {sums}, {{%r4, %r5}}, {{%r6}}, {sums};"
    below = "setp.lt.u32 %p0, %t, {}; @%p0 "
    run(below.format(32) + product, block=64)
    with fails("divergent matrix product: it waits for lanes 0xffff0000"):
        run(below.format(16) + product)
    with fails("divergent matrix product: the warp has only 8 threads"):
        run(product, block=40)
    for old, new, message in (
        ("k8", "k16", "operand 2 has 2 registers, but needs 4"),
        ("row.col", "col.row", "the layouts must be .row.col"),
        ("f16.f16", "f16.bf16", "expected one of the types 'f16'"),
        ("f16.f16", "tf32.tf32", "expected one of the modifiers 'f16 bf16'"),
        ("col.f32", "col.f16", "expected one of the types 'f32'"),
    ):
        with fails(message):
            run(product.replace(old, new))


def test_launch_limits():
    run("", block=(16, 1, 64))
    for shape in (
        {"block": 1025},
        {"block": (32, 33)},
        {"block": (1, 1, 65)},
        {"grid": (1, 65536)},
        {"grid": 0},
        {"shared": 49153},
    ):
        with fails("INVALID_VALUE: kernel 'k'.* launch past the device's limits"):
            run("", **shape)

    data = cuda.allocate(4)
    with fails("a block may have 64 threads"):
        cuda.kernel("", attributes=".maxntid 32, 2").launch("k", data, block=65)
    with fails(r"requires a block of \(64, 1, 1\)"):
        cuda.kernel("", attributes=".reqntid 64").launch("k", data, block=32)
    with fails("60000 bytes of static shared memory"):
        cuda.kernel(""".shared .b8 a[30000]; .shared .b8 b[30000];
            mov.u32 %r0, a; mov.u32 %r0, b;""")

    module, max_dynamic_shared_bytes = cuda.kernel(""), 8
    cuda.call("cuFuncSetAttribute", module.get("k"), max_dynamic_shared_bytes, 99999)
    module.launch("k", data, shared=99999)


def test_host_pointer_on_the_device():
    host = np.zeros(64, np.int32)
    with fails("which is not a device address"):
        run("st.b32 [%own], 0;", cuda.pointer(host))
    with fails("which is not a device address"):
        cuda.download(cuda.pointer(host), 1, np.int32)


def test_device_pointer_on_the_host():
    device = cuda.allocate(4)
    with fails("host access to device memory"):
        cuda.call("cuMemcpyHtoD_v2", device, device, c_size_t(4))

    script = """import ctypes, cuda, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
cuda.enter_context()
ctypes.string_at(cuda.allocate(4).value, 4)"""
    command = [sys.executable, "-c", script, sys.argv[1]]
    # AddressSanitizer would turn the signal into an abort.
    options = os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0"
    env = os.environ | {"ASAN_OPTIONS": options}
    child = subprocess.run(command, capture_output=True, text=True, env=env)
    assert child.returncode == -signal.SIGSEGV
    assert "host access to device memory" in child.stderr


def test_endless_kernel():
    with fails("LAUNCH_TIMEOUT.*still running"):
        run("again: bra again;")
    with fails("stack overflow in a call of 'f'"):
        cuda.kernel("call f;", ".func f() { call f; }").launch("k", cuda.allocate(4))


cuda.run_tests(globals())
