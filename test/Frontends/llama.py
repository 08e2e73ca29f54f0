# REQUIRES: torch, transformers
# RUN: env PYTHONPATH=%S/Inputs:%tokir_source_dir/examples:%S/../utils %torch_python %s
"""A Llama from torch-mlir, with Megatron's shardings, beside that of transformers."""

from pathlib import Path

import torch
from export import Llama

import harness

SPLITS = [
    "ids:[[0]]",
    "*embed_tokens*:[[1]]",
    "*_proj.weight:[[1]]",
    "*.o_proj.weight:[[],[1]]",
    "*.down_proj.weight:[[],[1]]",
    "*lm_head*:[[1]]",
]

torch.manual_seed(0)
model, ids = Llama(), torch.randint(256, (4, 16))
weights = [weight.detach().normal_(std=0.2).numpy() for weight in model.parameters()]
expected = model(ids).detach().numpy()

exported = Path(__file__).parent / "Inputs/torch/llama.mlir"
split = harness.opt(exported, f"--tok-annotate=grid=2x4 args={','.join(SPLITS)}")
result = harness.run(split, [ids.numpy(), *weights])
harness.assert_equal(result.outputs[0], expected, 1e-4)
# The hidden states of half the batch: after the lookup, the attention and the MLP.
assert result.collectives == [("all_reduce", 2 * 16 * 64 * 4)] * 3, result.collectives
