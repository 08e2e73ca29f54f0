# REQUIRES: transformers
# RUN: %torch_python %s
"""tokir.torch inside models of `transformers`, with small random weights."""

import copy
import runpy
from pathlib import Path

import torch
import transformers
from torch.testing import assert_close
from transformers import BertConfig, BertModel, DeepseekV3Config
from transformers.models.deepseek_v3.modeling_deepseek_v3 import DeepseekV3MoE

import tokir.torch
from runner import run_tests

torch.manual_seed(0)


def test_the_sampler_keeps_what_the_logits_processors_keep():
    draws, ids = 20_000, torch.randint(200, (1, 30))
    for temperature, top_k, top_p, min_p in [
        (1.0, 200, 0.8, 0.0),
        (0.7, 20, 0.9, 0.0),
        (1.5, 40, 0.95, 0.2),
        (2.0, 5, 1.0, 0.01),
    ]:
        logits = 1.5 * torch.randn(1, 200)
        processors = [
            transformers.RepetitionPenaltyLogitsProcessor(1.3),
            transformers.TemperatureLogitsWarper(temperature),
            transformers.TopKLogitsWarper(top_k),
            transformers.TopPLogitsWarper(top_p),
            transformers.MinPLogitsWarper(min_p),
        ]
        kept = transformers.LogitsProcessorList(processors)(ids, logits)[0].isfinite()
        penalized = tokir.torch.penalize(logits, ids, ids[:, :0], repetition=1.3)
        assert_close(penalized, processors[0](ids, logits))
        filters = {"top_k": top_k, "top_p": top_p, "min_p": min_p, "top_p_of": "top_k"}
        tokens = tokir.torch.sample(
            penalized.expand(draws, -1),
            torch.arange(draws),
            0,
            temperature=temperature,
            **filters,
        )
        assert_close(tokens.unique(), kept.nonzero()[:, 0])


def test_the_router_replaces_deepseek_v3s():
    config = DeepseekV3Config(
        hidden_size=32, moe_intermediate_size=4, experts_implementation="eager"
    )
    theirs = DeepseekV3MoE(config)
    for weight in theirs.state_dict().values():
        weight.normal_(std=0.2)
    ours = copy.deepcopy(theirs)
    ours.gate = tokir.torch.GroupedTopKRouter(
        config.hidden_size,
        config.n_routed_experts,
        config.num_experts_per_tok,
        n_group=config.n_group,
        topk_group=config.topk_group,
        renormalize=config.norm_topk_prob,
        scale=config.routed_scaling_factor,
    )
    ours.load_state_dict(theirs.state_dict())

    hidden = torch.randn(4, 16, 32, requires_grad=True)
    results = []
    for block in (ours, theirs):
        logits, weights, experts = block.gate(hidden)
        # transformers leaves a token's experts in no order.
        experts, order = experts.sort()
        output = block(hidden)
        grads = torch.autograd.grad(output.square().sum(), [hidden, block.gate.weight])
        results.append([logits, experts, weights.gather(1, order), output, *grads])
    assert_close(*results, rtol=1e-4, atol=1e-5)


def test_the_bert_example():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "bert.py"))
    config = BertConfig(
        vocab_size=100, hidden_size=24, num_hidden_layers=1, intermediate_size=8
    )
    mask = (torch.arange(9) < torch.tensor([[3], [9], [5]])).long()
    ids = torch.randint(1, 100, mask.shape) * mask
    example["compare"](BertModel(config).eval(), ids, mask)


run_tests(globals())
