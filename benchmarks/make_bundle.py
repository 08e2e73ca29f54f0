"""Writes a folder that checks and times the kernels on a machine with a GPU."""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np

import reference
import tokir
from hardware_check import CASES, CHIPS, Case, stem_of

_COMMAND = "hardware_check.py"


def _store_answer(case: Case, path: Path) -> None:
    inputs = case.checked.make_inputs(np.random.default_rng(0))
    answers = case.checked.answer_arrays(reference, inputs)
    arrays = {f"input{i}": array for i, array in enumerate(inputs)}
    arrays |= {f"answer{i}": array for i, array in enumerate(answers)}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    if (folder / _COMMAND).exists() and (folder / "answers").is_dir():
        shutil.rmtree(folder)
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        sys.exit(f"error: {folder} exists, and is not an earlier bundle")

    # The tools are what needs LLVM.
    unused = shutil.ignore_patterns("__pycache__", "bin")
    shutil.copytree(Path(tokir.__file__).parent, folder / "tokir", ignore=unused)
    here = Path(__file__).parent
    for source in [here / _COMMAND, here / "workload.py", *here.glob("*_ops.py")]:
        shutil.copy(source, folder)
    for name in ["answers", *CHIPS]:
        (folder / name).mkdir()
    for case in CASES:
        _store_answer(case, folder / "answers" / f"{stem_of(case)}.npz")
        for chip in CHIPS:
            output = folder / chip / f"{stem_of(case)}.so"
            case.checked.compile(output, "--target=cuda", f"--chip={chip}")

    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"Wrote {size / 1e6:.1f} MB. Copy {folder} to a machine with a GPU, and run")
    print(f"  python3 {folder.name}/{_COMMAND}")


if __name__ == "__main__":
    main()
