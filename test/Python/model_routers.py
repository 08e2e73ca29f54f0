# REQUIRES: transformers
# RUN: %torch_python %s
"""take_over_routers, on small random models of `transformers`."""

import copy
import pickle

import torch
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForCausalLM

import tokir.torch as tt
from runner import raises, run_tests

torch.manual_seed(0)
ids = torch.randint(50, (3, 40))
DEEPSEEK = {
    "n_routed_experts": 8,
    "n_group": 4,
    "topk_group": 2,
    "routed_scaling_factor": 2.5,
    "first_k_dense_replace": 0,
    **dict.fromkeys(["kv_lora_rank", "q_lora_rank", "v_head_dim"], 8),
}
FAMILIES = [
    ("deepseek_v2", DEEPSEEK | {"topk_method": "greedy"}),
    ("deepseek_v2", DEEPSEEK | {"topk_method": "group_limited_greedy"}),
    ("deepseek_v3", DEEPSEEK),
    ("deepseek_v3", DEEPSEEK | {"norm_topk_prob": False}),
    ("qwen3_moe", {"num_experts": 8, "norm_topk_prob": False}),
    ("qwen3_moe", {"num_experts": 8, "norm_topk_prob": True}),
    ("mixtral", {"num_local_experts": 8}),
    ("gpt_oss", {"num_local_experts": 8}),
]


def make_model(family, options, top_k=3):
    config = AutoConfig.for_model(
        family,
        vocab_size=50,
        hidden_size=16,
        num_experts_per_tok=top_k,
        **dict.fromkeys(["intermediate_size", "moe_intermediate_size"], 8),
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads"], 2),
        num_key_value_heads=2,
        **options,
    )
    model = AutoModelForCausalLM.from_config(config, experts_implementation="eager")
    for tensor in model.state_dict().values():
        tensor.normal_(std=0.3)
    return model


def get_router(model):
    block = model.model.layers[0].mlp
    return block.router if hasattr(block, "router") else block.gate


def train_step(model):
    model.zero_grad()
    outputs = model(ids, labels=ids, output_router_logits=True)
    outputs.loss.backward()
    grads = {name: x.grad for name, x in model.named_parameters()}
    return outputs.loss, outputs.logits, outputs.get("router_logits"), grads


def calls_tokir(function):
    with torch.profiler.profile() as profile:
        function()
    return any(event.name == "tokir::grouped_topk" for event in profile.events())


def test_forward_and_backward():
    for family, options in FAMILIES:
        for top_k in (3, 1):
            print(family, top_k)
            model = make_model(family, options, top_k)
            expected, state = train_step(model), copy.deepcopy(model.state_dict())
            tt.take_over_routers(model, renormalize_top_1=True)
            assert_close(train_step(model), expected, rtol=1e-4, atol=1e-5)
            assert_close(model.state_dict(), state)
        assert calls_tokir(lambda model=model: model(ids))


def test_a_replay_outlasts_a_change_of_the_gates():
    for family, options in FAMILIES:
        model = make_model(family, options)
        tt.take_over_routers(model)
        with tt.record_routing(model) as routing:
            expected = train_step(model)
        with tt.replay_routing(model, routing):
            assert_close(train_step(model), expected, rtol=1e-4, atol=1e-5)
            get_router(model).weight.detach().neg_()
            with tt.record_routing(model) as replayed:
                model(ids)
        assert len(routing) == 2
        assert_close(replayed, routing)


def test_a_lone_expert_keeps_its_score():
    router = get_router(make_model(*FAMILIES[-2], top_k=1))
    tt.take_over_routers(router)
    logits, weights, _ = router(torch.randn(5, 16))
    assert_close(weights[:, 0], logits.softmax(-1).amax(-1))


def test_the_gates_type():
    states = torch.randn(500, 16).bfloat16()
    for family, options in FAMILIES:
        router = get_router(make_model(family, options)).bfloat16()
        logits, weights, _ = router(states)
        tt.take_over_routers(router, own_gate_type=True)
        found = router(states)
        assert torch.equal(found[0], logits)
        # Equal logits leave the choice of experts open, but not their weights.
        assert_close(found[1].sort().values, weights.sort().values)
        tt.take_over_routers(router)
        found = router(states)
        assert (found[0].dtype, found[1].dtype) == (torch.float32, weights.dtype)


def test_a_copy_has_its_own_gate():
    router, states = get_router(make_model(*FAMILIES[2])), torch.randn(5, 16)
    tt.take_over_routers(router)
    for other in (copy.deepcopy(router), pickle.loads(pickle.dumps(router))):
        other.weight.detach().neg_()
        assert_close(other(states)[0], -router(states)[0])
    compiled = torch.compile(router, backend="aot_eager", fullgraph=True)
    assert_close(compiled(states), router(states))


def test_other_routers_are_refused():
    model = make_model(*FAMILIES[-2])
    model.extra = make_model("olmoe", {"num_experts": 8})
    with raises(
        ValueError, r"extra\.model\.layers\.0\.mlp\.gate: OlmoeTopKRouter is not"
    ):
        tt.take_over_routers(model)
    assert not calls_tokir(lambda: model(ids))

    router = get_router(model)
    with raises(ValueError, "found no router in Linear"):
        tt.take_over_routers(model.lm_head)
    with raises(ValueError, "Noisy is not one of"):
        tt.take_over_routers(type("Noisy", (type(router),), {})(model.config))
    router.forward = router.forward
    with raises(ValueError, "something else has replaced its forward"):
        tt.take_over_routers(router)
    with raises(ValueError, "topk_method 'noaux_tc' is not known"):
        tt.take_over_routers(
            make_model("deepseek_v2", DEEPSEEK | {"topk_method": "noaux_tc"})
        )


run_tests(globals())
