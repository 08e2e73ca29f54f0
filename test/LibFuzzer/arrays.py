# REQUIRES: sanitizers
# RUN: rm -rf %t && mkdir -p %t/npy %t/safetensors && cd %t && %python %s
# RUN: tokir-array-fuzzer %fuzzer_flags npy
# RUN: tokir-array-fuzzer %fuzzer_flags safetensors
"""Writes the files that the fuzzer starts from."""

import numpy as np
from safetensors.numpy import save_file

from harness import bf16

ARRAYS = [
    np.arange(6).reshape(2, 3),
    np.ones((2, 1, 2), bf16),
    np.array([True, False]),
    np.array(1.5, np.float32),
    np.zeros((0, 3), np.uint16),
]
for index, array in enumerate(ARRAYS):
    tensors = {"x": array, "other": ARRAYS[2]}
    save_file(tensors, f"safetensors/{index}", metadata={"format": 'p"t'})
    with open(f"npy/{index}", "wb") as file:
        np.lib.format.write_array(file, array, (index % 3 + 1, 0))
np.save("npy/swapped", np.asfortranarray(ARRAYS[0].astype(">i2")))
