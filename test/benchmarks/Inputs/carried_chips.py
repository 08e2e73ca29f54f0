"""Run with a bundle's package, which carries the layers' programs for sm_90 alone."""

import numpy as np

import tokir

table = np.random.default_rng(0).random((1001, 64), np.float32)
ids = np.int64([[1000, 0, 7]])
for chip in (None, "sm_90", "sm_100", "sm_80"):
    embed = tokir.jit(tokir.ops.embedding, device="sim", chip=chip)
    try:
        np.testing.assert_array_equal(embed(table, ids), table[ids])
        print(f"{chip}: runs {embed.programs[0].chip}")
    except FileNotFoundError as error:
        print(f"{chip}: {error}")
