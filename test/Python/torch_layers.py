# REQUIRES: torch
# RUN: %torch_python %s 1 %t
# RUN: %torch_python %s 3 %t
"""The layers of tokir.torch against PyTorch's own, alone and in gloo processes."""

import copy
import math
import os
import sys
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

import tokir.torch as tt
from runner import raises, run_tests

RANKS, STORE = int(sys.argv[1]), Path(sys.argv[2])
rank, group = 0, None
ids = torch.tensor([[1, 5, 6, 5], [0, 3, 5, 1]])


def own(x, dim):
    stride = math.ceil(x.shape[dim] / RANKS)
    return x.movedim(dim, 0)[rank * stride :][:stride].movedim(0, dim)


def check_embedding(rows=7, width=4, split="rows", sequence_dim=None, **options):
    whole, tokens = nn.Embedding(rows, width, **options), ids % rows
    layer = tt.ParallelEmbedding.from_embedding(
        whole, group=group, split=split, sequence_dim=sequence_dim
    )
    dim = ("rows", "columns").index(split)
    expected, actual = whole(tokens), layer(tokens)
    # Models add the positions in place.
    actual += 0
    grad = torch.randn_like(expected)
    expected.backward(grad)
    if sequence_dim is not None:
        expected, grad = own(expected, sequence_dim), own(grad, sequence_dim)
    actual.backward(grad)
    assert_close(actual, expected)
    assert_close(layer.gather_weight(), whole.weight)
    assert layer.weight.grad.is_sparse == whole.sparse
    assert_close(layer.weight.grad.to_dense(), own(whole.weight.grad.to_dense(), dim))


def test_embedding():
    # Over three ranks, 4 rows or columns leave the last rank none.
    for split in ("rows", "columns"):
        check_embedding(split=split, padding_idx=-2, max_norm=1.5)
        check_embedding(split=split, padding_idx=1, sparse=True)
    check_embedding(rows=4, scale_grad_by_freq=True, sequence_dim=1)
    check_embedding(split="columns", max_norm=0.8, norm_type=math.inf, padding_idx=5)


def test_initial_weights_and_checkpoints():
    layer = tt.ParallelEmbedding(7, 4, padding_idx=4, group=group)
    table = layer.gather_weight()
    assert not table[4].any() and len(table.unique(dim=0)) == 7

    model = nn.Sequential(copy.deepcopy(layer))
    whole = nn.Sequential(nn.Embedding(7, 4)).state_dict()
    model.load_state_dict(whole)
    assert_close(model(ids), whole["0.weight"][ids])
    model.load_state_dict(nn.Sequential(layer).state_dict())
    assert_close(model(ids), table[ids])
    with raises(RuntimeError, "size mismatch"):
        layer.load_state_dict(nn.Embedding(8, 4).state_dict())


def test_distributed_checkpoints():
    folder = f"{STORE}.checkpoint{RANKS}"
    rows, columns = (
        tt.ParallelEmbedding(7, 5, group=group, split=split)
        for split in ("rows", "columns")
    )
    checkpoint.save(rows.state_dict(), checkpoint_id=folder, process_group=group)
    state = columns.state_dict()
    checkpoint.load(state, checkpoint_id=folder, process_group=group)
    columns.load_state_dict(state)
    assert_close(columns.gather_weight(), rows.gather_weight())

    if group is not None:
        torch.save(rows.state_dict(), f"{folder}/{rank}.pt")
        dist.barrier(group)
        rows.load_state_dict(torch.load(f"{folder}/{rank}.pt"))
        with raises(ValueError, f"expected part {rank} of 3"):
            rows.load_state_dict(torch.load(f"{folder}/{(rank + 1) % RANKS}.pt"))


def test_a_subclass_is_not_copied_without_its_forward():
    class Scaled(nn.Embedding):
        def forward(self, ids):
            return 2 * super().forward(ids)

    with raises(TypeError, "Scaled has a `forward` of its own"):
        tt.ParallelEmbedding.from_embedding(Scaled(7, 4))


def test_the_gate_stays_in_f32_under_autocast():
    router, states = tt.GroupedTopKRouter(16, 8, 2), torch.randn(5, 16)
    with torch.autocast("cpu"):
        logits = router(states)[0]
    assert_close(logits, states @ router.weight.T)


def test_codebooks():
    layer = tt.CodebookEmbedding(8, 4, [0, 2, 4], group=group)
    table = layer.gather_weight().clone().requires_grad_()
    frames = torch.tensor([[[5, -1, -1], [1, 2, 3], [-1, -1, -1], [-1, 4, -1]]])
    terms = table[frames + torch.tensor([0, 2, 4])] * (frames >= 0)[..., None]
    for given, expected in [
        (frames, terms.sum(2)),
        (frames[..., :1], terms[:, :, 0]),
        (frames[..., 0], terms[:, :, 0]),
    ]:
        actual, grad = layer(given), torch.randn_like(expected)
        assert_close(actual, expected)
        (whole,) = torch.autograd.grad(expected, table, grad, retain_graph=True)
        assert_close(torch.autograd.grad(actual, layer.weight, grad)[0], own(whole, 0))
    with raises(ValueError, "ids: expected 1 or 3 channels"):
        layer(frames[..., :2])


def split_logits(logits, padded):
    """Padding holds NaN, which must reach no result."""
    whole = logits.clone().requires_grad_()
    spread = F.pad(logits, (0, padded - logits.shape[-1]), value=math.nan)
    return whole, own(spread, -1).clone().requires_grad_()


def check_gradient(local, whole, padded, **tolerances):
    expected = own(F.pad(whole.grad, (0, padded - whole.shape[-1])), -1)
    assert_close(local.grad, expected, **tolerances)


def test_topk():
    logits = torch.randn(3, 7)
    logits[1], logits[2, 1:] = 0, -math.inf
    for padded in (7, 12):
        whole, local = split_logits(logits, padded)
        values, best = tt.vocab_parallel_topk(local, 5, group=group, vocab_size=7)
        expected = whole.sort(descending=True, stable=True)
        assert_close((values, best), (expected.values[:, :5], expected.indices[:, :5]))
        grad = torch.randn(3, 5)
        torch.autograd.backward([values, expected.values[:, :5]], [grad, grad])
        check_gradient(local, whole, padded)


def check_loss(logits, targets, padded, **options):
    whole, local = split_logits(logits, padded)
    actual = tt.vocab_parallel_cross_entropy(
        local, targets, group=group, vocab_size=7, **options
    )
    expected = F.cross_entropy(
        whole.double(), targets, **{"reduction": "none", **options}
    )
    assert_close(actual, expected.float())
    grad = torch.rand_like(actual)
    torch.autograd.backward([actual, expected], [grad, grad])
    check_gradient(local, whole, padded, atol=1e-5, rtol=0)


def test_cross_entropy():
    logits, targets = torch.randn(4, 7), torch.tensor([6, -100, 0, 3])
    check_loss(logits, targets, 7, label_smoothing=0.1, reduction="mean")
    check_loss(logits, targets, 12)
    for offset in 1e4, 1e6, 1e8, -1e9:
        check_loss(logits + offset, targets, 12)
    logits[:2, :4], logits[2:, :4] = -math.inf, torch.tensor([1, 0, 0, -math.inf])
    check_loss(logits, targets, 12)

    local = split_logits(logits, 12)[1]
    loss = tt.vocab_parallel_cross_entropy(
        local, targets * 0 - 100, group=group, vocab_size=7, reduction="mean"
    )
    loss.backward()
    assert loss == 0 and not local.grad.any()


def test_a_compiled_training_step():
    layer = tt.ParallelEmbedding(7, 4, padding_idx=-2, max_norm=1.5, group=group)
    scattered = tt.ParallelEmbedding(7, 4, group=group, sequence_dim=1)
    columns = tt.ParallelEmbedding(7, 4, group=group, split="columns")
    parameters = [layer.weight, scattered.weight, columns.weight]
    head = torch.randn(4, 12)

    def step(ids):
        logits = own((layer(ids) + columns(ids)) @ head, -1)
        options = {"group": group, "vocab_size": 7}
        loss = tt.vocab_parallel_cross_entropy(logits, ids, **options).mean()
        best = tt.vocab_parallel_topk(logits, 5, **options)[0]
        return loss + best.sum() + scattered(ids).square().sum()

    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")
    for tokens in (ids, ids.repeat(2, 2)[:, :7].contiguous()):
        actual, expected = (
            (loss := run(tokens), *torch.autograd.grad(loss, parameters))
            for run in (compiled, step)
        )
        assert_close(actual, expected)
    assert layer.gather_weight()[ids].norm(dim=-1).max() <= 1.5 + 1e-5


def test_opcheck_with_collectives():
    if group is not None:
        x, name = torch.randn(2, 6, requires_grad=True), group.group_name
        for op, arguments in {
            "all_gather": (x, 1, 6 * rank, 6 * RANKS, name),
            "reduce_scatter": (x, 1, 2 * rank, 2, name),
        }.items():
            torch.library.opcheck(getattr(torch.ops.tokir, op), arguments)


def test_every_rank_reports_bad_input():
    for split in ("rows", "columns"):
        layer = tt.ParallelEmbedding(7, 4, max_norm=0.1, group=group, split=split)
        before = layer.weight.clone()
        with raises(IndexError, "7"):
            layer(ids + 1)
        assert torch.equal(layer.weight, before)
        layer.max_norm = None
        with raises(IndexError, "-1"):
            layer(ids - 1)
    # Also a rank that holds no column.
    for kind in (tt.ParallelEmbedding, tt.CodebookEmbedding):
        with raises(IndexError, "7"):
            kind(7, 1, group=group, split="columns")(ids + 1)
    local = own(torch.randn(2, 4, 12), -1)
    with raises(IndexError, "7"):
        tt.vocab_parallel_cross_entropy(local, ids + 1, group=group, vocab_size=7)
    if group is not None:
        with raises(ValueError, "logits: expected shards of one width"):
            tt.vocab_parallel_topk(own(torch.randn(3, 7), -1), 1, group=group)


def run_rank(number):
    global rank, group
    # The group is not the world, and its ranks are not the world's.
    dist.init_process_group(
        "gloo", STORE.absolute().as_uri(), timedelta(minutes=5), RANKS + 1, number
    )
    group, rank = dist.new_group(range(1, RANKS + 1)), number - 1
    if number:
        run_tests(globals())
    dist.barrier()
    dist.destroy_process_group()


torch.manual_seed(0)
torch.set_num_threads(1)
if RANKS == 1:
    run_tests(globals())
else:
    # Imported before the fork, so that it happens only once.
    import torch._dynamo

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    STORE.unlink(missing_ok=True)
    torch.multiprocessing.start_processes(
        run_rank, nprocs=RANKS + 1, start_method="fork"
    )
