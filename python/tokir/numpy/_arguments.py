"""Checks what the functions are given: arrays, numbers and axes."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._sizes import Size
from .._tracer import Tracer, lift
from .._tracing import Graph

# Of any library with DLPack, or a `Tracer`. Elementwise functions also take numbers.
Array = Any
Int = int | Size
Axes = Int | Sequence[Int] | None


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | np.generic | Size)


def is_int(value: object) -> bool:
    return isinstance(value, numbers.Integral | Size) and not isinstance(value, bool)


def find_graph(function: str, *operands: object) -> Graph:
    for operand in operands:
        if isinstance(operand, Tracer):
            return operand.graph
    kinds = " and ".join("int" if is_int(x) else type(x).__name__ for x in operands)
    raise TypeError(f"{function}: expected an array, got {kinds}")


def to_tracer(function: str, array: Array) -> Tracer:
    return lift(find_graph(function, array), function, array)


def to_axis(function: str, axis: Any, rank: int) -> int:
    if not is_int(axis):
        kind = type(axis).__name__
        raise TypeError(f"{function}: expected an int as an axis, got {kind}")
    if not -rank <= int(axis) < rank:
        raise np.exceptions.AxisError(int(axis), rank, function)
    return int(axis) % rank


def to_axes(function: str, axes: Axes, rank: int) -> list[int]:
    """None stands for all of them."""
    if axes is None:
        return list(range(rank))
    listed = axes if isinstance(axes, tuple | list | range) else [axes]
    dims = [to_axis(function, axis, rank) for axis in listed]
    if len(set(dims)) < len(dims):
        raise ValueError(f"{function}: an axis is repeated in {axes}")
    return dims
