"""Records what a Python function does to its arrays, and prints that as MLIR.

A size may become static after its first use, so nothing is printed before the
function has returned.
"""

import math
import os
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._abi import name_element_type
from ._arrays import DTYPE_NAMES, Memo
from ._callers import find_traced_line
from ._sizes import Formula, Size, SizeArithmetic, static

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


def format_type(shape: Iterable[Size], dtype: str) -> str:
    sizes = "".join(f"{size.value}x" if size.is_static else "?x" for size in shape)
    return f"tensor<{sizes}{dtype}>"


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
        return format_type(self.shape, self.dtype)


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
        self.sizes = SizeArithmetic()
        self._steps: list[tuple[Callable[[], str], str, Tensor | None]] = []
        self._lines: list[str] = []
        self._num_names = 0

    def make_name(self) -> str:
        self._num_names += 1
        return f"%{self._num_names}"

    def add(self, print_op: Callable[[], str], optional: Tensor | None = None) -> None:
        """Appends an op, to be printed once the sizes are settled.

        The op is left out if it defines `optional`, and nothing reads that.
        """
        self._steps.append((print_op, _locate_caller(), optional))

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
        if isinstance(size.origin, Formula):
            operation, left, right = size.origin
            operands = f"{self.print_size(left)}, {self.print_size(right)}"
            return self.print_helper(f"arith.{operation} {operands} : index")
        assert size.origin
        return self.print_dim(*size.origin)

    def print_dim(self, tensor: Tensor, dim: int) -> str:
        index = self.print_size(static(dim))
        return self.print_helper(f"tensor.dim {tensor.name}, {index} : {tensor.type}")

    def print_sizes(self, sizes: Iterable[Size]) -> str:
        """A list in which static sizes are literals."""
        items = (str(s.value) if s.is_static else self.print_size(s) for s in sizes)
        return f"[{', '.join(items)}]"

    def format_empty(self, like: Tensor) -> str:
        sizes = [self.print_size(size) for size in like.shape if not size.is_static]
        return f"tensor.empty({', '.join(sizes)}) : {like.type}"

    def print_empty(self, like: Tensor) -> str:
        return self.print_helper(self.format_empty(like))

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

        self.sizes.settle()
        arguments = ",".join(
            f"\n    %{argument.name}: {declare(argument.value, argument.attributes)}"
            for argument in self.get_passed_arguments()
        )
        types = ", ".join(declare(*result) for result in results)
        lines = [f"func.func @{name}({arguments})\n    -> ({types}) {{"]
        if self.grid:
            lines.insert(
                0, f"shard.grid @grid(shape = {'x'.join(map(str, self.grid))})\n"
            )
        body = self._print_body([value for value, _ in results])
        return "\n".join([*lines, *body, "}\n"])

    def _print_body(self, results: Sequence[Tensor]) -> list[str]:
        steps: list[tuple[str, Tensor | None]] = []
        for print_op, location, optional in self._steps:
            self._lines = []
            line = f"  {print_op()} loc({location})"
            steps.append(("\n".join([*self._lines, line]), optional))
        texts = [f"  return {format_operands([(x.name, x.type) for x in results])}"]
        read = {result.name for result in results}
        for text, optional in reversed(steps):
            if optional is None or optional.name in read:
                texts.append(text)
                read.update(re.findall(r"%\d+", text))
        return texts[::-1]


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
