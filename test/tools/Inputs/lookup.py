"""Good inputs for lookup.mlir, in a scratch folder that is the current one."""

import os
from pathlib import Path

import numpy as np

import harness

SOURCE = Path(__file__).with_suffix(".mlir")
TABLE = (np.arange(20).reshape(5, 4) / 2).astype(harness.bf16)
IDS = np.int32([4, 0, 3])
INPUTS = ["--input=table.npy", "--input=ids.npy"]

os.chdir(harness.scratch_dir())
np.save("table.npy", TABLE)
np.save("ids.npy", IDS)


def run(*words):
    return harness.call("tokir-run", *words)


def refuses(pattern, *words, tool="tokir-run", launcher=()):
    """The run must fail, say so once, and change no file."""

    def read_folder():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    before = read_folder()
    message = harness.error_of(harness.call, *launcher, tool, *words)
    harness.assert_matches(message, pattern)
    assert read_folder() == before, "a failed run changed the folder"
    return message


def assert_has_rows(path):
    harness.assert_equal(np.load(path).view(harness.bf16), TABLE[IDS])
