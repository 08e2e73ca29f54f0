# REQUIRES: transformers
# RUN: %torch_python %s %tokir_source_dir/examples/generate.py | FileCheck %s
"""The generation example, on a small random model that needs no download."""

import runpy
import sys

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from runner import raises

example = runpy.run_path(sys.argv[1])
torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=5003,
    hidden_size=40,
    intermediate_size=16,
    num_hidden_layers=1,
    num_attention_heads=2,
    initializer_range=0.2,
)
model = LlamaForCausalLM(config).requires_grad_(False)
prompts = [[5, 6], [7, 8, 9], [7, 8, 9], [10]]
texts = ["7" if token % 100 == 31 else "x" for token in range(config.vocab_size)]
tokens = example["generate"](model, prompts, example["REQUESTS"], texts, steps=8)

# CHECK: the same on 1, 2 and 3 ranks
# CHECK: those of transformers
example["check"](model, prompts[0], tokens)
_, one_seed, another, constrained = tokens[3]
assert not torch.equal(one_seed, another)
assert (constrained % 100 == 31).all()
with raises(SystemExit, "disagree"):
    example["check"](model, prompts[0], tokens | {2: tokens[2].flip(0)})
with raises(SystemExit, "other tokens"):
    example["check"](model, prompts[1], tokens)
