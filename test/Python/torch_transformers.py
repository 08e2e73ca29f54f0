# REQUIRES: transformers
# RUN: rm -rf %t && mkdir %t
# RUN: %torch_python %s %t
"""Models of `transformers`, with small random weights, split over 2 gloo ranks."""

import copy
import sys

import torch
from torch.distributed import init_device_mesh
from torch.distributed.tensor.parallel import parallelize_module
from torch.testing import assert_close
from transformers import Gemma2Config, Gemma2ForCausalLM, GPT2Config, GPT2LMHeadModel

import tokir.torch as tt
from ranks import run_ranks, warns
from runner import raises, run_tests

FOLDER = sys.argv[1]
mesh = None
ids = torch.tensor([[3, 50, 26, 11, 0, 25]])
tokens = {"vocab_size": 51, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}


def generate(model):
    options = {"max_new_tokens": 8, "do_sample": False, "no_repeat_ngram_size": 1}
    return model.generate(ids, attention_mask=torch.ones_like(ids), **options)


def test_gpt2_with_a_swapped_embedding():
    config = GPT2Config(n_embd=16, n_layer=1, n_head=2, n_positions=16, **tokens)
    whole = GPT2LMHeadModel(config).eval()

    def swap(**options):
        model = copy.deepcopy(whole)
        table = model.get_input_embeddings()
        model.set_input_embeddings(
            tt.ParallelEmbedding.from_embedding(table, **options)
        )
        model.tie_weights()
        return model

    model = swap(mesh=mesh)
    with raises(RuntimeError, "mixed torch.Tensor and DTensor"):
        generate(model)
    parallelize_module(model.lm_head, mesh, tt.VocabParallel(gather_output=True))
    assert model.lm_head.weight is model.transformer.wte.weight
    assert_close(generate(model), generate(whole))

    group = mesh.get_group()
    with warns("nn.Linear takes this rank's part .* `mesh=`"):
        model = swap(group=group)
    model.lm_head = tt.ParallelHead(16, 51, group=group, gather_output=True)
    model.tie_weights()
    assert_close(generate(model), generate(whole))


def test_gemma_keeps_the_scale_of_its_embedding():
    sizes = {"hidden_size": 16, "intermediate_size": 16, "head_dim": 4}
    whole = Gemma2ForCausalLM(Gemma2Config(num_hidden_layers=1, **sizes, **tokens))
    kind = type(whole.model.embed_tokens)
    assert kind.forward is not torch.nn.Embedding.forward

    style = tt.VocabParallel(gather_output=True)
    plan = {"model.embed_tokens": style, "lm_head": style}
    # A copy must use its own weights.
    model = copy.deepcopy(first := parallelize_module(copy.deepcopy(whole), mesh, plan))
    torch.nn.init.zeros_(first.lm_head.weight)
    model.tie_weights()
    assert type(model.get_input_embeddings()) is kind
    losses = [each(ids, labels=ids).loss for each in (model, whole)]
    torch.autograd.backward(losses)
    assert_close(*losses)
    assert_close(model.lm_head.weight.grad.full_tensor(), whole.lm_head.weight.grad)
    assert_close(generate(model), generate(whole))


def work(rank):
    global mesh
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    run_tests(globals())


run_ranks(2, f"{FOLDER}/store", work)
