"""Makes the routers of a model from `transformers` run `grouped_topk`."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor, nn

from ._checks import FLOATS, check_shape, check_tensor
from ._router import GroupedTopKRouter, apply_gate_in_f32, route_or_replay


class _Recipe(NamedTuple):
    """What a model's own router does."""

    # For `grouped_topk`.
    options: dict[str, Any]
    has_f32_gate: bool = False
    has_f32_weights: bool = True


def _read_deepseek_v2(router: Any) -> _Recipe:
    scale = router.routed_scaling_factor
    options = {"scoring": "softmax", "renormalize": False, "scale": scale}
    if router.topk_method == "group_limited_greedy":
        options |= {"n_group": router.num_group, "topk_group": router.topk_group}
    elif router.topk_method != "greedy":
        raise ValueError(f"model: topk_method {router.topk_method!r} is not known")
    return _Recipe(options | {"group_score": "max"}, has_f32_gate=True)


def _read_deepseek_v3(router: Any) -> _Recipe:
    options = {
        "bias": router.e_score_correction_bias.float(),
        "n_group": router.num_group,
        "topk_group": router.topk_group,
        "renormalize": router.norm_topk_prob,
        "scale": router.routed_scaling_factor,
    }
    return _Recipe(options, has_f32_gate=True)


def _read_softmax(renormalize: bool, has_f32_weights: bool) -> _Recipe:
    options = {"scoring": "softmax", "renormalize": renormalize}
    return _Recipe(options, has_f32_weights=has_f32_weights)


_READERS: dict[str, Callable[[Any], _Recipe]] = {
    "DeepseekV2TopkRouter": _read_deepseek_v2,
    "DeepseekV3TopkRouter": _read_deepseek_v3,
    # A softmax of the best logits is the same as renormalising.
    "GptOssTopKRouter": lambda _: _read_softmax(True, has_f32_weights=False),
    "MixtralTopKRouter": lambda _: _read_softmax(True, has_f32_weights=True),
    "Qwen3MoeTopKRouter": lambda router: _read_softmax(
        router.norm_topk_prob, has_f32_weights=False
    ),
}


def _forward(
    router: Any, own_gate_type: bool, renormalize_top_1: bool, hidden_states: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Pickles name this function, so it must not move."""
    options, has_f32_gate, has_f32_weights = _READERS[type(router).__name__](router)
    weight, bias = router.weight, getattr(router, "bias", None)
    check_tensor("hidden_states", hidden_states, FLOATS, min_rank=1, beside=weight)
    shape = *hidden_states.shape[:-1], weight.shape[1]
    check_shape("hidden_states", hidden_states, shape)
    tokens = hidden_states.reshape(-1, weight.shape[1])
    if not own_gate_type:
        logits = apply_gate_in_f32(tokens, weight, bias)
    elif has_f32_gate:
        logits = nn.functional.linear(tokens.float(), weight.float())
    else:
        logits = nn.functional.linear(tokens, weight, bias)
    weights, ids = route_or_replay(router, logits, top_k=router.top_k, **options)
    if renormalize_top_1 and router.top_k == 1 and options["renormalize"]:
        # The gate then gets a gradient of zeros. With none, DDP would wait for it.
        weights = weights * 0 + (ids >= 0) * options.get("scale", 1)
    if not has_f32_weights:
        weights = weights.to(logits.dtype if own_gate_type else tokens.dtype)
    return logits, weights, ids


def is_taken_over(module: nn.Module) -> bool:
    return getattr(vars(module).get("forward"), "func", None) is _forward


def _find_routers(model: nn.Module) -> list[nn.Module]:
    routers = []
    for path, module in model.named_modules():
        kinds = type(module).__mro__
        if isinstance(module, GroupedTopKRouter) or not any(
            re.search("Router|MoEGate|Gating", kind.__name__) for kind in kinds
        ):
            continue
        name, where = kinds[0].__name__, path or "model"
        if name not in _READERS or not kinds[0].__module__.startswith("transformers."):
            raise ValueError(
                f"{where}: {name} is not one of the routers that tokir knows, which"
                f" are transformers' {', '.join(_READERS)}"
            )
        if "forward" in vars(module) and not is_taken_over(module):
            raise ValueError(f"{where}: something else has replaced its forward")
        _READERS[name](module)
        routers.append(module)
    return routers


def take_over_routers(
    model: nn.Module, *, own_gate_type: bool = False, renormalize_top_1: bool = False
) -> None:
    """Has each router in `model`, which may itself be one, run `grouped_topk`.

    They keep their class, options, state and hooks. The keywords choose a model's own
    ways over ours: a gate that multiplies in the model's type and not in f32, and a
    lone expert whose weight is renormalised to 1. After an error nothing has changed.
    """
    if not isinstance(model, nn.Module):
        raise TypeError(f"model: expected a module, got {type(model).__name__}")
    routers = _find_routers(model)
    if not routers:
        raise ValueError(f"model: found no router in {type(model).__name__}")
    for router in routers:
        options = own_gate_type, renormalize_top_1
        router.forward = functools.partial(_forward, router, *options)
