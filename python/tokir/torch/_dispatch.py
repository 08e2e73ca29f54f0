"""Lays tokens out by expert, and sums the experts' results for each token."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import ops
from .._function import jit
from ..ops._dispatch import fetch_rows
from ._checks import FLOATS, IDS, check_int, check_shape, check_tensor


class DispatchPlan(NamedTuple):
    """The results of `tok.dispatch_plan`, all int32."""

    # The token in each row, or -1 for a filler.
    sources: Tensor
    # The row of each choice, or -1. It has the shape of the ids.
    slots: Tensor
    # The first row of each expert, and then the end of the last one.
    offsets: Tensor
    # Each expert's rows, without fillers.
    counts: Tensor

    @property
    def ends(self) -> Tensor:
        """The `offs` of `torch._grouped_mm`."""
        return self.offsets[1:]


@jit
def _plan_and_fetch(x: Any, ids: Any, **options: Any) -> Any:
    plan = ops.dispatch_plan(ids, **options)
    return fetch_rows(x, plan[0]), *plan


@torch.library.custom_op("tokir::dispatch", mutates_args=())
def _dispatch(
    x: Tensor, ids: Tensor, num_experts: int, align: int, capacity: int | None
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    return _plan_and_fetch(  # type: ignore[no-any-return]
        x, ids, num_experts=num_experts, align=align, capacity=capacity
    )


@_dispatch.register_fake
def _(
    x: Tensor, ids: Tensor, num_experts: int, align: int, capacity: int | None
) -> tuple[Tensor, ...]:
    rows = ids.numel() + num_experts * (align - 1)
    if capacity is not None:
        rows = num_experts * capacity
    shapes = (rows,), ids.shape, (num_experts + 1,), (num_experts,)
    plan = (ids.new_empty(shape, dtype=torch.int32) for shape in shapes)
    return x.new_empty(rows, x.shape[1]), *plan


@torch.library.custom_op("tokir::count_choices", mutates_args=())
def count_choices(ids: Tensor, num_experts: int) -> Tensor:
    return ops.dispatch_plan(ids, num_experts=num_experts)[3]


@count_choices.register_fake
def _(ids: Tensor, num_experts: int) -> Tensor:
    return ids.new_empty(num_experts, dtype=torch.int32)


@torch.library.custom_op("tokir::combine", mutates_args=())
def _combine(rows: Tensor, slots: Tensor, weights: Tensor) -> Tensor:
    return ops.combine(rows, slots, weights)


@_combine.register_fake
def _(rows: Tensor, slots: Tensor, weights: Tensor) -> Tensor:
    return rows.new_empty(slots.shape[0], rows.shape[1])


@torch.library.custom_op("tokir::combine_grad", mutates_args=())
def _combine_grad(
    grad: Tensor, rows: Tensor, slots: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    return ops.combine_grad(grad, rows, slots, weights)  # type: ignore[no-any-return]


@_combine_grad.register_fake
def _(grad: Tensor, rows: Tensor, slots: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
    return rows.new_empty(rows.shape), weights.new_empty(weights.shape)


def _differentiate_dispatch(
    ctx: Any, grad: Tensor, *unused: object
) -> tuple[Tensor | None, ...]:
    (slots,) = ctx.saved_tensors
    ones = slots.new_ones(slots.shape, dtype=torch.float32)
    return _combine(grad, slots, ones), None, None, None, None


def _differentiate_combine(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    grad_rows, grad_weights = _combine_grad(grad, *ctx.saved_tensors)
    return grad_rows, None, grad_weights


_dispatch.register_autograd(
    _differentiate_dispatch,
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output[2]),
)
_combine.register_autograd(
    _differentiate_combine,
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


def check_choices(name: str, choices: Tensor, beside: Tensor) -> None:
    check_tensor(name, choices, IDS, min_rank=1, beside=beside)
    if choices.shape[-1] == 0:
        raise ValueError(f"{name}: expected at least one choice for each token")


def _flatten_tokens(x: Tensor) -> Tensor:
    return x[None].flatten(0, -2)


def dispatch(
    x: Tensor,
    ids: Tensor,
    num_experts: int,
    *,
    align: int = 1,
    capacity: int | None = None,
) -> tuple[Tensor, DispatchPlan]:
    """Copies each token of `x` `[..., H]` to a row for each of its `ids` `[..., K]`.

    Returns the rows `[N, H]`, ordered by expert, and their plan. An id of -1 gets no
    row. Each expert starts at a multiple of `align`, or has exactly `capacity` rows.
    """
    check_tensor("x", x, FLOATS, min_rank=1)
    check_choices("ids", ids, x)
    check_shape("ids", ids, (*x.shape[:-1], ids.shape[-1]))
    check_int("num_experts", num_experts, minimum=1)
    check_int("align", align, minimum=1)
    if capacity is not None:
        check_int("capacity", capacity, minimum=0)
        if capacity % align:
            raise ValueError(f"capacity: {capacity} is no multiple of align={align}")
    rows, sources, slots, offsets, counts = _dispatch(
        _flatten_tokens(x), _flatten_tokens(ids), num_experts, align, capacity
    )
    return rows, DispatchPlan(sources, slots.view(ids.shape), offsets, counts)


def combine(rows: Tensor, slots: Tensor, weights: Tensor) -> Tensor:
    """For each token, the sum of its `rows` `[N, H]` times their `weights`.

    `slots` `[..., K]` are those of the plan, and the result is `[..., H]`.
    """
    check_tensor("rows", rows, FLOATS, rank=2)
    check_choices("slots", slots, rows)
    check_tensor("weights", weights, FLOATS, beside=rows)
    check_shape("weights", weights, slots.shape)
    sums: Tensor = _combine(rows, _flatten_tokens(slots), _flatten_tokens(weights))
    return sums.view(*slots.shape[:-1], rows.shape[1])
