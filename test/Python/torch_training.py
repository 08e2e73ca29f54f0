# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t
# RUN: env TORCHINDUCTOR_CACHE_DIR=%t/inductor TORCHINDUCTOR_COMPILE_THREADS=1 \
# RUN:   %torch_python %s %t
"""Split models train as one device does, with the rest of PyTorch, on 4 gloo ranks."""

import copy
import sys
from collections import OrderedDict

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch.nn.functional as F
from torch import nn
from torch.distributed import init_device_mesh
from torch.distributed._composable.replicate_with_fsdp import replicate
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.experimental import implicit_replication
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tokir.torch as tt
from ranks import run_ranks, warns
from runner import raises, run_tests

FOLDER = sys.argv[1]
# On 2 ranks the rows lie as 5 and 4, and on 4 as 3, 3, 3 and 0.
VOCAB, HIDDEN = 9, 8
grid = pair = quad = None
batches = torch.randint(VOCAB, (6, 2, 4, 6), generator=torch.Generator().manual_seed(0))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCAB, HIDDEN, padding_idx=7)
        # PyTorch 2.10 does not clip the gradients of a sequence-parallel norm.
        self.norm = nn.LayerNorm(HIDDEN, elementwise_affine=False)
        self.up, self.down = nn.Linear(HIDDEN, 16), nn.Linear(16, HIDDEN)
        self.head = nn.Linear(HIDDEN, VOCAB)
        self.head.weight = self.embed.weight

    def forward(self, ids):
        states = self.embed(ids)
        return self.head(states + self.down(self.up(self.norm(states)).tanh()))


def make(seed=0):
    torch.manual_seed(seed)
    return Model()


def split(model, mesh, **options):
    plan = {name: tt.VocabParallel(**options) for name in ("embed", "head")}
    return parallelize_module(model, mesh, plan)


def swap(model, **options):
    model.embed = tt.ParallelEmbedding.from_embedding(model.embed, **options)
    model.head = tt.ParallelHead.from_linear(model.head, **options)
    model.head.weight = model.embed.weight
    return model


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def split_loss(model, ids, targets, **options):
    logits = model(ids)
    return tt.vocab_parallel_cross_entropy(
        logits, targets, 0.1, reduction="mean", **options
    )


def plain_loss(model, ids, targets):
    return F.cross_entropy(model(ids).float().mT, targets, label_smoothing=0.1)


def make_optimizer(model, **options):
    # A larger eps keeps rounding in tiny gradients from deciding a step.
    return torch.optim.AdamW(model.parameters(), lr=0.05, eps=1e-4, **options)


def train(model, loss_of, steps=batches, optimizer=None, clip=None, data=None):
    """Returns the losses, the gradients' norms and the last weights."""
    optimizer, history = optimizer or make_optimizer(model), []
    for ids, targets in steps:
        if data is not None:
            ids, targets = (x.chunk(2)[data.get_local_rank()] for x in (ids, targets))
        optimizer.zero_grad()
        loss = loss_of(model, ids, targets)
        loss.backward()
        with implicit_replication():
            norm = (clip or nn.utils.clip_grad_norm_)(model.parameters(), 1)
            optimizer.step()
        loss = loss.detach()
        if data is not None:
            dist.all_reduce(loss.div_(2), group=data.get_group())
        history.append((loss, whole(norm)))
    state = getattr(model, "module", model).state_dict()
    return history, {name: whole(value) for name, value in state.items()}


def check(actual, expected=None, tolerance=2e-4):
    expected = expected or train(make(), plain_loss)
    assert_close(actual, expected, atol=tolerance, rtol=tolerance)


def test_adamw_with_clipping():
    for mesh in (pair, quad):
        model = split(make(), mesh)
        assert (type(model.embed), type(model.head)) == (nn.Embedding, nn.Linear)
        assert model.head.weight is model.embed.weight
        check(train(model, split_loss))
        weight = model.embed.weight
        assert weight.placements == weight.grad.placements == (Shard(0),)
    check(train(split(make(), quad, gather_output=True), plain_loss))
    for kind in ("foreach", "fused"):
        model = swap(make(), mesh=quad)
        check(train(model, split_loss, optimizer=make_optimizer(model, **{kind: True})))


def test_a_group_with_its_head():
    options = {"group": quad.get_group()}

    def loss_of(*arguments):
        return split_loss(*arguments, vocab_size=VOCAB, **options)

    with warns():
        actual = train(swap(make(), **options), loss_of, clip=tt.clip_grad_norm_)
    check(actual)


def test_autocast():
    def in_bf16(loss_of):
        return torch.autocast("cpu", torch.bfloat16)(loss_of)

    model = split(make(), pair)
    assert in_bf16(model)(batches[0, 0]).dtype == torch.bfloat16
    expected = train(make(), in_bf16(plain_loss))
    check(train(model, in_bf16(split_loss)), expected, tolerance=3e-2)


def test_activation_checkpointing():
    def loss_of(*arguments):
        return checkpoint(split_loss, *arguments, use_reentrant=False)

    check(train(split(make(), quad), loss_of))


def test_initialisation_on_the_meta_device():
    for convert in (
        lambda model: split(model, quad),
        lambda model: swap(model, mesh=quad),
        lambda model: fully_shard(split(model, pair), mesh=grid["dp"]),
    ):
        with torch.device("meta"):
            model = Model()
        model = convert(model).to_empty(device="cpu")
        assert model.head.weight is model.embed.weight
        torch.manual_seed(0)
        model.head.reset_parameters()
        assert len(whole(model.head.bias).unique()) == VOCAB
        model.embed.reset_parameters()
        table = whole(model.embed.weight)
        assert not table[7].any() and len(table.unique(dim=0)) == VOCAB
        # The layers that come later must draw the same on every rank.
        draws = [None] * 4
        dist.all_gather_object(draws, torch.rand(()).item())
        assert len(set(draws)) == 1
        if not isinstance(model.up.weight, DTensor):
            model.load_state_dict(make().state_dict())
            check(train(model, split_loss))


def test_data_parallelism_on_a_second_axis():
    data = grid["dp"]
    options = {"data": data, "clip": tt.clip_grad_norm_}
    for wrap in (fully_shard, replicate):
        check(train(wrap(split(make(), pair), mesh=data), split_loss, **options))
    # PyTorch's clipping needs all parameters on one mesh.
    model = fully_shard(split_with_the_body(make(), pair), mesh=data)
    check(train(model, split_loss, data=data))

    with warns("weight: DDP has replaced", "bias: DDP has replaced"):
        model = DistributedDataParallel(split(make(), pair), device_mesh=data)
    check(train(model, split_loss, **options))
    with warns("weight: DDP has replaced", "bias: DDP has replaced"):
        model = copy.deepcopy(split(make(), pair))
        model = DistributedDataParallel(model, device_mesh=data)
    check(train(model, split_loss, **options))
    model = swap(make(), group=pair.get_group())
    model.head.gather_output = True
    model = DistributedDataParallel(model, process_group=data.get_group())
    check(train(model, plain_loss, **options))


def split_with_the_body(model, mesh):
    tokens = {"sequence_dim": 1, "use_local_output": False}
    plan = {
        "embed": tt.VocabParallel(**tokens),
        "norm": SequenceParallel(),
        "up": ColwiseParallel(input_layouts=Shard(1)),
        "down": RowwiseParallel(output_layouts=Shard(1), use_local_output=False),
        "head": tt.VocabParallel(**tokens),
    }
    return parallelize_module(model, mesh, plan)


def test_a_parallel_body():
    check(train(split_with_the_body(make(), pair), split_loss))
    plan = {"up": ColwiseParallel(), "down": RowwiseParallel()}
    check(train(split(parallelize_module(make(), quad, plan), quad), split_loss))


def test_clipping_a_sequence_parallel_norm():
    model, expected = make(), make()
    model.norm, expected.norm = nn.LayerNorm(HIDDEN), nn.LayerNorm(HIDDEN)
    actual = train(
        split_with_the_body(model, pair), split_loss, clip=tt.clip_grad_norm_
    )
    check(actual, train(expected, plain_loss))


def test_layers_inside_a_split_module_stay_whole():
    # The inner layers have as many rows as a rank's part.
    class Table(nn.Embedding):
        def __init__(self):
            super().__init__(8, 4)
            self.positions = nn.Embedding(4, 4)

        def forward(self, ids):
            rows = F.embedding(ids, 2 * self.weight, padding_idx=-1)
            return rows + self.positions(torch.arange(len(ids)))

    class Head(nn.Linear):
        def __init__(self):
            super().__init__(4, 8)
            self.dense = nn.Linear(4, 4)

        def forward(self, states):
            return F.linear(
                input=self.dense(states), weight=self.weight, bias=self.bias
            )

    torch.manual_seed(0)
    expected = nn.Sequential(OrderedDict(embed=Table(), head=Head()))
    models = split(copy.deepcopy(expected), pair, gather_output=True), expected
    results = [model(torch.tensor([1, 5, 7])) for model in models]
    assert_close(*results)
    sum(results).square().sum().backward()
    assert_close(*([whole(p.grad) for p in model.parameters()] for model in models))


def test_a_weight_that_is_split_otherwise_is_refused():
    head = nn.Linear(1, 8, bias=False)
    with warns("nn.Linear takes this rank's part"):
        head.weight = count_to(8, group=pair.get_group()).weight
    with raises(ValueError, "module: its weight is one rank's part"):
        parallelize_module(head, pair, tt.VocabParallel())
    # On the first rank, both have 4 rows.
    head = tt.ParallelHead(1, 8, mesh=pair)
    head.weight = count_to(7, mesh=pair).weight
    with raises(ValueError, "weight: expected 8 along dimension 0, got 7"):
        head(torch.ones(1))
    table = distribute_tensor(torch.ones(VOCAB, 1), pair, [Replicate()])
    with raises(ValueError, "sequence_dim: expected a weight of Shard"):
        tt.embedding(batches[0, 0], table, sequence_dim=1)


def test_other_modules_are_left_alone():
    class Wrapper(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_parameter("scale", nn.Parameter(torch.ones(1)))
            self.inner = nn.Linear(1, 2)

        def __getattr__(self, name):
            if name == "scale" or name in self._modules:
                return super().__getattr__(name)
            return getattr(self.inner, name)

    count_to(8, mesh=pair)
    assert Wrapper().out_features == 2


def test_sequences_that_do_not_divide():
    def make_bodiless():
        model = make()
        return nn.Sequential(OrderedDict(embed=model.embed, head=model.head))

    expected = train(make_bodiless(), plain_loss)
    for is_local in (False, True):
        model = split(make_bodiless(), quad, sequence_dim=1, use_local_output=is_local)
        check(train(model, split_loss), expected)


def test_compile():
    # Compiling is slow, so the two pairs of ranks share the cases.
    for backend, dynamic, model in [
        [("inductor", False, split(make(), pair))],
        [
            ("aot_eager", True, swap(make(), mesh=pair)),
            ("aot_eager", False, split_with_the_body(make(), pair)),
        ],
    ][grid["dp"].get_local_rank()]:
        torch.compiler.reset()
        options = {"backend": backend, "dynamic": dynamic, "fullgraph": True}
        check(train(model, torch.compile(split_loss, **options)))


def test_resuming():
    history, weights = train(make(), plain_loss)

    def get_state(model, optimizer):
        return dict(zip("mo", get_state_dict(model, optimizer), strict=True))

    def on_the_grid(model):
        return fully_shard(split(model, pair), mesh=grid["dp"]), grid["dp"]

    layouts = [
        lambda model: (split(model, quad), None),
        on_the_grid,
        lambda model: (swap(model, mesh=pair), None),
        lambda model: (model, None),
    ]
    for number, before in enumerate(layouts[:2]):
        folder = f"{FOLDER}/resume{number}"
        model, data = before(make())
        optimizer = make_optimizer(model)
        train(model, split_loss, batches[:3], optimizer, tt.clip_grad_norm_, data)
        with warns():
            dcp.save(get_state(model, optimizer), checkpoint_id=folder)
        for after in layouts:
            model, data = after(make(seed=1))
            optimizer = make_optimizer(model)
            state = get_state(model, optimizer)
            dcp.load(state, checkpoint_id=folder)
            set_state_dict(
                model,
                optimizer,
                model_state_dict=state["m"],
                optim_state_dict=state["o"],
            )
            resumed = train(
                model, split_loss, batches[3:], optimizer, tt.clip_grad_norm_, data
            )
            check(resumed, (history[3:], weights))


def count_to(rows, **options):
    layer = tt.ParallelEmbedding(rows, 1, **options)
    layer.load_state_dict({"weight": torch.arange(float(rows))[:, None]})
    return layer


def save_and_load(model, name):
    dcp.save(model.state_dict(), checkpoint_id=f"{FOLDER}/{name}")
    for parameter in model.parameters():
        nn.init.zeros_(parameter)
    state = model.state_dict()
    dcp.load(state, checkpoint_id=f"{FOLDER}/{name}")
    model.load_state_dict(state)


def test_a_head_that_is_not_ours_is_saved_whole():
    for rows in (8, 7):
        for kind, ranks in {"mesh": pair, "group": pair.get_group()}.items():
            embed, head = count_to(rows, **{kind: ranks}), nn.Linear(1, rows, False)
            with warns(*["nn.Linear takes this rank's part"] * (kind == "group")):
                head.weight = embed.weight
            model = copy.deepcopy(nn.Sequential(embed, head))
            save_and_load(model, f"tied{rows}{kind}")
            assert model[0].gather_weight().flatten().tolist() == list(range(rows))


def test_a_table_under_fsdp_is_saved_whole():
    for rows in (8, 7):
        layer = fully_shard(count_to(rows, mesh=pair), mesh=grid["dp"])
        save_and_load(layer, f"fsdp{rows}")
        assert layer.gather_weight().flatten().tolist() == list(range(rows))
        layer.load_state_dict({"weight": -torch.arange(float(rows))[:, None]})
        assert (-layer.gather_weight()).flatten().tolist() == list(range(rows))


def test_loading_while_fsdp_keeps_the_table_gathered():
    ids = torch.arange(7)
    for ranks in ({"mesh": pair}, {"group": pair.get_group()}):
        layer = fully_shard(count_to(7, **ranks), mesh=grid["dp"])
        with warns(*["sharded again"] * ("group" in ranks)):
            saved = copy.deepcopy(layer.state_dict())
        for state, sign in [({"weight": -ids[:, None].float()}, -1), (saved, 1)]:
            layer(ids)
            layer.load_state_dict(state)
            assert layer(ids).flatten().tolist() == (sign * ids).tolist()


def test_a_group_warns_where_a_checkpoint_would_lose_data():
    group = pair.get_group()
    layer = fully_shard(count_to(8, group=group), mesh=grid["dp"])
    with warns("weight: .* sharded again.* `mesh=`"):
        layer.state_dict()

    layer = count_to(7, group=group)
    adam, sgd = (
        kind(layer.parameters()) for kind in (torch.optim.Adam, torch.optim.SGD)
    )
    layer(torch.arange(7)).sum().backward()
    with warns():
        adam.step(), sgd.step(), sgd.state_dict(), layer.state_dict()
        layer.load_state_dict(layer.state_dict(), assign=True)
    with warns("the optimizer's state .* `mesh=`"):
        adam.state_dict()
    with warns("weight: .* another module already holds .* `mesh=`"):
        layer.weight = nn.Linear(1, len(layer.weight)).weight


def test_clipping_sees_the_whole_table():
    for rows in (8, 7):
        for clip, layer in [
            (nn.utils.clip_grad_norm_, count_to(rows, mesh=pair)),
            (tt.clip_grad_norm_, count_to(rows, group=pair.get_group())),
        ]:
            ids = torch.tensor([0, rows - 1])
            layer(ids).backward(torch.tensor([[3.0], [4.0]]))
            assert whole(clip(layer.parameters(), 1)) == 5
            layer.weight.detach().copy_(layer.weight.grad)
            assert_close(layer(ids), torch.tensor([[0.6], [0.8]]))
    for layer, norm_type, norm in [
        # The last rank has no rows.
        (count_to(3, group=quad.get_group()), torch.inf, 4),
        (count_to(3, mesh=quad), torch.inf, 4),
        (fully_shard(count_to(3, mesh=pair), mesh=grid["dp"]), torch.inf, 4),
        (fully_shard(count_to(3, group=pair.get_group()), mesh=grid["dp"]), 2, 5),
    ]:
        layer(torch.tensor([0, 2])).backward(torch.tensor([[3.0], [4.0]]))
        assert tt.clip_grad_norm_(layer.weight, 1, norm_type) == norm


def test_half_of_a_tie_is_not_split_silently():
    model = parallelize_module(make(), pair, {"embed": tt.VocabParallel()})
    with warns("no longer tied"):
        plain_loss(model, *batches[0]).backward()


def work(rank):
    global grid, pair, quad
    grid = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    pair, quad = grid["tp"], init_device_mesh("cpu", (4,))
    run_tests(globals())


run_ranks(4, f"{FOLDER}/store", work)
