"""Writes what torch-mlir and IREE make of small models, into torch/ and jax/.

The tests read those files, and so need neither tool. To renew them, install
`torch-mlir` and `iree-base-compiler` beside PyTorch and JAX, and run this with
the project's examples on PYTHONPATH. A folder as an argument takes the files instead.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from transformers import LlamaConfig, LlamaForCausalLM

from export_model import from_jax, from_torch

TABLE = np.zeros((50, 8), np.float32)
IDS = np.zeros((4, 3), np.int32)
LOGITS = np.zeros((4, 50), np.float32)
HALF_TABLE = TABLE.astype(np.float16)
TOKENS = np.zeros(4, np.int32)

TORCH = {
    "embedding": (lambda t, i: F.embedding(i, t), TABLE, IDS),
    "wrapped": (lambda t, i: t[i], TABLE, IDS),
    "clamped": (lambda t, i: F.embedding(i.clamp(0, 49), t), TABLE, IDS),
    "filled": (
        lambda t, i: torch.where((i >= 0)[..., None], t[i.clamp(min=0)], -2.0),
        TABLE,
        IDS,
    ),
    "index_select": (lambda t, i: t.index_select(0, i), TABLE, TOKENS),
    "sum": (lambda t, i: F.embedding(i, t).sum(1), TABLE, IDS),
    "argmax": (lambda x: x.argmax(-1), LOGITS),
    "max": (lambda x: x.max(-1, keepdim=True)[:], LOGITS),
    "argmin": (lambda x: x.argmin(-1), LOGITS),
    "first_argmax": (lambda x: x.T.argmax(0), LOGITS),
    "cut_argmax": (lambda x: x[:, :47].argmax(-1), LOGITS),
    "cut_softmax": (lambda x: x[:, :47].softmax(-1).amax(-1), LOGITS),
    "tied_head": (lambda t, i: F.embedding(i, t) @ t.T, TABLE, TOKENS),
    "greedy": (
        lambda t, i: (F.embedding(i, t) @ t.T)[..., :47].argmax(-1),
        TABLE,
        IDS,
    ),
}

JAX = {
    "wrapped": (lambda t, i: t[i], TABLE, IDS),
    "take": (lambda t, i: jnp.take(t, i, axis=0), TABLE, IDS),
    "clamped": (lambda t, i: jnp.take(t, i, axis=0, mode="clip"), TABLE, IDS),
    "filled": (lambda t, i: t.at[i].get(mode="fill", fill_value=-2), TABLE, IDS),
    "half_sum": (lambda t, i: t[i].sum(1), HALF_TABLE, IDS),
    "tokens": (lambda t, i: t[i], TABLE, TOKENS),
    "sum": (lambda t, i: t[i].sum(1), TABLE, IDS),
    "argmax": (lambda x: x.argmax(-1), LOGITS),
    "argmin": (lambda x: x.argmin(-1), LOGITS),
    "cut_argmax": (lambda x: x[:, :47].argmax(-1), LOGITS),
    "cut_softmax": (lambda x: jax.nn.softmax(x[:, :47]).max(-1), LOGITS),
    "greedy": (lambda t, i: (t[i] @ t.T)[..., :47].argmax(-1), TABLE, IDS),
}


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class Llama(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = LlamaConfig(
            vocab_size=256,
            hidden_size=64,
            intermediate_size=128,
            num_hidden_layers=1,
            num_attention_heads=8,
            num_key_value_heads=4,
            attn_implementation="eager",
        )
        self.llama = LlamaForCausalLM(config).eval()

    def forward(self, ids):
        length = ids.shape[1]
        mask = torch.full((1, 1, length, length), -torch.inf).triu(1)
        positions = torch.arange(length)[None]
        return self.llama(ids, mask, positions, use_cache=False).logits


def named(arrays):
    names = ["logits"] if len(arrays) == 1 else ["table", "ids"]
    return dict(zip(names, arrays, strict=True))


def as_tensor(array):
    tensor = torch.from_numpy(array)
    return tensor if tensor.is_floating_point() else tensor.long()


def save(tool, name, text):
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent, tool)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.mlir").write_text(text.rstrip() + "\n")


if __name__ == "__main__":
    for name, (function, *arrays) in TORCH.items():
        tensors = named([as_tensor(array) for array in arrays])
        save("torch", name, from_torch(Function(function), **tensors))
    save("torch", "llama", from_torch(Llama(), ids=torch.zeros(4, 16).long()))
    for name, (function, *arrays) in JAX.items():
        save("jax", name, from_jax(function, **named(arrays)))
