"""Checks an op's arguments by their names, and adds the op to a trace."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._abi import to_int64
from .._sizes import Size, show, static
from .._tracer import Tracer, lift
from .._tracing import format_float, is_array_type, to_element_type
from ..numpy._arguments import is_int, is_number
from ..numpy._scalars import format_constant

# Of any library with DLPack, or a `Tracer`.
Array = Any
Int = int | Size

FLOATS = ("f32", "f16", "bf16")
IDS = ("i32", "i64")
INTEGERS = ("i1", *(f"{u}i{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))


def _list(choices: Sequence[str]) -> str:
    if choices is INTEGERS:
        return "bool or integers"
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last


def check_type(name: str, element_type: str, allowed: Sequence[str] | None) -> None:
    if allowed and element_type not in allowed:
        raise TypeError(f"{name}: expected {_list(allowed)}, got {element_type}")


def to_int(name: str, value: Any, minimum: int = -(2**63)) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral | Size):
        raise TypeError(f"{name}: expected an int, got {type(value).__name__}")
    number = to_int64(name, value)
    if number < minimum:
        raise ValueError(f"{name}: expected at least {minimum}, got {number}")
    return number


def to_size(name: str, value: Any) -> Size:
    """Unlike `to_int`, leaves a traced size dynamic."""
    if isinstance(value, Size) and not value.is_static:
        return value
    return static(to_int(name, value, minimum=0))


def to_capacity(value: Any) -> Size:
    return Size(None) if value is None else static(to_int("capacity", value, 0))


def to_dtype(name: str, dtype: object, allowed: Sequence[str]) -> str:
    element_type = to_element_type(name, dtype)
    check_type(name, element_type, allowed)
    return element_type


def match_shape(name: str, tensor: Tracer, shape: Sequence[Size | None]) -> None:
    """Requires this shape, in which None is any size."""
    if tensor.ndim != len(shape) or not all(
        wanted is None or size.unify(wanted)
        for size, wanted in zip(tensor.shape, shape, strict=True)
    ):
        wanted = show(Size(None) if size is None else size for size in shape)
        raise ValueError(
            f"{name}: expected the shape {wanted}, got {show(tensor.shape)}"
        )


class Builder:
    """One tok op. Operands are added in their order."""

    def __init__(self, name: str, /, **arrays: Array) -> None:
        self._name, self._arrays = name, arrays
        graphs = [a.graph for a in arrays.values() if isinstance(a, Tracer)]
        for label, array in arrays.items():
            if not graphs and not is_array_type[type(array)]:
                raise TypeError(
                    f"{label}: expected an array, got {type(array).__name__}"
                )
        if not graphs:
            raise TypeError(f"{name}: only {', '.join(arrays)} may be arrays")
        self._graph = graphs[0]
        self._operands: list[Tracer | Size] = []
        # Those that are left out if they are static.
        self._result_sizes: set[int] = set()
        # Those that are written as `keyword(%value)`.
        self._keywords: dict[int, str] = {}
        self._attributes: list[str] = []

    def tensor(
        self,
        name: str,
        types: Sequence[str] | None = None,
        *,
        rank: int | None = None,
        min_rank: int = 0,
        shape: Sequence[Size | None] | None = None,
    ) -> Tracer:
        tensor = lift(self._graph, name, self._arrays[name])
        check_type(name, tensor.dtype, types)
        if tensor.ndim < min_rank or rank not in (None, tensor.ndim):
            wanted = f"{min_rank} or more" if rank is None else rank
            got = f"got the shape {show(tensor.shape)}"
            raise ValueError(f"{name}: expected {wanted} dimensions, {got}")
        if shape is not None:
            match_shape(name, tensor, shape)
        self._operands.append(tensor)
        return tensor

    def logits(self, name: str = "logits") -> Tracer:
        logits = self.tensor(name, FLOATS, min_rank=1)
        logits.shape[-1].specialize()
        return logits

    def per_row(self, name: str, types: Sequence[str], rows: Sequence[Size]) -> None:
        """An array with a value for each row, or else one value for all."""
        if is_number(self._arrays[name]):
            self._arrays[name] = self._make_scalar(name, types[-1])
        tensor = self.tensor(name, types)
        if tensor.ndim:
            match_shape(name, tensor, rows)

    def _make_scalar(self, name: str, dtype: str) -> Tracer:
        number, graph = self._arrays[name], self._graph
        if dtype not in FLOATS and not is_int(number):
            raise TypeError(f"{name}: expected an int, got {type(number).__name__}")
        scalar = Tracer(graph, graph.make_name(), dtype, [])

        def print_op() -> str:
            if not isinstance(number, Size):
                text = format_constant(number, dtype)
            else:
                text = f"arith.index_cast {graph.print_size(number)} : index to i64"
                if dtype in FLOATS:
                    text = f"arith.sitofp {graph.print_helper(text)} : i64 to {dtype}"
            element = graph.print_helper(text)
            return f"{scalar.name} = tensor.splat {element} : {scalar.type}"

        graph.add(print_op)
        return scalar

    def named_per_row(
        self, name: str, types: Sequence[str], rows: Sequence[Size]
    ) -> None:
        if self._arrays[name] is not None:
            self.keyword(name)
            self.per_row(name, types, rows)

    def keyword(self, name: str) -> None:
        """Names the next operand."""
        self._keywords[len(self._operands)] = name

    def result_size(self, name: str, value: Int) -> Size:
        """A size of the result, which is an operand where it is dynamic."""
        self._result_sizes.add(len(self._operands))
        size = to_size(name, value)
        self._operands.append(size)
        return size

    def offset(self, shard_offset: Int | None) -> None:
        if shard_offset is not None:
            self._operands.append(to_size("shard_offset", shard_offset))

    def vocabulary(self, vocab_size: Int | None, shard_offset: Int | None) -> None:
        if vocab_size is not None:
            self.integer("vocab_size", vocab_size, minimum=0)
        elif shard_offset is not None:
            raise ValueError("vocab_size: a shard needs that of the whole vocabulary")
        self.offset(shard_offset)

    def attribute(self, name: str, text: str) -> None:
        self._attributes.append(f"{name} = {text}")

    def integer(self, name: str, value: Int, minimum: int = -(2**63)) -> None:
        self.attribute(name, str(to_int(name, value, minimum)))

    def optional_integer(self, name: str, value: Int | None) -> None:
        if value is not None:
            self.integer(name, value)

    def integers(self, name: str, values: Sequence[int] | None) -> None:
        if not isinstance(values, tuple | list | range | None):
            found = "an array" if isinstance(values, Tracer) else type(values).__name__
            raise TypeError(f"{name}: expected a list of ints, got {found}")
        if values is not None:
            listed = ",".join(f" {to_int(name, value)}" for value in values)
            self.attribute(name, f"array<i64:{listed}>" if listed else "array<i64>")

    def number(self, name: str, value: float) -> None:
        if not isinstance(value, numbers.Real | Size):
            raise TypeError(f"{name}: expected a number, got {type(value).__name__}")
        self.attribute(name, f"{format_float(float(value))} : f64")

    def flag(self, name: str, value: bool) -> None:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name}: expected a bool, got {type(value).__name__}")
        self.attribute(name, str(value).lower())

    def choice(self, name: str, value: str, choices: Sequence[str]) -> None:
        if not isinstance(value, str) or value not in choices:
            raise ValueError(f"{name}: expected {_list(choices)}, got {value!r}")
        self.attribute(name, f"#tok.{name}<{value}>")

    def build(self, *types: tuple[str, Iterable[Size]]) -> Any:
        """Takes each result's element type and shape. Returns one, or a tuple."""
        graph = self._graph
        results = [Tracer(graph, graph.make_name(), *kind) for kind in types]

        def print_op() -> str:
            operands, kinds = "", []
            for position, operand in enumerate(self._operands):
                if isinstance(operand, Tracer):
                    name, kind = operand.name, operand.type
                elif operand.is_static and position in self._result_sizes:
                    continue
                else:
                    name, kind = graph.print_size(operand), "index"
                if position in self._keywords:
                    operands += f" {self._keywords[position]}({name})"
                else:
                    operands += f", {name}" if operands else name
                kinds.append(kind)
            attributes = f" {{{', '.join(self._attributes)}}}" * bool(self._attributes)
            return (
                f"{', '.join(result.name for result in results)} = tok.{self._name} "
                f"{operands}{attributes}\n      : ({', '.join(kinds)})"
                f" -> ({', '.join(result.type for result in results)})"
            )

        graph.add(print_op)
        return results[0] if len(results) == 1 else tuple(results)
