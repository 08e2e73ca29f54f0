"""The sizes of traced arrays, and which calls they allow a program to serve.

A size is dynamic until an op or the function needs its value.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from ._tracing import Tensor

# By their names in the arith dialect. No size that is divided is negative.
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": operator.floordiv,
    "minsi": min,
    "maxsi": max,
}


class Formula(NamedTuple):
    operation: str
    left: "Size"
    right: "Size"


class Size:
    """A dimension or an int argument, while a function is traced.

    Any use as a number makes it static: another value then gets another program.
    """

    def __init__(self, value: int | None, is_static: bool = False) -> None:
        # In the traced call. None if the data decides it.
        self.value = value
        # The argument's name, a formula, or the first tensor and dimension to have it.
        self.origin: str | Formula | tuple[Tensor, int] | None = None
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

    def bit_length(self) -> int:
        return int(self).bit_length()

    def __repr__(self) -> str:
        return repr(int(self)) if self.value is not None else "?"

    def __format__(self, spec: str) -> str:
        return format(int(self), spec) if spec else repr(self)


def _forward_to_int(name: str) -> None:
    def method(self: Size, *others: object) -> Any:
        arguments = [int(self), *(int(o) if isinstance(o, Size) else o for o in others)]
        # `hasattr` would also find the methods of the module itself, such as its hash.
        if f"__{name}__" in vars(operator):
            return getattr(operator, f"__{name}__")(*arguments)
        if f"__{name[1:]}__" in vars(operator):
            return getattr(operator, f"__{name[1:]}__")(*reversed(arguments))
        return getattr(int, f"__{name}__")(*arguments)

    setattr(Size, f"__{name}__", method)


for _name in (
    *("eq", "ne", "lt", "le", "gt", "ge", "hash", "bool"),
    *("neg", "pos", "abs", "invert", "round", "trunc", "floor", "ceil"),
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


class SizeArithmetic:
    """Computes sizes from others, such as a slice's length, and keeps them dynamic."""

    def __init__(self) -> None:
        self.derived: list[tuple[Size, Formula]] = []

    def _derive(self, operation: str, *operands: Size | int) -> Size:
        left, right = (x if isinstance(x, Size) else static(x) for x in operands)
        size = Size(None)
        size.origin = Formula(operation, left, right)
        if left.value is not None and right.value is not None:
            size.value = _OPERATIONS[operation](left.value, right.value)
            if left.is_static and right.is_static:
                return static(size.value)
            self.derived.append((size, size.origin))
        return size

    def add(self, left: Size, right: Size | int) -> Size:
        return self._derive("addi", left, right)

    def subtract(self, left: Size, right: Size | int) -> Size:
        return self._derive("subi", left, right)

    def divide(self, left: Size, right: Size | int) -> Size:
        """Rounds down, and takes a divisor of 0 for 1."""
        return self._derive("divsi", left, self.maximum(1, right))

    def minimum(self, left: Size | int, right: Size | int) -> Size:
        return self._derive("minsi", left, right)

    def maximum(self, left: Size | int, right: Size | int) -> Size:
        return self._derive("maxsi", left, right)

    def product(self, sizes: Sequence[Size]) -> Size:
        total = sizes[0] if sizes else static(1)
        for size in sizes[1:]:
            total = self._derive("muli", total, size)
        return total

    def assume_at_least(self, size: Size, least: int) -> bool:
        """Whether the size can be that large. If so, it is in all that follows."""
        return self.minimum(size, least).unify(static(least))

    def settle(self) -> None:
        """Makes a size static if its operands are, and the factors of a static product.

        MLIR's reshapes want a size and its factors to be static together.
        """
        while newly_static := self._find_implied():
            specialize(newly_static)

    def _find_implied(self) -> list[Size]:
        implied: list[Size] = []
        for size, (operation, left, right) in self.derived:
            if left.is_static and right.is_static:
                implied.append(size)
            elif operation == "muli" and size.is_static:
                implied += left, right
        return [size for size in implied if not size.is_static]


class SizeConditions:
    """All that a trace has assumed about the sizes of a call."""

    def __init__(self, given: Sequence[Size], arithmetic: SizeArithmetic) -> None:
        derived = [size for size, _ in arithmetic.derived]
        known = {id(size) for size in (*given, *derived)}
        operands = (size for _, formula in arithmetic.derived for size in formula[1:])
        constants = [size for size in operands if id(size) not in known]

        # Everything below refers to a size by its position in this list.
        sizes = [*given, *constants, *derived]
        positions = {id(size): i for i, size in enumerate(sizes)}
        leaders = {id(size.leader): i for i, size in enumerate(sizes)}
        self._constants = [int(size) for size in constants]
        self._formulas = [
            (_OPERATIONS[operation], positions[id(left)], positions[id(right)])
            for _, (operation, left, right) in arithmetic.derived
        ]
        self._values = {i: int(size) for i, size in enumerate(sizes) if size.is_static}
        self._equal_to = {i: leaders[id(size.leader)] for i, size in enumerate(sizes)}
        self._not_negative = [i for i, size in enumerate(given) if not size.is_static]

    def hold_for(self, given: Sequence[int]) -> bool:
        sizes = [*given, *self._constants]
        for operation, left, right in self._formulas:
            sizes.append(operation(sizes[left], sizes[right]))
        return (
            all(sizes[i] == value for i, value in self._values.items())
            and all(sizes[i] == sizes[j] for i, j in self._equal_to.items())
            and all(sizes[i] >= 0 for i in self._not_negative)
        )
