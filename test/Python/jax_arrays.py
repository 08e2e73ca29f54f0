# REQUIRES: jax
# RUN: env JAX_PLATFORMS=cpu %torch_python %s
"""tokir and JAX, which has an LLVM of its own, compile in turn in one process."""

import jax
import jax.numpy as jnp

from tokir import ops

table = jnp.arange(32, dtype=jnp.bfloat16).reshape(8, 4)
ids = jnp.array([[5, 0], [7, 5]])
expected = jax.jit(lambda table, ids: table[ids])(table, ids)
rows = jnp.from_dlpack(ops.embedding(table, ids))
assert rows.dtype == jnp.bfloat16 and jax.jit(jnp.array_equal)(rows, expected)
