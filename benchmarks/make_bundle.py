"""Writes a folder that checks and times tokir on a machine with a GPU."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import reference
import tokir
from hardware_cases import CASES
from tokir import _carried, _compiler
from workload import select

_COMMAND = "hardware_check.py"
_SOURCES = ["hardware_*.py", "*_ops.py", "*steps.py", "triton_router.py", "workload.py"]
_MAX_BYTES = 50_000_000


def _list_layer_sources() -> list[str]:
    """A layer asks for the same programs on a CPU as on a GPU."""
    try:
        from hardware_layers import LAYERS, rehearse
    except ImportError as error:
        sys.exit(f"error: {error}. The layers need PyTorch; --no-layers omits them")
    with mock.patch.object(_compiler, "compile", wraps=_compiler.compile) as compiled:
        for layer in LAYERS:
            rehearse(layer)
    return [call.args[0] for call in compiled.call_args_list]


def _carry(package: Path, source: str, chip: str) -> None:
    path = _carried.get_path(package, source.encode(), chip)
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = [] if chip == "cpu" else ["--target=cuda", f"--chip={chip}"]
    command = ["tokir-compile", "-", *flags, "--header=", "-o", str(path)]
    if subprocess.run(command, input=source, text=True, check=False).returncode:
        sys.exit(f"error: cannot compile for {chip}:\n{source}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chips", nargs="+", default=["sm_80", "sm_90"])
    parser.add_argument("--filter", default="", help="a regex for the kernels")
    parser.add_argument("--no-layers", action="store_true")
    flags = parser.parse_args()
    workloads = [workload for case in CASES for workload in case.workloads]
    workloads = select(parser, flags.filter, workloads, lambda workload: workload.name)
    folder: Path = flags.folder
    package = folder / "tokir"
    is_bundle = (folder / _COMMAND).exists() and package.is_dir()
    if (
        not is_bundle
        and folder.exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        sys.exit(f"error: {folder} exists, and is not an earlier bundle")
    layer_sources = [] if flags.no_layers else _list_layer_sources()

    # Other files in an earlier bundle may be its results.
    shutil.rmtree(package, ignore_errors=True)
    # The tools are what needs LLVM.
    unused = shutil.ignore_patterns("__pycache__", "bin")
    shutil.copytree(Path(tokir.__file__).parent, package, ignore=unused)
    shutil.copy(reference.__file__, folder)
    for pattern in _SOURCES:
        for path in Path(__file__).parent.glob(pattern):
            shutil.copy(path, folder)

    sources = {*layer_sources, *(workload.source for workload in workloads)}
    programs = {(source, chip) for source in sources for chip in flags.chips}
    # With --device=sim, the layers run on the CPU.
    programs |= {(source, "cpu") for source in layer_sources}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        list(threads.map(lambda program: _carry(package, *program), programs))

    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    if size > _MAX_BYTES:
        sys.exit(f"error: {folder} has {size / 1e6:.1f} MB, over {_MAX_BYTES / 1e6:g}")
    print(f"Wrote {size / 1e6:.1f} MB. Copy {folder} to a machine with a GPU, and run")
    print(f"  python3 {folder.name}/{_COMMAND}")


if __name__ == "__main__":
    main()
