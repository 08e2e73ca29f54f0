"""The frozen samples, a folder for each release. A released folder never changes.

To freeze a release, put `source.mlir` and `arguments.safetensors` into a new folder,
and on x86-64 run `PYTHONPATH=test/utils ./dev python THIS_FILE FOLDER LLVM_LIB_DIR`.
Freezing fails unless the samples have every op, attribute and case of an enum.
"""

import os
import re
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

import harness
from dialect import missing_from

RELEASES = sorted(
    (path.parent for path in Path(__file__).parent.glob("*/source.mlir")),
    key=lambda folder: [int(part) for part in folder.name.split(".")],
)
# Each with the flags that make it from the source.
STAGES = {
    "source": [],
    "propagated": ["--tok-shard-propagate"],
    "partitioned": ["--tok-shard"],
}
# A library with every function's kernels would take a megabyte.
ON_GPU = ("packing", "others")


def load(path):
    """Returns the tensors of each function. They are named `function.position`."""
    tensors = {}
    for name, tensor in load_file(path).items():
        function, position = name.split(".")
        tensors.setdefault(function, {})[int(position)] = tensor
    return {name: [own[i] for i in range(len(own))] for name, own in tensors.items()}


def run(program, function, arguments, count, device="cpu"):
    flags = {"results": count, "device": device}
    return harness.run(program, arguments, f"--entry={function}", **flags).outputs


def check_answers(release, program, device="cpu"):
    results = load(release / "results.safetensors")
    for function, arguments in load(release / "arguments.safetensors").items():
        if device != "cpu" and function not in ON_GPU:
            continue
        outputs = run(program, function, arguments, len(results[function]), device)
        for position, expected in enumerate(results[function]):
            name = f"result {position} of @{function} in {release.name}"
            harness.assert_equal(outputs[position], expected, 1e-5, name)


def freeze(llvm_lib_dir):
    source = Path("source.mlir")
    for stage, flags in STAGES.items():
        if flags:
            harness.opt(source, *flags, "-o", f"{stage}.mlir")
        harness.opt(Path(f"{stage}.mlir"), "--emit-bytecode", "-o", f"{stage}.mlirbc")
    text = "".join(Path(f"{stage}.mlir").read_text() for stage in STAGES)
    missing = missing_from(text, llvm_lib_dir)
    assert not missing, f"the samples need {missing}"
    harness.call("tokir-compile", source, "--header=", "--cpu=x86-64", "-o", "cpu.so")
    fewer = re.sub(
        rf"func @(?!{'|'.join(ON_GPU)})", "func private @", source.read_text()
    )
    harness.opt(fewer, "--symbol-dce", "-o", "gpu.mlir")
    harness.call(
        "tokir-compile", "gpu.mlir", "--header=", "--target=cuda", "-o", "cuda.so"
    )
    os.remove("gpu.mlir")

    results = {}
    for function, arguments in load("arguments.safetensors").items():
        returned = re.search(rf"(?s)@{function}\(.*?return (.*?):", source.read_text())
        outputs = run(Path("cpu.so"), function, arguments, returned[1].count("%"))
        results |= {f"{function}.{i}": np.array(x) for i, x in enumerate(outputs)}
    save_file(results, "results.safetensors")


if __name__ == "__main__":
    libraries = Path(sys.argv[2]).absolute()
    os.environ["PATH"] = f"{libraries.parent}/bin{os.pathsep}{os.environ['PATH']}"
    os.chdir(sys.argv[1])
    freeze(libraries)
