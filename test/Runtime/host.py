# REQUIRES: python-package, x86_64
# RUN: %python %s %cc threads
"""A program is refused exactly where the kernel says that this CPU lacks a feature."""

import re
from pathlib import Path

import harness
import tokir
from handmade import compile_c, raises, run_tests

flags = re.search(r"flags\s*:(.*)", Path("/proc/cpuinfo").read_text())[1].split()

# LLVM's names, and Linux's. No CPU has both `xop` and `avx512f`.
NAMES = {"sse4.2": "sse4_2", "bmi": "bmi1", "lzcnt": "abm", "avx512vnni": "avx512_vnni"}
for name in ("avx", "avx2", "fma", "f16c", "bmi2", "sse4a", "xop", "fma4", "tbm"):
    NAMES[name] = name
for part in ("f", "bw", "vl", "dq", "cd", "vbmi"):
    NAMES[f"avx512{part}"] = f"avx512{part}"


def build(features):
    fields = f'TOKIR_ABI_VERSION, TokirTargetCPU, "other", "{",".join(features)}"'
    return compile_c(f"const TokirProgramInfo tokirProgramInfo = {{{fields}}};")


def test_missing_features_are_named():
    missing = [name for name, flag in NAMES.items() if flag not in flags]
    with raises(ValueError, f"for other, but this CPU lacks {', '.join(missing)}:"):
        tokir.load(build(f"+{name}" for name in NAMES))


def test_other_features_are_no_obstacle():
    features = [
        f"{'+' if flag in flags else '-'}{name}" for name, flag in NAMES.items()
    ]
    assert tokir.load(build([*features, "+sgx"])).chip == "other"


def test_the_compiler_names_what_it_needs():
    source = "func.func @main() { return }"
    cpu, feature = (
        ("skylake-avx512", "avx512f") if "xop" in flags else ("bdver1", "xop")
    )
    with raises(ValueError, f"compiled for {cpu}, but this CPU lacks .*{feature}"):
        tokir.load(harness.build(source, f"--cpu={cpu}"))
    assert tokir.load(harness.build(source, "--cpu=x86-64"))() == ()


def test_another_architecture():
    path = build([])
    contents = bytearray(path.read_bytes())
    contents[18] = 183  # EM_AARCH64
    path.write_bytes(contents)
    with raises(ValueError, "compiled for another architecture"):
        tokir.load(path)


run_tests(globals())
