from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

table, ids = np.arange(8, dtype=np.float32).reshape(4, 2), np.array([3, 0])
np.save("table.npy", table)
np.save("ids.npy", ids)
save_file({"wte.weight": table}, "model.safetensors")

split = "%table: tensor<4x2xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>}"
source = Path("examples/c/embed.mlir").read_text()
source = source.replace("%table: tensor<4x2xf32>", split)
Path("split.mlir").write_text(f"shard.grid @g(shape = 2)\n{source}")


def check():
    assert (np.load("states.npy") == table[ids]).all()
