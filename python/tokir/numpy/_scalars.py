"""The ops on single elements that make up the body of a linalg.generic."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .._sizes import Size
from .._tracing import Graph, format_float, is_float

# The element types that can be computed with. Others can only be moved.
BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64}
BITS |= {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}

_MANTISSA_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


def check_computable(function: str, dtype: str) -> None:
    if dtype not in BITS:
        raise TypeError(f"{function} does not support {dtype}")


def widen(dtype: str) -> str:
    """The type in which arithmetic on `dtype` is done."""
    return "f32" if dtype in ("f16", "bf16") else dtype


def get_limits(dtype: str) -> tuple[float, float]:
    if is_float(dtype):
        return -math.inf, math.inf
    half = 1 << BITS[dtype] - 1
    return (0, 1) if dtype == "i1" else (-half, half - 1)


def _format_bits(value: float, dtype: str) -> str:
    """MLIR has no other way to write inf and NaN."""
    sign, unit = 1 << BITS[dtype] - 1, 1 << _MANTISSA_BITS[dtype]
    infinity = sign - unit
    bits = infinity + unit // 2 if math.isnan(value) else infinity + sign * (value < 0)
    return f"0x{bits:X}"


def format_constant(value: Any, dtype: str) -> str:
    if is_float(dtype):
        number = float(value)
        is_finite = math.isfinite(number)
        literal = format_float(number) if is_finite else _format_bits(number, dtype)
        return f"arith.constant {literal} : {dtype}"
    if not isinstance(value, numbers.Integral | Size | np.bool_):
        raise TypeError(f"expected an integer beside {dtype}, got {value!r}")
    lowest, highest = get_limits(dtype)
    if not lowest <= int(value) <= highest:
        raise ValueError(f"{value} does not fit in {dtype}")
    return f"arith.constant {int(value)} : {dtype}"


class Scalar:
    """A value in a body. Its methods add ops to that body, and take numbers too."""

    def __init__(self, body: "Body", name: str, dtype: str) -> None:
        self.body, self.name, self.dtype = body, name, dtype

    def like(self, value: "Scalar | float") -> "Scalar":
        if isinstance(value, Scalar):
            return value
        return self.body.constant(value, self.dtype)

    def apply(self, op: str, *others: "Scalar | float") -> "Scalar":
        """An op whose operands and result have one type."""
        names = ", ".join(self.like(operand).name for operand in (self, *others))
        return self.body.add(f"{op} {names} : {self.dtype}", self.dtype)

    def arith(self, on_floats: str, on_ints: str, other: "Scalar | float") -> "Scalar":
        op = on_floats if is_float(self.dtype) else on_ints
        return self.apply(f"arith.{op}", other)

    def compare(self, predicate: str, other: "Scalar | float") -> "Scalar":
        op = "cmpf" if is_float(self.dtype) else "cmpi"
        operands = f"{self.name}, {self.like(other).name} : {self.dtype}"
        return self.body.add(f"arith.{op} {predicate}, {operands}", "i1")

    def select(self, if_true: "Scalar", if_false: "Scalar | float") -> "Scalar":
        names = f"{self.name}, {if_true.name}, {if_true.like(if_false).name}"
        return self.body.add(f"arith.select {names} : {if_true.dtype}", if_true.dtype)

    def to(self, target: str) -> "Scalar":
        source = self.dtype
        if source == target:
            return self
        if target == "i1":
            return self.compare("une" if is_float(source) else "ne", 0)
        if {source, target} == {"f16", "bf16"}:
            return self.to("f32").to(target)
        if "index" in (source, target):
            op = "index_cast"
        elif is_float(source) and is_float(target):
            op = "extf" if BITS[source] < BITS[target] else "truncf"
        elif is_float(source):
            op = "fptosi"
        elif is_float(target):
            op = "uitofp" if source == "i1" else "sitofp"
        elif BITS[source] < BITS[target]:
            op = "extui" if source == "i1" else "extsi"
        else:
            op = "trunci"
        return self.body.add(f"arith.{op} {self.name} : {source} to {target}", target)

    def __add__(self, other: "Scalar | float") -> "Scalar":
        return self.arith("addf", "addi", other)

    def __sub__(self, other: "Scalar | float") -> "Scalar":
        return self.arith("subf", "subi", other)

    def __mul__(self, other: "Scalar | float") -> "Scalar":
        return self.arith("mulf", "muli", other)

    def __truediv__(self, other: "Scalar | float") -> "Scalar":
        return self.apply("arith.divf", other)

    def __and__(self, other: "Scalar") -> "Scalar":
        return self.apply("arith.andi", other)

    def __or__(self, other: "Scalar") -> "Scalar":
        return self.apply("arith.ori", other)

    def __xor__(self, other: "Scalar") -> "Scalar":
        return self.apply("arith.xori", other)

    def __neg__(self) -> "Scalar":
        return self.apply("arith.negf") if is_float(self.dtype) else self.like(0) - self


class Body:
    """The block of a linalg.generic."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.elements: list[Scalar] = []
        self._ops: list[Callable[[], str]] = []

    def element(self, dtype: str) -> Scalar:
        """The element of the next operand: the inputs first, and then the outputs."""
        self.elements.append(Scalar(self, f"%.{len(self.elements)}", dtype))
        return self.elements[-1]

    def add(self, text: str, dtype: str) -> Scalar:
        return self.add_late(lambda: text, dtype)

    def add_late(self, print_op: Callable[[], str], dtype: str) -> Scalar:
        """For an op that names a tensor's type, which is not settled yet."""
        self._ops.append(print_op)
        return Scalar(self, f"%.t{len(self._ops) - 1}", dtype)

    def print(self) -> list[str]:
        return [f"%.t{i} = {print_op()}" for i, print_op in enumerate(self._ops)]

    def constant(self, value: Any, dtype: str) -> Scalar:
        return self.add(format_constant(value, dtype), dtype)

    def position(self, loop: int) -> Scalar:
        return self.add(f"linalg.index {loop} : index", "index")

    def size(self, size: Size) -> Scalar:
        """As an i64. It stays dynamic, and is computed before the op."""
        graph, name = self.graph, self.graph.make_name()
        graph.add(
            lambda: f"{name} = arith.index_cast {graph.print_size(size)} : index to i64"
        )
        return Scalar(self, name, "i64")
