# REQUIRES: torch
# RUN: %torch_python %s
"""A mixture-of-experts layer of tokir.torch, beside a loop over the experts."""

import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tokir.torch as tt
from runner import raises, run_tests
from tokir.torch._dispatch import _plan_and_fetch

torch.manual_seed(0)
EXPERTS, HIDDEN = 8, 16
states = torch.randn(3, 7, HIDDEN)
mask = torch.arange(7) < torch.tensor([[7], [2], [0]])


class Layer(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.router = tt.GroupedTopKRouter(HIDDEN, EXPERTS, 3, **options)
        self.experts = nn.Parameter(torch.randn(EXPERTS, HIDDEN, HIDDEN) / 4)

    def forward(self, x, mask=None, **layout):
        _, weights, ids = self.router(x, mask)
        rows, plan = tt.dispatch(x.flatten(0, 1), ids, EXPERTS, **layout)
        results = torch._grouped_mm(rows, self.experts, offs=plan.ends)
        return tt.combine(results, plan.slots, weights).view(x.shape)

    def in_a_loop(self, x, mask):
        tokens = x.flatten(0, 1)
        scores = (tokens @ self.router.weight.T).sigmoid()
        best, ids = scores.topk(3)
        weights = best / best.sum(1, keepdim=True) * mask.view(-1, 1)
        y = torch.zeros_like(tokens)
        for number, expert in enumerate(self.experts):
            token, k = torch.where(ids == number)
            y = y.index_add(0, token, tokens[token] @ expert * weights[token, k, None])
        return y.view(x.shape)


def step(layer, function, *arguments, **options):
    x = states.to(layer.experts.dtype).clone().requires_grad_()
    y = function(x, *arguments, **options)
    return y, *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()])


def test_forward_and_backward():
    layer = Layer()
    expected = step(layer, layer.in_a_loop, mask)
    for layout in ({}, {"align": 16}, {"capacity": 12, "align": 4}):
        assert_close(step(layer, layer, mask, **layout), expected, rtol=1e-4, atol=1e-5)


def test_the_same_bits_each_time():
    layer = Layer().bfloat16()
    first = step(layer, layer, mask, align=8)
    assert_close(step(layer, layer, mask, align=8), first, rtol=0, atol=0)


def test_one_graph_for_any_batch():
    def there_and_back(x, ids, weights):
        rows, plan = tt.dispatch(x, ids, EXPERTS, align=4)
        return tt.combine(rows.sin(), plan.slots, weights)

    compiled = torch.compile(there_and_back, fullgraph=True, dynamic=True)
    for shape in ((3, 7), (2, 5)):
        x = torch.randn(*shape, HIDDEN, requires_grad=True)
        ids, weights = torch.randint(-1, EXPERTS, (*shape, 2)), torch.rand(*shape, 2)
        y = compiled(x, ids, weights)
        total = (weights * (ids >= 0)).sum(-1, keepdim=True)
        assert_close(y, x.sin() * total)
        assert_close(torch.autograd.grad(y.sum(), x)[0], x.cos() * total)


def test_one_program_for_any_batch():
    ids = torch.zeros(9, 2).long()
    tt.dispatch(torch.ones(5, HIDDEN), ids[:5], EXPERTS)
    before = len(_plan_and_fetch.programs)
    assert tt.dispatch(torch.ones(9, HIDDEN), ids, EXPERTS)[0].shape == (18, HIDDEN)
    assert len(_plan_and_fetch.programs) == before


def test_no_tokens_and_a_single_one():
    for shape in ((0,), ()):
        x = torch.ones(*shape, HIDDEN, requires_grad=True)
        rows, plan = tt.dispatch(x, torch.zeros(*shape, 2).long(), EXPERTS)
        y = tt.combine(rows, plan.slots, torch.ones(*shape, 2))
        assert_close((y, torch.autograd.grad(y.sum(), x)[0]), (2 * x, 2 * x))


def test_padding_is_not_routed():
    for scoring in ("sigmoid", "softmax"):
        logits = torch.randn(3, 7, EXPERTS).masked_fill(~mask[..., None], torch.nan)
        logits.requires_grad_()
        weights, ids = tt.grouped_topk(
            logits, top_k=2, scoring=scoring, mask=mask.byte()
        )
        (grad,) = torch.autograd.grad(weights[..., 0].sum(), logits)
        assert (ids[~mask] == -1).all() and (ids[mask] >= 0).all()
        assert not weights[~mask].any() and not grad[~mask].any() and grad[mask].any()
        assert tt.dispatch(states, ids, EXPERTS)[1].counts.sum() == 2 * mask.sum()


def test_replay():
    layer = Layer(scoring="softmax", scale=2.5)
    with tt.record_routing(layer) as routing:
        expected = step(layer, layer, mask)
    recorded = routing["router"]
    # A new bias would change the choice, but not the weights.
    layer.router.e_score_correction_bias.normal_()
    assert not torch.equal(layer.router(states, mask)[2], recorded)
    with tt.replay_routing(layer, {"router": recorded.int()}):
        assert_close(step(layer, layer), expected, rtol=1e-4, atol=1e-5)
        again = step(layer, lambda x: checkpoint(layer, x, use_reentrant=False))
        assert_close(again, expected, rtol=1e-4, atol=1e-5)
        with raises(ValueError, r"routing: expected the shape \[7, 3\], got \[21, 3\]"):
            layer(states[:1])
    assert routing["router"] is recorded
    assert not torch.equal(layer.router(states, mask)[2], recorded)
    with raises(ValueError, "no ids for the router 'router'"):
        tt.replay_routing(layer, {}).__enter__()


def test_replay_of_an_inference():
    layer = Layer()
    with torch.inference_mode(), tt.record_routing(layer) as routing:
        layer(states)
    expected = step(layer, layer)
    with tt.replay_routing(layer, routing):
        assert_close(step(layer, layer), expected, rtol=1e-4, atol=1e-5)


def test_more_choices_than_experts():
    logits = torch.randn(1, 2, requires_grad=True)
    weights = tt.route_weights(logits, torch.tensor([[1, -1, 0, -1]]))
    expected = logits.sigmoid()[0, 1] / logits.sigmoid().sum()
    assert_close(*(torch.autograd.grad(y, logits) for y in (weights[0, 0], expected)))


def test_bad_input():
    x, ids = states[0, :3], torch.tensor([[2, 0], [-1, -1], [0, 1]])
    with raises(IndexError, "expert 0 has more choices than its capacity of 1"):
        tt.dispatch(x, ids, 3, capacity=1)
    with raises(IndexError, "id 2 is outside the 2 experts"):
        tt.dispatch(x, ids, 2)
    with raises(IndexError, "id -2 is outside the 16 experts"):
        tt.route_weights(x, ids - 1)
    with raises(IndexError, "slot 2 is outside the rows"):
        tt.combine(x[:2], ids, torch.ones(3, 2))
    with raises(ValueError, r"ids: expected the shape \[3, 2\], got \[2, 2\]"):
        tt.dispatch(x, ids[:2], 3)
    with raises(ValueError, "capacity: 6 is no multiple of align=4"):
        tt.dispatch(x, ids, 3, align=4, capacity=6)
    with raises(TypeError, "mask: expected bool or integers"):
        tt.grouped_topk(x, top_k=2, mask=torch.zeros(3))


run_tests(globals())
