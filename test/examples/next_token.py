# REQUIRES: transformers, cuda
# RUN: %torch_python %s %tokir_source_dir/examples/next_token.py | FileCheck %s
"""The next-token example, on a small random model that needs no download."""

import runpy
import sys

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from runner import raises

example = runpy.run_path(sys.argv[1])
torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=1001,
    hidden_size=40,
    intermediate_size=16,
    num_hidden_layers=1,
    num_attention_heads=2,
    tie_word_embeddings=True,
    initializer_range=0.2,
)
model = LlamaForCausalLM(config).requires_grad_(False)
model.model.norm.weight.normal_()
ids = torch.randint(config.vocab_size, (3, 7))

# CHECK: cpu the tokens of transformers{{$}}
# CHECK: simulator the tokens of transformers; {{[0-9]+}} kernels
# Five logits and five tokens for each of 3 sequences, from each rank.
# CHECK: ranks the tokens of transformers; all_gather of 240 bytes{{$}}
# CHECK: tokir {{[0-9.]+}} ms, PyTorch {{[0-9.]+}} ms
scores, tokens = example["compare"](model, ids, 5, list(example["PLACES"]), repeats=2)

logits = model(ids).logits[:, -1]
assert torch.equal(tokens.long(), logits.topk(5).indices)
with raises(AssertionError, "not close"):
    example["check"](scores, tokens.flip(-1), logits)

# CHECK: cpu the tokens of transformers
example["compare"](model.bfloat16(), ids, 5, ["cpu"], repeats=2)
