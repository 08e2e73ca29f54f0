"""Checks `tokir.ops`, `tokir.jit` and `tokir.torch` on CUDA tensors.

Each layer is compared with plain PyTorch on the CPU, in each way that a model runs it.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import tokir
import tokir.torch as tt
from hardware_gpu import Gpu, open_gpu
from hardware_workers import Link
from routing_ops import ROUTERS
from workload import Function

_ROUTER = ROUTERS[0]
_BATCH, _LENGTH, _HIDDEN, _VOCABULARY, _PADDED = 3, 20, 64, 1001, 1024
# About 50 ms, in which the host queues a whole step.
_DELAY_CYCLES = 10**8


@dataclass(frozen=True)
class Layer:
    name: str
    # Returns a module or a function. Its first result is the one with a gradient.
    build: Callable[[], Any]
    # The same in plain PyTorch. It takes a module's parameters before the inputs.
    plain: Function
    draw_inputs: Callable[[], list[Tensor]]
    has_gradient: bool = True
    # A result whose size depends on the data makes the host wait.
    can_be_captured: bool = True
    tolerance: float = 1e-4


def _draw_ids(*shape: int) -> Tensor:
    return torch.randint(_VOCABULARY, (_BATCH, _LENGTH, *shape))


def _draw_logits() -> Tensor:
    """No two of a row are equal."""
    return torch.rand(_BATCH, _LENGTH, _PADDED).argsort() / 128


def _draw_states() -> Tensor:
    return torch.randn(_BATCH, _LENGTH, _HIDDEN)


def _draw_gate_inputs() -> list[Tensor]:
    tokens = torch.randn(2 * _LENGTH, _ROUTER.experts)
    is_unclear = _ROUTER.is_unclear(tokens.numpy(), np.zeros(_ROUTER.experts))
    return [tokens[~torch.from_numpy(is_unclear)][:_LENGTH]]


def _draw_mask() -> Tensor:
    return torch.arange(_LENGTH) < torch.randint(1, _LENGTH, (_BATCH, 1))


def _draw_packed() -> list[Tensor]:
    return [_draw_states()[0], torch.randperm(_BATCH * _LENGTH)[:_LENGTH].sort()[0]]


def _build_router() -> Any:
    groups: dict[str, Any] = {"n_group": _ROUTER.groups, "topk_group": _ROUTER.kept}
    sizes = _ROUTER.experts, _ROUTER.experts, _ROUTER.k
    router = tt.GroupedTopKRouter(*sizes, scale=_ROUTER.scale, **groups)
    # With this gate the logits are the inputs, so no rounding changes a choice.
    torch.nn.init.eye_(router.weight)
    # The weights come first, since the logits' gradient would not reach our kernel.
    router.register_forward_hook(lambda module, inputs, results: results[1:])
    return router


def _route(weight: Tensor, states: Tensor) -> Any:
    logits = states @ weight.T
    return _ROUTER.torch_forms(torch)[0](logits, torch.zeros(_ROUTER.experts))


def _plain_loss(logits: Tensor, targets: Tensor) -> Any:
    real = logits[..., :_VOCABULARY].mT
    return functional.cross_entropy(real, targets, reduction="none")


def _plain_pad(packed: Tensor, indices: Tensor) -> Any:
    rows = packed.new_zeros(_BATCH * _LENGTH, _HIDDEN).index_copy(0, indices, packed)
    return rows.unflatten(0, (_BATCH, _LENGTH))


def _draw_head() -> list[Tensor]:
    weight = torch.randn(_VOCABULARY, _HIDDEN) / 8
    return [_draw_states().bfloat16(), weight.bfloat16(), _draw_ids()]


def _plain_head_loss(states: Tensor, weight: Tensor, targets: Tensor) -> Any:
    return _plain_loss(states.float() @ weight.float().T, targets).mean()[None]


def _draw_choices() -> list[Tensor]:
    return [_draw_states(), _draw_ids(2) % 8, torch.rand(_BATCH, _LENGTH, 2)]


def _send_to_experts(states: Tensor, ids: Tensor, weights: Tensor) -> Any:
    rows, plan = tt.dispatch(states, ids, 8, align=4)
    return tt.combine(rows.sin(), plan.slots, weights)


@tokir.jit
def _find_likeliest(logits: Any) -> Any:
    return tokir.ops.topk(logits * 2.0, 5, vocab_size=_VOCABULARY)


LAYERS = [
    Layer(
        "ops.embedding",
        lambda: tokir.ops.embedding,
        lambda table, ids: table[ids],
        lambda: [torch.randn(_VOCABULARY, _HIDDEN), _draw_ids()],
        has_gradient=False,
    ),
    Layer(
        "jit of a temperature and a top-k",
        lambda: _find_likeliest,
        lambda logits: tuple((logits[..., :_VOCABULARY] * 2).topk(5)),
        lambda: [_draw_logits()],
        has_gradient=False,
    ),
    Layer(
        "ParallelEmbedding",
        lambda: tt.ParallelEmbedding(_VOCABULARY, _HIDDEN),
        lambda table, ids: table[ids],
        lambda: [_draw_ids()],
    ),
    Layer(
        "CodebookEmbedding",
        lambda: tt.CodebookEmbedding(_VOCABULARY, _HIDDEN),
        lambda table, ids: table[ids].sum(2),
        lambda: [_draw_ids(4)],
    ),
    Layer("GroupedTopKRouter", _build_router, _route, _draw_gate_inputs),
    Layer(
        "vocab_parallel_topk",
        lambda: lambda x: tt.vocab_parallel_topk(x, 5, vocab_size=_VOCABULARY),
        lambda logits: tuple(logits[..., :_VOCABULARY].topk(5)),
        lambda: [_draw_logits()],
    ),
    Layer(
        "vocab_parallel_cross_entropy",
        lambda: lambda *x: tt.vocab_parallel_cross_entropy(*x, vocab_size=_VOCABULARY),
        _plain_loss,
        lambda: [_draw_logits(), _draw_ids()],
    ),
    Layer(
        "linear_cross_entropy",
        lambda: lambda *x: tt.linear_cross_entropy(*x)[None],
        _plain_head_loss,
        _draw_head,
        can_be_captured=False,
        tolerance=0.02,
    ),
    Layer(
        "sample from the top 1",
        lambda: lambda x: tt.sample(x, 7, 0, top_k=1, vocab_size=_VOCABULARY),
        lambda logits: logits[..., :_VOCABULARY].argmax(-1),
        lambda: [_draw_logits()],
        has_gradient=False,
    ),
    Layer(
        "dispatch and combine",
        lambda: _send_to_experts,
        lambda states, ids, weights: states.sin() * weights.sum(-1, keepdim=True),
        _draw_choices,
    ),
    Layer(
        "pad_input",
        lambda: lambda packed, indices: tt.pad_input(packed, indices, _BATCH, _LENGTH),
        _plain_pad,
        _draw_packed,
    ),
    Layer(
        "unpad_input",
        lambda: lambda states, mask: tt.unpad_input(states, mask)[:2],
        lambda states, mask: (states[mask], mask.flatten().nonzero()[:, 0]),
        lambda: [_draw_states(), _draw_mask()],
        can_be_captured=False,
    ),
]


def _step(
    function: Function,
    parameters: Sequence[Tensor],
    inputs: Sequence[Tensor],
    trains: bool,
) -> list[Tensor]:
    """The results, and if `trains`, the gradients of the parameters and the floats."""
    inputs = [
        x.detach().requires_grad_(trains and x.is_floating_point()) for x in inputs
    ]
    with torch.set_grad_enabled(trains):
        returned = function(*inputs)
    results = list(returned) if isinstance(returned, tuple) else [returned]
    if trains:
        first = results[0]
        signs = torch.arange(first.numel(), device=first.device) % 3 - 1.0
        leaves = [x for x in (*parameters, *inputs) if x.requires_grad]
        results += torch.autograd.grad(first, leaves, signs.view(first.shape))
    return [result.detach() for result in results]


def _get_parameters(function: Any) -> list[Tensor]:
    return list(function.parameters()) if isinstance(function, torch.nn.Module) else []


class _Trial:
    """Each public method runs the layer in one way, and raises if it is wrong."""

    def __init__(self, gpu: Gpu, layer: Layer) -> None:
        torch.manual_seed(0)
        self._gpu, self._layer, self._function = gpu, layer, layer.build()
        self._plain_parameters = copy.deepcopy(_get_parameters(self._function))
        if isinstance(self._function, torch.nn.Module):
            self._function.to(gpu.torch_device)

    def _draw(self) -> list[Tensor]:
        return [x.to(self._gpu.torch_device) for x in self._layer.draw_inputs()]

    def _run(self, inputs: Sequence[Tensor], function: Any = None) -> list[Tensor]:
        parameters, trains = _get_parameters(self._function), self._layer.has_gradient
        function = self._function if function is None else function
        return _step(function, parameters, inputs, trains)

    def _compare(
        self, results: Sequence[Tensor], inputs: Sequence[Tensor], trains: bool = True
    ) -> None:
        tokir.check()
        parameters = self._plain_parameters
        answers = _step(
            lambda *x: self._layer.plain(*parameters, *x),
            parameters,
            [x.cpu() for x in inputs],
            trains and self._layer.has_gradient,
        )
        for result, answer in zip(results, answers, strict=True):
            if result.device != inputs[0].device:
                raise AssertionError(f"a result is on {result.device}")
            widened = result.cpu().to(answer.dtype)
            bound = self._layer.tolerance
            torch.testing.assert_close(widened, answer, rtol=bound, atol=bound / 10)

    def forward(self) -> None:
        inputs = self._draw()
        results = _step(self._function, [], inputs, trains=False)
        self._compare(results, inputs, trains=False)

    def backward(self) -> None:
        inputs = self._draw()
        self._compare(self._run(inputs), inputs)

    def side_stream(self) -> None:
        """The inputs arrive late, so a kernel on another stream reads the old ones."""
        inputs, late = self._draw(), self._draw()
        with self._gpu.use_stream():
            # Loading a program or allocating memory could hide that, by waiting.
            self._run(inputs)
            self._gpu.cuda._sleep(_DELAY_CYCLES)
            for target, source in zip(inputs, late, strict=True):
                target.copy_(source)
            results = self._run(inputs)
        self._compare(results, late)

    def cuda_graph(self) -> None:
        inputs = self._draw()
        with self._gpu.use_stream():
            self._run(inputs)
            replay, results = self._gpu.capture(lambda: self._run(inputs))
            for _ in range(2):
                for target, source in zip(inputs, self._draw(), strict=True):
                    target.copy_(source)
                replay()
                self._compare(results, inputs)

    def reduce_overhead(self) -> None:
        torch.compiler.reset()
        is_real = self._gpu.torch_device == "cuda"
        # Inductor would build C++ for the CPU, and no graph.
        options = {"mode": "reduce-overhead"} if is_real else {"backend": "aot_eager"}
        compiled = torch.compile(self._function, fullgraph=True, **options)
        counters = torch._dynamo.utils.counters["inductor"]
        skips = counters["cudagraph_skips"]
        # The first call warms up, the second records, and the others replay.
        for _ in range(4):
            torch.compiler.cudagraph_mark_step_begin()
            inputs = self._draw()
            self._compare(self._run(inputs, compiled), inputs)
        if counters["cudagraph_skips"] > skips or (is_real and not _has_recorded()):
            raise AssertionError("torch.compile ran it without a CUDA graph")


def _has_recorded() -> bool:
    from torch._inductor.cudagraph_trees import get_manager

    manager = get_manager(torch.cuda.current_device(), create_if_none_exists=False)
    return manager is not None and any(True for _ in manager.get_roots())


def _list_ways(layer: Layer) -> dict[str, Callable[[_Trial], None]]:
    ways = {
        "forward": (_Trial.forward, True),
        "backward": (_Trial.backward, layer.has_gradient),
        "side stream": (_Trial.side_stream, True),
        "CUDA graph": (_Trial.cuda_graph, layer.can_be_captured),
        # Only `tokir.torch` has custom ops, which `torch.compile` needs.
        "reduce-overhead": (
            _Trial.reduce_overhead,
            layer.can_be_captured and layer.has_gradient,
        ),
    }
    return {name: run for name, (run, applies) in ways.items() if applies}


def check(device: str, name: str, link: Link) -> None:
    (layer,) = (layer for layer in LAYERS if layer.name == name)
    for way, run in _list_ways(layer).items():
        with link.attempt(way):
            run(_Trial(open_gpu(device), layer))
            link.row.notes.append(way)


def rehearse(layer: Layer) -> None:
    """Runs it on the CPU, which asks for each program that `check` needs."""
    trial = _Trial(open_gpu("sim"), layer)
    trial.forward()
    trial.backward()
