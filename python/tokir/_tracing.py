"""Records what a Python function does to its arrays, and prints that as MLIR.

A size is dynamic until an op or the function needs its value. That may happen after
its first use, so nothing is printed before the function has returned.
"""

import math
import operator
import os
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._abi import name_element_type
from ._arrays import DTYPE_NAMES, Memo
from ._callers import find_traced_line

# MLIR's names by NumPy's.
_ELEMENT_TYPES = {name: name_element_type(i) for i, name in enumerate(DTYPE_NAMES)}

# For each dimension, the grid axes that split it.
Sharding = Sequence[int | Sequence[int] | None]


def to_element_type(name: str, dtype: Any) -> str:
    """Takes a type of NumPy's or PyTorch's, or its name there or in MLIR."""
    try:
        spelled = str(np.dtype(dtype) if isinstance(dtype, type) else dtype)
    except TypeError:
        spelled = str(dtype)
    element_type = _ELEMENT_TYPES.get(spelled.removeprefix("torch."), spelled)
    if element_type not in _ELEMENT_TYPES.values():
        raise TypeError(f"{name}: the element type {spelled} is not supported")
    return element_type


class ElementType(str):
    """As MLIR spells it: "bf16". It also equals NumPy's and PyTorch's type."""

    def __eq__(self, other: object) -> bool:
        try:
            return str.__eq__(self, to_element_type("dtype", other))
        except TypeError:
            return False

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


is_array_type = Memo[type, bool](lambda kind: hasattr(kind, "__dlpack__"))


def is_float(element_type: str) -> bool:
    return "f" in element_type


def format_float(value: float) -> str:
    """As an f64, for which MLIR has no other way to write inf and NaN than bits."""
    if math.isfinite(value):
        return f"{value:.17e}"
    return "0x" + struct.pack(">d", value).hex()


class Size:
    """A dimension or an int argument, while a function is traced.

    Any use as a number makes it static: another value then gets another program.
    """

    def __init__(self, value: int | None, is_static: bool = False) -> None:
        # In the traced call. None if the data decides it.
        self.value = value
        # The argument's name, or the first tensor and dimension to have this size.
        self.origin: str | tuple[Tensor, int] | None = None
        self._is_static = is_static
        self._equal_to: Size | None = None

    @property
    def leader(self) -> "Size":
        """Stands for all sizes that must equal this one."""
        return self if self._equal_to is None else self._equal_to.leader

    @property
    def is_static(self) -> bool:
        return self.leader._is_static

    def specialize(self) -> None:
        self.leader._is_static |= self.value is not None

    def unify(self, other: "Size") -> bool:
        """Whether the two can be equal. If so, they are from now on."""
        if self.value is None or other.value is None:
            return True
        if self.value == other.value and self.leader is not other.leader:
            other.leader._is_static |= self.is_static
            self.leader._equal_to = other.leader
        return self.value == other.value

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("this size depends on the data, so it has no value yet")
        self.specialize()
        return self.value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(int(self), dtype)

    def __repr__(self) -> str:
        return repr(int(self)) if self.value is not None else "?"

    def __format__(self, spec: str) -> str:
        return format(int(self), spec) if spec else repr(self)


def _forward_to_int(name: str) -> None:
    def method(self: Size, *others: object) -> Any:
        arguments = [int(self), *(int(o) if isinstance(o, Size) else o for o in others)]
        if hasattr(operator, f"__{name}__"):
            return getattr(operator, f"__{name}__")(*arguments)
        if hasattr(operator, f"__{name[1:]}__"):
            return getattr(operator, f"__{name[1:]}__")(*reversed(arguments))
        return getattr(int, f"__{name}__")(*arguments)

    setattr(Size, f"__{name}__", method)


for _name in (
    *("eq", "ne", "lt", "le", "gt", "ge", "hash", "bool"),
    *("neg", "pos", "abs", "invert", "round"),
):
    _forward_to_int(_name)
for _name in (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "divmod", "pow"),
    *("lshift", "rshift", "and", "or", "xor"),
):
    _forward_to_int(_name)
    _forward_to_int("r" + _name)


def static(value: int) -> Size:
    return Size(value, is_static=True)


def specialize(sizes: Iterable[Size]) -> None:
    for size in sizes:
        size.specialize()


def show(shape: Iterable[Size]) -> str:
    """For a message."""
    return f"[{', '.join('?' if s.value is None else str(s.value) for s in shape)}]"


class Tensor:
    """A value of the program. `Tracer` adds the operators."""

    def __init__(
        self, graph: "Graph", name: str, dtype: str, shape: Iterable[Size]
    ) -> None:
        self.graph, self.name = graph, name
        self.dtype: str = ElementType(dtype)
        self.shape = tuple(shape)
        for dim, size in enumerate(self.shape):
            size.origin = size.origin or (self, dim)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        sizes = "".join(f"{s.value}x" if s.is_static else "?x" for s in self.shape)
        return f"tensor<{sizes}{self.dtype}>"


@dataclass(eq=False)
class Argument:
    name: str
    value: Tensor | Size
    attributes: list[str]
    # An array that the function found elsewhere than in its arguments.
    captured: object = None


class Graph:
    """One function of MLIR, in the making."""

    def __init__(self, grid: Sequence[int]) -> None:
        self.grid = tuple(grid)
        self.arguments: list[Argument] = []
        self.is_open = True
        self._steps: list[tuple[Callable[[], str], str]] = []
        self._lines: list[str] = []
        self._num_names = 0

    def make_name(self) -> str:
        self._num_names += 1
        return f"%{self._num_names}"

    def add(self, print_op: Callable[[], str]) -> None:
        """Appends an op, to be printed once the sizes are settled."""
        self._steps.append((print_op, _locate_caller()))

    def print_helper(self, text: str) -> str:
        """While an op is printed, puts another before it and returns its result."""
        name = self.make_name()
        self._lines.append(f"  {name} = {text}")
        return name

    def print_size(self, size: Size) -> str:
        if size.is_static:
            return self.print_helper(f"arith.constant {size.value} : index")
        if isinstance(size.origin, str):
            return size.origin
        assert size.origin
        tensor, dim = size.origin
        index = self.print_size(static(dim))
        return self.print_helper(f"tensor.dim {tensor.name}, {index} : {tensor.type}")

    def print_empty(self, like: Tensor) -> str:
        sizes = [self.print_size(size) for size in like.shape if not size.is_static]
        return self.print_helper(f"tensor.empty({', '.join(sizes)}) : {like.type}")

    def format_sharding(self, name: str, sharding: Sharding, rank: int) -> str:
        """Spells `(None, 1)` as `[[], [1]]`. Further dimensions are whole."""
        if not self.grid:
            raise ValueError(f"{name}: a sharding needs the `grid` of tokir.jit")
        if not isinstance(sharding, tuple | list):
            raise TypeError(f"{name}: expected a sharding such as (0, None)")
        if len(sharding) > rank:
            raise ValueError(f"{name}: the sharding has more than {rank} dimensions")
        dims = [
            list(axes) if isinstance(axes, tuple | list) else [axes]
            for axes in (() if axes is None else axes for axes in sharding)
        ]
        used = [axis for axes in dims for axis in axes]
        if any(type(axis) is not int for axis in used):
            raise TypeError(f"{name}: expected a sharding such as (0, None)")
        if len(set(used) & set(range(len(self.grid)))) != len(used):
            raise ValueError(
                f"{name}: expected distinct axes of the grid {self.grid}, got {used}"
            )
        dims += [[]] * (rank - len(dims))
        return f"tok.sharding = #tok.sharding<@grid, {dims}>"

    def get_passed_arguments(self) -> list[Argument]:
        """Leaves out the ints that have become constants."""
        return [
            argument
            for argument in self.arguments
            if isinstance(argument.value, Tensor) or not argument.value.is_static
        ]

    def print(self, name: str, results: Sequence[tuple[Tensor, list[str]]]) -> str:
        def declare(value: Tensor | Size, attributes: list[str]) -> str:
            kind = value.type if isinstance(value, Tensor) else "index"
            return f"{kind} {{{', '.join(attributes)}}}" if attributes else kind

        arguments = ",".join(
            f"\n    %{argument.name}: {declare(argument.value, argument.attributes)}"
            for argument in self.get_passed_arguments()
        )
        types = ", ".join(declare(*result) for result in results)
        self._lines = [f"func.func @{name}({arguments})\n    -> ({types}) {{"]
        if self.grid:
            shape = "x".join(map(str, self.grid))
            self._lines.insert(0, f"shard.grid @grid(shape = {shape})\n")
        for print_op, location in self._steps:
            text = print_op()
            self._lines.append(f"  {text} loc({location})")
        values = format_operands([(value.name, value.type) for value, _ in results])
        return "\n".join([*self._lines, f"  return {values}", "}\n"])


def format_operands(operands: Sequence[tuple[str, str]]) -> str:
    """Takes names with their types."""
    return " : ".join(map(", ".join, zip(*operands, strict=True)))


def _locate_caller() -> str:
    """What goes into `loc(...)`."""
    found = find_traced_line()
    if found is None:
        return "unknown"
    path, line = found
    escaped = "".join(
        chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:02x}"
        for c in os.fsencode(os.path.basename(path))
    )
    return f'"{escaped}":{line}:1'
