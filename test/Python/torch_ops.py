# REQUIRES: torch
# RUN: env TORCHINDUCTOR_CACHE_DIR=%t TORCHINDUCTOR_COMPILE_THREADS=1 %torch_python %s
"""The router and the padding of tokir.torch, and PyTorch's checks of its custom ops."""

import pickle
from pathlib import Path

import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import tokir.torch as tt
from runner import raises, run_tests

torch.manual_seed(0)
ids = torch.tensor([[1, 5, 6, 5], [0, 3, 5, 1]])
mask = torch.tensor([[0, 1, 1, 0], [1, 0, 1, 1]])
grouping = {"n_group": 4, "topk_group": 2, "scale": 2.5}


def leaf(*shape):
    return torch.randn(shape, requires_grad=True)


def test_a_pickle_of_release_0_1():
    found = pickle.loads(b"ctokir.torch._router\nGroupedTopKRouter\n.")
    assert found is tt.GroupedTopKRouter
    path = Path(__file__).with_name("Inputs") / "layers-0.1.pt"
    (embed, codes, router), expected = torch.load(path, weights_only=False)
    for layer in (embed, pickle.loads(pickle.dumps(embed))):
        assert_close(router(layer(ids) + codes(ids)), expected)


def test_router():
    router, hidden = tt.GroupedTopKRouter(4, 16, 3, **grouping), leaf(2, 5, 4)
    bias = router.e_score_correction_bias.normal_(7, 0.1).clone()
    logits, weights, experts = router(hidden)

    scores = (hidden.view(10, 4) @ router.weight.T).sigmoid()
    groups = (scores + bias).view(10, 4, 4)
    dropped = groups.topk(2).values.sum(-1).topk(2, largest=False).indices
    ranks = groups.scatter(1, dropped[..., None].expand(-1, -1, 4), -torch.inf)
    assert_close(experts, ranks.flatten(1).topk(3).indices)
    expected = 2.5 * F.normalize(scores.gather(1, experts), p=1)
    assert_close((logits.sigmoid(), weights), (scores, expected))
    inputs, grad = (hidden, router.weight), torch.randn(10, 3)
    assert_close(*(torch.autograd.grad(y, inputs, grad) for y in (weights, expected)))

    assert router.bfloat16().weight.dtype == torch.bfloat16
    assert torch.equal(router.e_score_correction_bias, bias)


def test_a_router_that_scores_in_16_bits():
    # In bf16 the scores are equal, so the lower id wins.
    logits = torch.tensor([[3.0, 3.001]], requires_grad=True)
    assert tt.grouped_topk(logits, top_k=1)[1].item() == 1
    router = tt.GroupedTopKRouter(2, 2, 1, score_type=torch.bfloat16)
    router.load_state_dict({"weight": torch.eye(2)}, strict=False)
    _, weight, expert = router(logits)
    assert (weight.item(), expert.item()) == (logits[0, 0].sigmoid().bfloat16(), 0)
    expected = torch.autograd.grad(logits[0, 0].sigmoid(), logits)
    assert_close(torch.autograd.grad(weight, logits), expected, atol=0, rtol=2e-2)


def test_the_indices_of_an_attention_bias():
    mask = (torch.arange(40) < torch.tensor([[17], [3]])).long()
    x, indices = leaf(2, 40, 4), tt.make_attention_bias(mask, 2)[0]
    packed = tt.unpad(x, indices)
    assert_close(packed, torch.cat([x[0, :32], x[1, :16]]))
    padded, grad = tt.pad(packed, indices, 2, 40), torch.randn(2, 40, 4)
    padded.backward(grad)
    is_kept = (torch.arange(40) < torch.tensor([[32], [16]]))[..., None]
    assert_close((padded, x.grad), (x * is_kept, grad * is_kept))


def test_unpad_and_pad():
    x = leaf(2, 4, 4)
    packed, indices, cu_seqlens, longest, used = tt.unpad_input(x, mask)
    assert_close(packed, x[mask.bool()])
    assert_close(indices, torch.tensor([1, 2, 4, 6, 7]))
    assert_close(
        (cu_seqlens, used), [torch.tensor(v).int() for v in ([0, 2, 5], [2, 3])]
    )
    assert longest == 3 and isinstance(longest, int)
    padded, grad = tt.pad_input(packed, indices, 2, 4), torch.randn(2, 4, 4)
    padded.backward(grad)
    assert_close((padded, x.grad), (x * mask[..., None], grad * mask[..., None]))

    unused = torch.tensor([[1, 0, 0, 1], [0, 0, 0, 0]])
    packed, _, cu_seqlens, longest, used = tt.unpad_input(x, mask, unused)
    assert_close(packed, x[(mask + unused).bool()])
    assert (cu_seqlens.tolist(), longest, used.tolist()) == ([0, 4, 7], 4, [2, 3])


def test_the_four_attention_masks():
    mask = (torch.arange(40) < torch.tensor([[17], [0], [33], [16]])).long()
    for packed, slots in [(True, [32, 16, 40, 16]), (False, [40] * 4)]:
        rows = [row[:count] for row, count in zip(mask, slots, strict=True)]
        pairs = [row.outer(row).flatten().repeat(2) for row in rows]
        kept = torch.arange(40) < torch.tensor(slots)[:, None]
        for per_pair, is_real in [(False, rows), (True, pairs)]:
            indices, bias, seqlens, count = tt.make_attention_bias(
                mask, 2, packed=packed, per_pair=per_pair
            )
            assert_close(indices, kept.flatten().nonzero()[:, 0])
            assert_close(bias, (torch.cat(is_real).half() - 1) * 10000)
            assert (seqlens.tolist(), count) == (slots, sum(slots))


def test_opcheck():
    table, logits, grad = leaf(7, 4), leaf(2, 4, 12), torch.randn(2, 4, 4)
    frames, indices = ids[..., None], torch.tensor([1, 2, 4, 6, 7])
    chosen, tokens = torch.tensor([[0, 5, 3]]), torch.rand(2, 4)
    weighting = "sigmoid", True, 2.5
    for name, arguments in {
        "embedding": (table, ids, 7, 0, 5, False, False, None),
        "embedding_grad": (grad, ids, 7, 7, 0, 5, False),
        "embedding_sparse_grad": (grad, ids, 7, 0, 1, False),
        "embedding_renorm_": (table.detach().clone(), ids, 7, 0, 1.5, 2.0, None),
        "codebook_sum": (table, frames, 7, 0, [0], None),
        "codebook_sum_grad": (grad, frames, 7, 7, 0, [0]),
        "grouped_topk": (leaf(1, 16), torch.rand(16), 3, 4, 2, "top2_sum", *weighting),
        "grouped_topk_grad": (torch.rand(1, 3), torch.rand(1, 16), chosen, *weighting),
        "route_weights": (leaf(1, 16), chosen, *weighting, None),
        "dispatch": (leaf(1, 4), chosen, 6, 2, None),
        "combine": (table, chosen, leaf(1, 3)),
        "combine_grad": (grad[0, :1], table.detach(), chosen, torch.rand(1, 3)),
        "topk": (logits, 5, 7, 0, None),
        "cross_entropy": (logits, ids, 7, 0, -100, 0.0, None),
        "cross_entropy_with_remainder": (logits, ids, 7, 0, -100, 0.0, None),
        "cross_entropy_grad": (
            tokens,
            logits.detach(),
            ids,
            tokens + 5,
            7,
            0,
            -100,
            0.0,
        ),
        "mask_logits": (logits, ids[..., None].int(), -9.0, 7, 0, None),
        "unpad_plan": (mask, 1, 0),
        "unpad": (leaf(2, 4, 4), indices),
        "pad": (leaf(5, 4), indices, 2, 4),
        "key_bias": (mask, indices, -1e4, torch.half),
        "pair_bias": (
            mask,
            indices,
            torch.tensor([0, 2, 5]).int(),
            2,
            -1e4,
            torch.half,
        ),
    }.items():
        torch.library.opcheck(getattr(torch.ops.tokir, name), arguments)


def test_inductor_takes_the_whole_graph():
    embed = tt.ParallelEmbedding(7, 4, padding_idx=5, max_norm=1.5)
    codes = tt.CodebookEmbedding(7, 4, [0])
    router = tt.GroupedTopKRouter(4, 16, 3, **grouping)
    parameters = [embed.weight, codes.weight, router.weight]

    def step(ids, mask):
        packed, indices, _, longest, _ = tt.unpad_input(embed(ids) + codes(ids), mask)
        weights = tt.pad_input(router(packed)[1], indices, *ids.shape)
        losses = tt.vocab_parallel_cross_entropy(weights, ids % 3)
        bias = tt.make_attention_bias(mask, 2, per_pair=True)[1]
        return losses, longest, bias

    results = []
    for run in (torch.compile(step, fullgraph=True), step):
        losses, *others = run(ids, mask)
        results.append(
            [losses, *others, *torch.autograd.grad(losses.sum(), parameters)]
        )
    assert_close(*results)


def test_calls_without_gradients():
    layer, logits, bias = tt.ParallelEmbedding(7, 4), leaf(2, 16), torch.rand(16)

    def step(ids, logits):
        routes = (tt.grouped_topk(logits, b, top_k=3, **grouping) for b in (bias, None))
        return layer(ids), *routes

    expected = step(ids, logits)
    layer.requires_grad_(False)
    with torch.no_grad():
        assert_close(step(ids, logits), expected, rtol=0, atol=0)
        with raises(IndexError, "7"):
            layer(ids + 1)
        with raises(TypeError, "top_k: expected an int"):
            tt.grouped_topk(logits, top_k=3.0, **grouping)
        test_bad_input()
        # They take a shortcut, but not past anything that is watching.
        for trace in (make_fx(step), lambda *x: torch.jit.trace(step, x)):
            assert_close(trace(ids * 0, logits * 0)(ids, logits), expected)
        with torch.profiler.profile() as profile:
            layer(ids)
        assert "tokir::embedding" in {event.name for event in profile.events()}
        assert_close(torch.vmap(layer)(ids), expected[0])
        assert layer.to("meta")(ids.to("meta")).shape == (2, 4, 4)


def test_other_derivatives_are_refused():
    def loss(logits):
        return tt.vocab_parallel_cross_entropy(logits, ids).sum()

    logits = leaf(2, 4, 7)
    with raises(NotImplementedError, "logits: .* no forward-mode"):
        torch.func.jvp(loss, (logits,), (logits,))

    def slope(logits):
        one = torch.ones(())
        return torch.func.jvp(lambda scale: loss(logits) * scale, (one,), (one,))[1]

    with raises(NotImplementedError, "logits: .* no forward-mode"):
        torch.func.jvp(slope, (logits,), (logits,))
    (grad,) = torch.autograd.grad(loss(logits), logits, create_graph=True)
    with raises(RuntimeError, "no autograd formula"):
        grad.sum().backward()


def test_bad_input():
    layer, x = tt.ParallelEmbedding(7, 4), torch.zeros(2, 4, 4)
    indices = torch.tensor([0, 8])
    for kind, message, call in [
        (TypeError, "ids: expected a tensor", lambda: layer([1])),
        (TypeError, "ids: .* got torch.float32", lambda: layer(x)),
        (TypeError, "ids: expected a tensor on cpu", lambda: layer(ids.to("meta"))),
        (TypeError, "ids: expected a dense", lambda: layer(ids.to_sparse())),
        (TypeError, "group: ", lambda: tt.ParallelEmbedding(7, 4, group=0)),
        (ValueError, "split: ", lambda: tt.ParallelEmbedding(7, 4, split="both")),
        (ValueError, "padding_idx: ", lambda: tt.ParallelEmbedding(7, 4, 7)),
        (
            ValueError,
            "ids: .* no dimension 2",
            lambda: tt.ParallelEmbedding(7, 4, sequence_dim=2)(ids),
        ),
        (ValueError, "hidden_states: ", lambda: tt.GroupedTopKRouter(8, 4, 2)(x)),
        (ValueError, "top_k", lambda: tt.GroupedTopKRouter(4, 4, 5)(x)),
        (ValueError, "k: expected at most 4", lambda: tt.vocab_parallel_topk(x, 5)),
        (ValueError, "targets: ", lambda: tt.vocab_parallel_cross_entropy(x, ids[0])),
        (TypeError, "attention_mask: ", lambda: tt.unpad_input(x, mask.float())),
        (ValueError, "attention_mask: ", lambda: tt.unpad_input(x, mask[:, :3])),
        (ValueError, "indices: ", lambda: tt.pad_input(x[0], indices, 2, 4)),
        (ValueError, "indices: ", lambda: tt.unpad(x, ids)),
        (ValueError, "weight: ", lambda: tt.embedding(ids, x)),
        (TypeError, "bits: ", lambda: tt.token_mask(x, ids)),
        (ValueError, "bits: ", lambda: tt.token_mask(x, ids.int())),
        (TypeError, "score_type: ", lambda: tt.grouped_topk(x, top_k=1, score_type=1)),
        (IndexError, "8", lambda: tt.pad_input(x[0, :2], indices, 2, 4)),
    ]:
        with raises(kind, message):
            call()


run_tests(globals())
