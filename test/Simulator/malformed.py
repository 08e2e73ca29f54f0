# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""Damaged PTX is refused or run, but never crashes the process."""

import random
import re
from collections import Counter

import cuda
import numpy as np

# There is no backward branch, so that few mutants run for ever.
PROGRAM = """.version 8.8
.target sm_90
.address_size 64
.file 1 "a.cu" /* a comment */
.global .align 4 .b8 table[8] = {1, 0x2, 03};
.const .u64 pointer = generic(table)+4;
.extern .shared .align 16 .b8 dynamic[];
.func (.param .b32 out) twice(.param .b32 in);
.visible .entry k(.param .u64 .ptr .align 1 data) .maxntid 64, 1, 1 {
  .reg .pred %p<2>; .reg .b32 %r<4>; .reg .b64 %d<2>;
  .local .align 8 .b8 stack[16]; .shared .b32 tile[2][32];
  ld.param.u64 %d0, [data]; mov.u32 %r0, %tid.x;
  { .param .b32 a; .param .b32 b; st.param.b32 [a], %r0;
    call.uni (b), twice, (a); ld.param.b32 %r1, [b+0]; }
  st.local.v2.b32 [stack+8], {%r0, %r1}; st.shared.b32 [tile], 1; bar.sync 0;
  shfl.sync.bfly.b32 %r2|%p0, %r1, 1, 31, -1;
  fma.rn.f32 %r3, %r2, 0f3F800000, -1.5e+0; cvt.rzi.s32.f32 %r3, %r3;
  mov.b64 %d1, {%r2, %r3}; mov.b64 {_, %r3}, %d1;
  @!%p0 bra done; .pragma "nounroll";
  targets: .branchtargets done; brx.idx 0, targets;
done:
  atom.global.add.u32 %r0, [%d0], %r3;
}
.func (.param .b32 out) twice(.param .b32 in) {
  .reg .b32 x; ld.param.b32 x, [in]; shl.b32 x, x, 1; st.param.b32 [out], x; ret;
}"""


def attempt(text):
    try:
        module = cuda.Module(text)
        module.launch("k", np.zeros(1, np.int32), block=64)
    except cuda.DriverError as error:
        return str(error).split(":")[0]
    return "ran"


def test_truncated():
    assert attempt(PROGRAM) == "ran"
    for length in range(len(PROGRAM)):
        assert attempt(PROGRAM[:length]) != "ran"


def test_mutated():
    rng = random.Random(0)
    tokens = re.findall(r"\.?[%\w]+|\S|\s+", PROGRAM)
    replacements = [*tokens, "", "0", "4294967295", "9" * 30, "\x80", ".v8", ".f64"]
    outcomes = Counter()
    for _ in range(5000):
        mutant = tokens.copy()
        for _ in range(rng.randint(1, 2)):
            mutant[rng.randrange(len(mutant))] = rng.choice(replacements)
        outcomes[attempt("".join(mutant))] += 1
    assert outcomes["ran"] > 100 and outcomes["CUDA_ERROR_INVALID_PTX"] > 100


def test_deep_nesting():
    with cuda.fails("scopes nest too deeply"):
        cuda.kernel("{" * 100_000)
    labels = [f"l{i}" for i in range(1000)]
    heads = "".join(f"{label}: mov.b32 %r0, 0;" for label in labels)
    with cuda.fails("loops nest too deeply"):
        cuda.kernel(heads + "".join(f"@%p0 bra {label};" for label in labels[::-1]))


cuda.run_tests(globals())
