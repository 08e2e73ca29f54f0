# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""Whatever LLVM makes of an operation, on any chip, gives NumPy's answer."""

import itertools
import re
import subprocess
from pathlib import Path

import cuda
import ml_dtypes
import numpy as np

INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
FLOATS = {
    "half": np.float16,
    "bfloat": ml_dtypes.bfloat16,
    "float": np.float32,
    "double": np.float64,
}
TYPES = INTEGERS | FLOATS
COUNT = 512
rng = np.random.default_rng(0)
np.seterr(all="ignore")


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def sample(name):
    """Random bits, ordinary values and edge cases, shuffled."""
    dtype = np.dtype(TYPES[name])
    values = np.frombuffer(rng.bytes(COUNT * dtype.itemsize), dtype).copy()
    values[:256] = rng.normal(0, 20, 256)
    edges = [0, 1, -1, 2] + [np.nan, np.inf, -np.inf, 0.5, -2.5] * (name in FLOATS)
    values[:64] = np.resize(edges, 64)
    return rng.permutation(values)


def per_element(function, *arrays):
    """Applies `function` to Python's unbounded integers, and wraps the results."""
    results = map(function, *(array.tolist() for array in arrays))
    return np.array([r % 2**64 for r in results], np.uint64).astype(arrays[0].dtype)


def intrinsic(name, operands="T %a, T %b"):
    return f"call T @llvm.{name}({operands})"


def compare(instruction):
    return f"{instruction} T %a, %b\n %r = select C %x, T %a, T %b"


def integer_cases(name):
    a, b = sample(name), sample(name)
    ua, ub, bits = unsigned(a), unsigned(b), a.itemsize * 8
    divisor, amount = np.where((b == 0) | (b == -1), 7, b), b & (bits - 1)
    limits = np.iinfo(a.dtype)

    yield "add T %a, %b", a, b, a + b
    yield "sub T %a, %b", a, b, a - b
    yield "mul T %a, %b", a, b, a * b
    yield "xor T %a, %b", a, b, a ^ b
    yield "sdiv T %a, %b", a, divisor, (a - np.fmod(a, divisor)) // divisor
    yield "srem T %a, %b", a, divisor, np.fmod(a, divisor)
    yield "udiv T %a, %b", a, divisor, ua // unsigned(divisor)
    yield "sdiv T %a, splat (E 7)", a, b, (a - np.fmod(a, 7)) // 7
    yield "urem T %a, splat (E 7)", a, b, ua % 7
    yield "shl T %a, %b", a, amount, a << amount
    yield "ashr T %a, %b", a, amount, a >> amount
    yield "lshr T %a, %b", a, amount, ua >> unsigned(amount)
    yield "ashr T %a, splat (E 3)\n %r = and T %x, splat (E 15)", a, b, a >> 3 & 15
    yield compare("icmp slt"), a, b, np.minimum(a, b)
    yield compare("icmp uge"), a, b, np.maximum(ua, ub)
    yield "icmp sle T %a, %b\n %r = sext C %x to T", a, b, -(a <= b).astype(a.dtype)
    yield "trunc T %a to C\n %r = zext C %x to T", a, b, a & 1
    yield intrinsic("abs", "T %a, i1 0"), a, b, abs(a)
    yield intrinsic("ctpop", "T %a"), a, b, per_element(int.bit_count, ua)
    widths = per_element(int.bit_length, ua)
    yield intrinsic("ctlz", "T %a, i1 0"), a, b, bits - widths
    mirrored = per_element(lambda x: int(f"{x:0{bits}b}"[::-1], 2), ua)
    yield intrinsic("bitreverse", "T %a"), a, b, mirrored
    rotated = per_element(lambda x, n: (x << bits | x) >> n % bits, ua, ub)
    yield intrinsic("fshr", "T %a, T %a, T %b"), a, b, rotated
    clamped = per_element(lambda x, y: min(max(x + y, limits.min), limits.max), a, b)
    yield intrinsic("sadd.sat"), a, b, clamped


def float_cases(name):
    a, b = sample(name), sample(name)
    yield "fadd T %a, %b", a, b, a + b
    yield "fsub T %a, %b", a, b, a - b
    yield "fmul T %a, %b", a, b, a * b
    yield "fdiv T %a, %b", a, b, a / b
    yield "fneg T %a", a, b, -a
    yield compare("fcmp ogt"), a, b, np.where(a > b, a, b)
    yield compare("fcmp ule"), a, b, np.where(a > b, b, a)
    yield compare("fcmp uno"), a, b, np.where(np.isnan(a) | np.isnan(b), a, b)
    yield intrinsic("maximum"), a, b, np.maximum(a, b)
    smaller = np.where(np.isnan(a) | (b < a), b, a)
    yield intrinsic("minimumnum"), a, b, smaller
    yield intrinsic("copysign"), a, b, np.copysign(a, b)
    for function in np.fabs, np.sqrt, np.floor, np.ceil, np.trunc, np.rint:
        yield intrinsic(function.__name__, "T %a"), a, b, function(a)


def cast_cases(source, target):
    a, dtype = sample(source), np.dtype(TYPES[target])
    if target == "bfloat" and a.itemsize > 2:
        # NumPy would round twice.
        a = a.astype(np.float32).astype(a.dtype)
    if source in INTEGERS and target in FLOATS:
        yield "sitofp T %a to U", a, a, a.astype(dtype)
    elif target in INTEGERS and source in FLOATS:
        limits = np.iinfo(dtype)
        values = np.nan_to_num(a.astype(np.float64)).tolist()
        clamped = [min(max(int(x), limits.min), limits.max) for x in values]
        yield "call U @llvm.fptosi.sat(T %a)", a, a, np.array(clamped, dtype)
    elif a.itemsize != dtype.itemsize:
        names = ("fptrunc", "fpext") if source in FLOATS else ("trunc", "sext")
        yield f"{names[a.itemsize < dtype.itemsize]} T %a to U", a, a, a.astype(dtype)


def all_cases():
    for source, target in itertools.product(TYPES, TYPES):
        if source != target:
            cases = cast_cases(source, target)
        else:
            cases = (integer_cases if source in INTEGERS else float_cases)(source)
        for case in cases:
            yield source, target, *case


def write_kernel(name, code, source, target, width):
    """In `code`, T, U and C are vectors of `source`, `target` and i1."""
    code = f"%x = {code}" if "%r" in code else f"%r = {code}"
    text = f"""define ptx_kernel void @{name}(ptr %as, ptr %bs, ptr %rs) {{
        %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %pa = getelementptr T, ptr %as, i32 %i
        %pb = getelementptr T, ptr %bs, i32 %i
        %pr = getelementptr U, ptr %rs, i32 %i
        %a = load T, ptr %pa
        %b = load T, ptr %pb
        {code}
        store U %r, ptr %pr
        ret void
    }}
    """
    for letter, element in ("T", source), ("U", target), ("C", "i1"):
        text = text.replace(letter, f"<{width} x {element}>")
    return text.replace("E", source)


def check(chip, width):
    cases = list(all_cases())
    program = "".join(
        write_kernel(f"k{i}", code, source, target, width)
        for i, (source, target, code, *_) in enumerate(cases)
    )
    command = ["llc", "-O3", "-mtriple=nvptx64-nvidia-cuda", f"-mcpu={chip}"]
    command.append("-mattr=+ptx88")
    module = cuda.Module(subprocess.check_output(command, input=program, text=True))

    for i, (source, target, code, a, b, expected) in enumerate(cases):
        actual = np.zeros_like(expected)
        module.launch(f"k{i}", a, b, actual, block=COUNT // width)
        right = unsigned(actual) == unsigned(expected)
        right |= np.isnan(actual) & np.isnan(expected)
        at = np.argmin(right)
        assert right.all(), (
            f"{chip}, {width} x {source} to {target}: {code} of {a[at]} and {b[at]} "
            f"gave {actual[at]}, not {expected[at]}"
        )


def test_scalars():
    check("sm_80", 1)
    check("sm_100", 1)


def test_vectors():
    check("sm_90", 2)
    check("sm_100", 8)


def lower_to_ptx(program):
    passes = [
        "--convert-vector-to-gpu=use-nvgpu",
        "--convert-nvgpu-to-nvvm",
        "--lower-affine",
        "--convert-gpu-to-nvvm=use-bare-ptr-memref-call-conv",
        "--reconcile-unrealized-casts",
        "--nvvm-attach-target=chip=sm_80 features=+ptx80",
        "--gpu-module-to-binary=format=isa",
    ]
    module = subprocess.check_output(["mlir-opt", *passes], input=program, text=True)
    escaped = re.search(r'assembly = "(.*?)"', module)[1]
    return re.sub(r"\\(\w\w)", lambda code: chr(int(code[1], 16)), escaped)


def test_matrix_product():
    program = (Path(__file__).parent / "Inputs" / "contract.mlir").read_text()
    for depth in 8, 16:
        ptx = lower_to_ptx(program.replace("DEPTH", str(depth)))
        assert f"mma.sync.aligned.m16n8k{depth}.row.col.f32.f16.f16.f32" in ptx
        left, right = (rng.integers(-99, 99, (n, depth)) for n in (16, 8))
        sums = rng.integers(-999, 999, (16, 8)).astype(np.float32)
        expected = sums + left @ right.T
        factors = left.astype(np.float16), right.astype(np.float16)
        cuda.Module(ptx).launch("contract", *factors, sums)
        np.testing.assert_array_equal(sums, expected)


cuda.run_tests(globals())
