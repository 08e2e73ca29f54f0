# RUN: %python %s %cc threads
"""A file that is cut short while tokir-run has it mapped gives an error."""

import numpy as np

import harness
from handmade import Program, Value

path, vector = harness.scratch_dir() / "mapped.npy", Value(np.int32, [[]])

# The last page reads as zeros past the file's end, and later pages fault.
for lost_bytes in (4, 300_000):
    np.save(path, np.ones(100_000, np.int32))
    body = f"""extern int truncate(const char *, long);
        truncate("{path}", {path.stat().st_size - lost_bytes});
        tokirRtSetResult(0, x->data, x->shape, x->globalShape);"""
    message = harness.error_of(Program([2], [vector], [vector], body).run, path)
    assert message == (
        f"tokir-run: error: '{path}' was truncated or changed while it was being read\n"
    ), message
