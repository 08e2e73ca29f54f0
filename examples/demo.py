"""Takes decode_step.mlir through every stage, and runs it on a 2x2 grid."""

import argparse
import os
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

import tools

PROGRAM = Path(__file__).with_name("decode_step.mlir")
RESULTS = ["weights", "experts", "scores", "next"]
CHIPS = ["sm_80", "sm_90", "sm_100"]


def make_arguments() -> dict[str, tools.Array]:
    rng = np.random.default_rng(0)
    mask = np.arange(16) >= 16 - np.array([[16], [5], [9], [12]])
    is_audio = rng.random((4, 16, 1)) < 0.5
    is_used = mask[..., None] & (is_audio == (np.arange(4) > 0))
    ids = np.where(is_used, rng.integers([1000, 256, 256, 256], size=(4, 16, 4)), -1)

    # Sums of such coarse weights are exact, in whatever order a grid adds them.
    table = rng.integers(-16, 17, (1792, 128)) / 16
    gate = rng.integers(-16, 17, (128, 256)) / 128
    # An unmasked NaN would be the best token of all.
    table[1768:] = np.nan
    return {
        "mask": mask,
        "ids": ids.astype(np.int32),
        "table": table.astype(ml_dtypes.bfloat16),
        "gate": gate.astype(ml_dtypes.bfloat16),
        "expert_bias": rng.normal(0, 0.05, 256).astype(np.float32),
    }


def run_on_one_device(folder: Path) -> tools.Run:
    print("On one device, with the shardings removed, the next tokens are")
    program = folder / "one_device.mlir"
    program.write_text(re.sub(r" \{tok\.sharding = #\w+\}", "", PROGRAM.read_text()))
    run = tools.run(program, make_arguments(), RESULTS, folder / "one_device")
    for prompt, tokens in enumerate(run.results["next"].tolist()):
        print(f"  prompt {prompt}: {tokens}")
    return run


def run_on_grid(folder: Path, expected: tools.Run, *flags: str) -> tools.Run:
    for stale in folder.glob("*.mlir"):
        stale.unlink()
    flags = (*flags, f"--stage-dir={folder}")
    run = tools.run(PROGRAM, make_arguments(), RESULTS, folder, *flags)

    print("The IR after each stage:")
    for stage in sorted(folder.glob("*.mlir")):
        print(f"  {os.path.relpath(stage)}")
    print("The collectives that were inserted, as rank 0 ran them:")
    tools.show_collectives(run)

    for name, actual in run.results.items():
        # Only the router's sigmoid may differ between a CPU and a GPU.
        tolerance = 3e-5 if name == "weights" else 0
        if not np.allclose(actual, expected.results[name], rtol=tolerance, atol=0):
            sys.exit(f"WRONG: %{name} differs from the single-device run")
    print(f"All {len(RESULTS)} results match the single-device run.")
    return run


def show_kernels(run: tools.Run) -> None:
    print("The kernels of rank 0, as the simulator counted them:")
    width = max(len(kernel["name"]) for kernel in run.kernels)
    row = f"  {{:<{width}}}{{:>12}}{{:>15}}{{:>19}}"
    print(row.format("kernel", "bytes read", "bytes written", "warp instructions"))
    for kernel in run.kernels:
        counts = ["name", "read_bytes", "written_bytes", "warp_instructions"]
        print(row.format(*(kernel[count] for count in counts)))


def build_cubins(folder: Path) -> None:
    print("The same kernels, built for real GPUs:")
    for chip in CHIPS:
        cubin = folder / f"decode_step.{chip}.cubin"
        flags = ["--target=cuda", f"--chip={chip}", "--emit=cubin"]
        tools.call("tokir-compile", PROGRAM, *flags, "-o", cubin)
        print(f"  {os.path.relpath(cubin)}, {cubin.stat().st_size} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, required=True, help="where files go")
    folder: Path = parser.parse_args().work_dir
    folder.mkdir(parents=True, exist_ok=True)

    print(f"== {os.path.relpath(PROGRAM)} ==")
    expected = run_on_one_device(folder)
    print("\n== A 2x2 grid of CPU threads ==")
    run_on_grid(folder / "cpu", expected, "--device=cpu")
    print("\n== A 2x2 grid of simulated sm_90 GPUs ==")
    show_kernels(run_on_grid(folder / "gpu", expected, "--device=sim", "--chip=sm_90"))
    build_cubins(folder / "gpu")


if __name__ == "__main__":
    main()
