"""Uses an installed wheel where there is only Python. `./dev wheel check` runs it."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import tokir
from tokir import ops

assert not any(map(shutil.which, ["cc", "ld", "ld.lld", "mlir-opt"]))
SOURCE = Path(sys.argv[1])


def call(*command):
    tool = Path(sys.executable).with_name(command[0])
    return subprocess.check_output([tool, *command[1:]], text=True)


logits = np.random.default_rng(0).standard_normal((4, 1000), np.float32)
assert (ops.topk(logits, 5)[1] == np.argsort(-logits)[:, :5]).all()

# In f64, this calls the system's libm.
wide = logits.astype(np.float64)
assert np.allclose(tokir.jit(lambda x: np.tanh(x))(wide), np.tanh(wide))

assert "shard.all_to_all" in call("tokir-opt", "--tok-simplify", "--tok-shard", SOURCE)
assert "USAGE" in call("tokir-lsp-server", "--help")
for target, device in [("cpu", "cpu"), ("cuda", "sim")]:
    call("tokir-compile", SOURCE, f"--target={target}", "-o", f"{target}.so")
    inputs = []
    for i, shape in enumerate([(64, 32), (32, 8), (8, 32, 128), (8, 128, 32)]):
        np.save(f"{i}.npy", np.random.default_rng(i).standard_normal(shape, "f4") / 4)
        inputs.append(f"--input={i}.npy")
    for program, name in [(f"./{target}.so", target), (SOURCE, f"{target}-jit")]:
        call(
            "tokir-run", program, f"--device={device}", *inputs, f"--output={name}.npy"
        )
        assert np.allclose(np.load(f"{name}.npy"), np.load("cpu.npy"), atol=1e-4)
assert np.load("cpu.npy").any()
print("The wheel works.")
