"""Records which experts a model's routers choose, and has them choose so again."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

from ._checks import IDS, check_tensor
from ._model_routers import is_taken_over
from ._router import REPLAYED_IDS, GroupedTopKRouter


def _name_routers(model: nn.Module) -> dict[str, nn.Module]:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model: expected a module, got {type(model).__name__}")
    routers = {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, GroupedTopKRouter) or is_taken_over(module)
    }
    if not routers:
        raise ValueError("model: has no router of tokir's; see take_over_routers")
    return routers


@contextmanager
def record_routing(model: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Yields a dict that gets, under each router's name, the ids of its last call."""
    routing: dict[str, Tensor] = {}

    def make_hook(name: str) -> Callable[..., None]:
        return lambda module, inputs, results: routing.update({name: results[2]})

    with ExitStack() as hooks:
        for name, router in _name_routers(model).items():
            hooks.enter_context(router.register_forward_hook(make_hook(name)))
        yield routing


@contextmanager
def replay_routing(model: nn.Module, routing: Mapping[str, Tensor]) -> Iterator[None]:
    """Has each router take its ids from `routing`, and compute only their weights.

    Under activation checkpointing, the backward pass must run inside too.
    """
    routers = _name_routers(model)
    if odd := routers.keys() ^ routing.keys():
        name = min(odd)
        fault = "has no ids for the router" if name in routers else "names no router:"
        raise ValueError(f"routing: {fault} {name!r}")
    for name, router in routers.items():
        check_tensor(f"routing[{name!r}]", routing[name], IDS)
        if hasattr(router, REPLAYED_IDS):
            raise ValueError(f"model: the router {name!r} is already replaying")
    with ExitStack() as undo:
        for name, router in routers.items():
            setattr(router, REPLAYED_IDS, routing[name])
            undo.callback(delattr, router, REPLAYED_IDS)
        yield
