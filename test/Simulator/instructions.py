# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""Corners of the instruction set, with answers from the PTX manual's definitions."""

import math
import operator
import re
from fractions import Fraction

import cuda
import ml_dtypes
import numpy as np

rng = np.random.default_rng(0)

# Each line leaves its answer in the first register that it names.
CASES = """
add.sat.s32 %r0, 0x7fffffff, 1                              = 7fffffff
sub.sat.s32 %r0, -2, 0x7fffffff                             = 80000000
add.s16x2 %r0, 0x0001ffff, 0x00010001                       = 00020000
min.s16x2.relu %r0, 0x0005ffff, 0x00030002                  = 00030000
mul.hi.u64 %d0, -1, -1                                      = fffffffffffffffe
mul.hi.s64 %d0, -1, 5                                       = ffffffffffffffff
mul.wide.s16 %r0, -3, 0x7fff                                = fffe8003
mad.wide.u32 %d0, -1, 2, 0x100000000                        = 2fffffffe
mul24.hi.s32 %r0, 0x12800000, 0x100                         = ffff8000
div.s64 %d0, 0x8000000000000000, -1                         = 8000000000000000
rem.s32 %r0, -7, 2                                          = ffffffff
sad.s32 %r0, -3, 4, 10                                      = 11
dp4a.s32.u32 %r0, 0xff020304, 0xff010101, 1000              = 2f2
dp2a.hi.u32.s32 %r0, 0x00020003, 0xff050000, 0              = d
mov.b32 %r0, 0; add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0   = 6
mov.b64 %d0, 0; sub.cc.u64 %d1, 0, 1; subc.u64 %d0, 5, 1    = 3

shl.b32 %r0, 1, 32                                          = 0
shr.s16 %h0, 0x8000, 200                                    = ffff
shr.u64 %d0, -1, 64                                         = 0
shf.l.clamp.b32 %r0, 0x11111111, 0x22222222, 40             = 11111111
shf.r.wrap.b32 %r0, 0x11111111, 0x22222222, 40              = 22111111
lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a                        = 6a
cnot.b16 %h0, 0                                             = 1
prmt.b32 %r0, 0x83828100, 0x77665544, 0x9c71                = ff007781
prmt.b32.b4e %r0, 0x33221100, 0x77665544, 1                 = 66770011
bfe.s32 %r0, 0x00000a00, 8, 4                               = fffffffa
bfe.s32 %r0, 0x80000000, 40, 4                              = ffffffff
bfe.s32 %r0, -1, 4, 0                                       = 0
bfe.u64 %d0, -1, 60, 8                                      = f
bfi.b32 %r0, 0xabc, 0x11111111, 28, 8                       = c1111111
bfind.s32 %r0, -1                                           = ffffffff
bfind.s64 %r0, -17                                          = 4
bfind.shiftamt.u32 %r0, 0x10                                = 1b
bmsk.clamp.b32 %r0, 4, 40                                   = fffffff0
szext.wrap.s32 %r0, 0x1f8, 36                               = fffffff8
mov.b64 {_, %r0}, 0x1122334455667788                        = 11223344
mov.b64 %d0, {1, 2, -1, 4}                                  = 0004ffff00020001

set.lt.u32.s32 %r0, -1, 0                                   = ffffffff
set.lo.f32.u32 %r0, 0, -1                                   = 3f800000
set.gtu.f16x2.f16x2 %r0, 0x7e000000, 0                      = 3c000000
set.eq.ftz.u32.f32 %r0, 0f00000001, 0f80000000              = ffffffff
mov.b32 %r0, 0; setp.eq.xor.s32 _|%p0, 1, 1, !0; @%p0 mov.b32 %r0, 1 = 1
mov.b32 %r0, 0; testp.subnormal.f32 %p0, 0f00000001; @%p0 mov.b32 %r0, 1 = 1
slct.b32.f32 %r0, 1, 2, 0f80000000                          = 1
slct.b32.f32 %r0, 1, 2, 0f7fc00000                          = 2

min.f32 %r0, 0f00000000, 0f80000000                         = 80000000
max.f32 %r0, 0f7fc00000, -1.5                               = bfc00000
max.NaN.f32 %r0, 1.0, 2.0, 0fffc00001                       = 7fffffff
min.abs.f32 %r0, -3.0, -1.0, 2.0                            = 3f800000
max.xorsign.abs.f32 %r0, -2.0, 1.0                          = c0000000
copysign.f32 %r0, -1.0, 2.0                                 = c0000000
add.f32 %r0, 0f00000001, 0f00000001                         = 2
add.ftz.f32 %r0, 0f00000001, 0f00800000                     = 00800000
mul.ftz.f32 %r0, 0f80800000, 0.5                            = 80000000
add.rm.f32 %r0, 1.0, -1.0                                   = 80000000
add.sat.f32 %r0, 0f7fc00000, 1.0                            = 0
fma.rn.f32 %r0, 0f3f800800, 0f3f800800, 0f00000001          = 3f801001
fma.rn.relu.f16x2 %r0, 0x3c00bc00, 0x40004000, 0            = 40000000
div.approx.f32 %r0, 1.0, 0f7f000000                         = 0
div.full.f32 %r0, 1.0, 0f7f000000                           = 00400000
ex2.approx.ftz.bf16x2 %r0, 0x4040ff80                       = 41000000
rsqrt.approx.f32 %r0, 0f80000000                            = ff800000

cvt.sat.u8.s32 %h0, 300                                     = ff
cvt.s8.s32 %r0, 0x180                                       = ffffff80
cvt.u64.s16 %d0, 0x8000                                     = ffffffffffff8000
cvt.rni.s32.f32 %r0, 2.5                                    = 2
cvt.rmi.s32.f32 %r0, -0.25                                  = ffffffff
cvt.rpi.ftz.s32.f32 %r0, 0f00000001                         = 0
cvt.rzi.u32.f32 %r0, -5.0                                   = 0
cvt.rzi.s32.f32 %r0, 0f7fc00000                             = 0
cvt.rzi.s32.f64 %r0, 0d7ff8000000000000                     = 80000000
cvt.rn.f32.u64 %r0, 0x8000008000000001                      = 5f000001
cvt.rz.f32.s64 %r0, -0x3fffffffffffffff                     = de7fffff
cvt.rz.f64.u64 %d0, -1                                      = 43efffffffffffff
cvt.rn.bf16.f64 %h0, 0d3ff0100000000001                     = 3f81
cvt.rn.f16.f32 %h0, 65520.0                                 = 7c00
cvt.rz.f16.f32 %h0, 1.0e9                                   = 7bff
cvt.rm.f16.f32 %h0, -1.0e-30                                = 8001
cvt.rn.satfinite.f16.f32 %h0, 0fff800000                    = fbff
cvt.rn.relu.bf16x2.f32 %r0, 1.0, -1.0                       = 3f800000
cvt.rn.satfinite.e4m3x2.f32 %h0, 1000.0, 0f7fc00000         = 7e7f
cvt.rn.f16x2.e5m2x2 %r0, 0x7c01                             = 7c000100

mov.b32 %r0, 0; st.b32 [%base], 5; red.inc.u32 [%base], 5; ld.b32 %r0, [%base] = 0
mov.b32 %r0, 0; red.dec.u32 [%base], 9; atom.exch.b32 %r0, [%base], 1 = 9
mov.b32 %r0, 0; red.add.noftz.f16x2 [%base], 0x3c004000; ld.b32 %r0, [%base] = 3c004000
mov.b32 %r0, 0; st.b8 [%base], 0x80; ld.global.L2::128B.s8 %r0, [%base] = ffffff80
redux.sync.max.abs.f32 %r0, -2.0, 1                         = 40000000
"""


def test_cases():
    for line in filter(None, CASES.splitlines()):
        code, expected = line.split("=")
        result = re.search("%[hrd]0", code)[0]
        bits = {"h": 16, "r": 32, "d": 64}[result[1]]
        data = np.zeros(2, np.uint64)
        module = cuda.kernel(f"{code}; st.b{bits} [%base+8], {result};")
        module.launch("k", data, block=1)
        assert data[1] == int(expected, 16), f"{line}, but it gave {data[1]:x}"


def round_exactly(value, info, mode):
    """Rounds a fraction that is within the range of the type that `info` describes."""
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    to_integer = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
    return float(to_integer[mode](value / unit) * unit)


def check_rounding(name, function, type_name, dtype, mode):
    bits, arity = np.dtype(dtype).itemsize * 8, 3 if name == "fma" else 2
    data = (rng.normal(size=(256, 4)) * 2.0 ** rng.integers(-14, 5, (256, 4))).astype(
        dtype
    )
    data[data == 0] = 1
    registers = [f"%{ {16: 'h', 32: 'r', 64: 'd'}[bits] }{i}" for i in range(4)]
    vector = "{" + ", ".join(registers) + "}"
    cuda.kernel(f"""mad.wide.u32 %own, %t, {bits // 2}, %base;
        ld.global.v4.b{bits} {vector}, [%own];
        {name}.{mode}.{type_name} {registers[3]}, {", ".join(registers[:arity])};
        st.global.v4.b{bits} [%own], {vector};""").launch("k", data, block=256)
    for *operands, actual in data.astype(np.float64).tolist():
        exact = function(*map(Fraction, operands[:arity]))
        expected = round_exactly(exact, ml_dtypes.finfo(dtype), mode)
        assert actual == expected, f"{name}.{mode}.{type_name} of {operands}"


def test_rounding():
    operations = {
        "add": operator.add,
        "mul": operator.mul,
        "fma": lambda a, b, c: a * b + c,
    }
    for name, function in operations.items():
        check_rounding(name, function, "f16", np.float16, "rn")
        check_rounding(name, function, "bf16", ml_dtypes.bfloat16, "rn")
    for name, function in (operations | {"div": operator.truediv}).items():
        for mode in "rn", "rz", "rm", "rp":
            check_rounding(name, function, "f32", np.float32, mode)
            check_rounding(name, function, "f64", np.float64, mode)


def test_indexed_branch_and_scopes():
    data = np.zeros(3, np.int32)
    module = cuda.kernel("""table: .branchtargets a, b, c; brx.idx %t, table;
        a: { .reg .b32 %t; mov.b32 %t, 7; bra a; trap; a: st.b32 [%own], %t; } ret;
        b: st.b32 [%own], 8; ret;
        c: st.b32 [%own], %t;""")
    module.launch("k", data, block=3)
    assert data.tolist() == [7, 8, 2]
    with cuda.fails("branch to target 3 of 3"):
        module.launch("k", data, block=4)


def test_a_spinning_warp_lets_others_run():
    data = np.zeros(1, np.int32)
    cuda.kernel("""setp.eq.u32 %p0, %t, 32; @%p0 st.volatile.b32 [%base], 1;
        spin: ld.volatile.b32 %r0, [%base]; setp.eq.u32 %p0, %r0, 0; @%p0 bra spin;
        red.add.u32 [%base], 1;""").launch("k", data, block=33)
    assert data[0] == 34


cuda.run_tests(globals())
