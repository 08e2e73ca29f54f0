"""The arrays that a traced function sees. Their operators become linalg ops."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ._tracing import (
    Argument,
    Graph,
    Size,
    Tensor,
    format_float,
    format_operands,
    is_array_type,
    is_float,
    show,
    specialize,
    static,
    to_element_type,
)

_BITS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64}
_BITS |= {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}

# By operator, the op on floats, on integers and on bools.
_ARITHMETIC = {
    "+": ("addf", "addi", None),
    "-": ("subf", "subi", None),
    "*": ("mulf", "muli", None),
    "/": ("divf", None, None),
    "&": (None, "andi", "andi"),
    "|": (None, "ori", "ori"),
    "==": ("cmpf oeq,", "cmpi eq,", "cmpi eq,"),
    "!=": ("cmpf une,", "cmpi ne,", "cmpi ne,"),
    "<": ("cmpf olt,", "cmpi slt,", None),
    "<=": ("cmpf ole,", "cmpi sle,", None),
    ">": ("cmpf ogt,", "cmpi sgt,", None),
    ">=": ("cmpf oge,", "cmpi sge,", None),
}


class _Body:
    """The scalar ops of a linalg.generic, whose elements are %.0, %.1 and so on."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def arith(self, text: str) -> str:
        name = f"%.t{len(self.lines)}"
        self.lines.append(f"{name} = arith.{text}")
        return name

    def constant(self, value: Any, dtype: str) -> str:
        if is_float(dtype):
            wide = self.arith(f"constant {format_float(float(value))} : f64")
            return self.convert(wide, "f64", dtype)
        if not isinstance(value, numbers.Integral | Size | np.bool_):
            raise TypeError(f"expected an integer beside {dtype}, got {value!r}")
        lowest = 0 if dtype == "i1" else -(1 << _BITS[dtype] - 1)
        if not lowest <= int(value) < lowest + (1 << _BITS[dtype]):
            raise ValueError(f"{value} does not fit in {dtype}")
        return self.arith(f"constant {int(value)} : {dtype}")

    def convert(self, value: str, source: str, target: str) -> str:
        if source == target:
            return value
        if target == "i1":
            test = "cmpf une" if is_float(source) else "cmpi ne"
            return self.arith(f"{test}, {value}, {self.constant(0, source)} : {source}")
        if {source, target} == {"f16", "bf16"}:
            return self.convert(self.convert(value, source, "f32"), "f32", target)
        widens = _BITS[source] < _BITS[target]
        if is_float(source) and is_float(target):
            op = "extf" if widens else "truncf"
        elif is_float(source):
            op = "fptosi"
        elif is_float(target):
            op = "uitofp" if source == "i1" else "sitofp"
        else:
            op = ("extui" if source == "i1" else "extsi") if widens else "trunci"
        return self.arith(f"{op} {value} : {source} to {target}")


def _check_computable(operation: str, dtype: str) -> None:
    if dtype not in _BITS:
        raise TypeError(f"{operation} does not support {dtype}")


def _widen(dtype: str) -> str:
    return "f32" if dtype in ("f16", "bf16") else dtype


def _generic(
    inputs: Sequence[tuple[Tensor, Sequence[str]]],
    body: _Body,
    yielded: str,
    dtype: str,
    shape: Sequence[Size],
    sums: bool = False,
) -> "Tracer":
    """Each input comes with its indices: d0 and so on for the result's, k to sum."""
    graph = inputs[0][0].graph
    result = Tracer(graph, graph.make_name(), dtype, shape)
    dims = [f"d{i}" for i in range(len(shape))]
    loops = ", ".join(dims + ["k"] * sums)
    maps = [*(indices for _, indices in inputs), dims]
    listed = ", ".join(f"affine_map<({loops}) -> ({', '.join(m)})>" for m in maps)
    kinds = ", ".join(['"parallel"'] * len(dims) + ['"reduction"'] * sums)
    tensors = [*(tensor for tensor, _ in inputs), result]
    elements = ", ".join(f"%.{i}: {tensor.dtype}" for i, tensor in enumerate(tensors))

    def print_op() -> str:
        init = graph.print_empty(result)
        if sums:
            zero = graph.print_helper(f"arith.constant 0.0 : {dtype}")
            init = graph.print_helper(
                f"linalg.fill ins({zero} : {dtype}) outs({init} : {result.type})"
                f" -> {result.type}"
            )
        operands = format_operands([(t.name, t.type) for t in tensors[:-1]])
        lines = [
            f"{result.name} = linalg.generic {{",
            f"    indexing_maps = [{listed}],",
            f"    iterator_types = [{kinds}]}}",
            f"    ins({operands}) outs({init} : {result.type}) {{",
            f"^bb0({elements}):",
            *(f"  {line}" for line in body.lines),
            f"  linalg.yield {yielded} : {dtype}",
            f"}} -> {result.type}",
        ]
        return "\n  ".join(lines)

    graph.add(print_op)
    return result


def _map(
    tensors: Sequence[Tensor], body: _Body, yielded: str, dtype: str, label: str
) -> "Tracer":
    """Applies `body` to each element, and broadcasts as NumPy does."""
    rank = max(tensor.ndim for tensor in tensors)
    shape: list[Size] = []
    indices: list[list[str]] = [[] for _ in tensors]
    for dim in range(-rank, 0):
        sizes = [(i, t.shape[dim]) for i, t in enumerate(tensors) if t.ndim >= -dim]
        # A dynamic 1 may be a batch of one, so it is the last to be stretched.
        longest = max(
            (size for _, size in sizes),
            key=lambda s: (s.value != 1, s.value != 1 or not s.is_static),
        )
        shape.append(longest)
        for i, size in sizes:
            is_stretched = size.value == 1 and (
                longest.value != 1 or (size.is_static and not longest.is_static)
            )
            if is_stretched:
                size.specialize()
            elif not size.unify(longest):
                shapes = " and ".join(show(tensor.shape) for tensor in tensors)
                raise ValueError(f"{label} cannot broadcast the shapes {shapes}")
            indices[i].append("0" if is_stretched else f"d{rank + dim}")
    return _generic(
        list(zip(tensors, indices, strict=True)), body, yielded, dtype, shape
    )


def _combine(symbol: str, graph: Graph, *operands: object) -> "Tracer":
    is_number = [isinstance(o, numbers.Real | np.generic | Size) for o in operands]
    tensors = [
        lift(graph, f"an operand of {symbol}", operand)
        for operand, skip in zip(operands, is_number, strict=True)
        if not skip
    ]
    dtype = tensors[0].dtype
    if tensors[-1].dtype != dtype:
        raise TypeError(
            f"{symbol} expects one element type, got {dtype} and {tensors[-1].dtype};"
            " use astype"
        )
    _check_computable(symbol, dtype)
    op = _ARITHMETIC[symbol][0 if is_float(dtype) else 2 if dtype == "i1" else 1]
    if op is None:
        raise TypeError(f"{symbol} does not support {dtype}; use astype")

    # Like NumPy, a comparison rounds a number to the array's type first.
    compares = op.startswith("cmp")
    body, wide, elements = _Body(), dtype if compares else _widen(dtype), iter("01")
    left, right = (
        body.constant(operand, wide)
        if skip
        else body.convert(f"%.{next(elements)}", dtype, wide)
        for operand, skip in zip(operands, is_number, strict=True)
    )
    value = body.arith(f"{op} {left}, {right} : {wide}")
    if compares:
        return _map(tensors, body, value, "i1", symbol)
    return _map(tensors, body, body.convert(value, wide, dtype), dtype, symbol)


def _operator(symbol: str, is_reflected: bool = False) -> Callable[..., Any]:
    def apply(self: "Tracer", other: object) -> "Tracer":
        operands = (other, self) if is_reflected else (self, other)
        return _combine(symbol, self.graph, *operands)

    return apply


class Tracer(Tensor):
    """Stands for an array while `tokir.jit` traces a function."""

    # Makes NumPy's operators defer to these.
    __array_ufunc__ = None
    _transposed: "Tracer | None" = None

    __add__, __radd__ = _operator("+"), _operator("+", is_reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", is_reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", is_reflected=True)
    __and__ = __rand__ = _operator("&")
    __or__ = __ror__ = _operator("|")
    __eq__, __ne__ = _operator("=="), _operator("!=")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")

    def __neg__(self) -> "Tracer":
        return _combine("*", self.graph, self, -1)

    def astype(self, dtype: object) -> "Tracer":
        lift(self.graph, "astype", self)
        target = to_element_type("dtype", dtype)
        _check_computable("astype", self.dtype)
        _check_computable("astype", target)
        body = _Body()
        value = body.convert("%.0", self.dtype, target)
        return _map([self], body, value, target, "astype")

    @property
    def T(self) -> "Tracer":
        lift(self.graph, "T", self)
        indices = [f"d{i}" for i in reversed(range(self.ndim))]
        shape = self.shape[::-1]
        result = _generic([(self, indices)], _Body(), "%.0", self.dtype, shape)
        result._transposed = self
        return result

    def __matmul__(self, other: object) -> "Tracer":
        """`[..., K] @ [K, N]`, summed in f32 or f64."""
        left = lift(self.graph, "an operand of @", self)
        right = lift(self.graph, "an operand of @", other)
        if left.dtype != right.dtype or not is_float(left.dtype):
            raise TypeError(
                f"@ expects one float type, got {left.dtype} and {right.dtype}"
            )
        _check_computable("@", left.dtype)
        if not left.ndim or right.ndim != 2 or not left.shape[-1].unify(right.shape[0]):
            shapes = f"{show(left.shape)} and {show(right.shape)}"
            raise ValueError(f"@ expects [..., K] and [K, N], got {shapes}")
        specialize(right.shape)

        *rows, column = (f"d{i}" for i in range(left.ndim))
        inputs = [(left, [*rows, "k"]), (right, ["k", column])]
        if right._transposed is not None:
            inputs[1] = (right._transposed, [column, "k"])
        body, wide = _Body(), _widen(left.dtype)
        a, b = (body.convert(f"%.{i}", left.dtype, wide) for i in range(2))
        product = body.arith(f"mulf {a}, {b} : {wide}")
        total = body.arith(f"addf %.2, {product} : {wide}")
        shape = [*left.shape[:-1], right.shape[1]]
        result = _generic(inputs, body, total, wide, shape, sums=True)
        return result if wide == left.dtype else result.astype(left.dtype)

    def __rmatmul__(self, other: object) -> "Tracer":
        return lift(self.graph, "an operand of @", other) @ self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a traced array with no dimensions has no length")
        return int(self.shape[0])

    def __repr__(self) -> str:
        return f"<tokir.Tracer {show(self.shape)} of {self.dtype}>"

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "a traced array has no values yet; under tokir.jit, use only tokir.ops "
            "and the operators"
        )

    __bool__ = __index__ = __float__ = __array__ = _refuse


def lift(graph: Graph, name: str, value: Any) -> Tracer:
    """Makes a real array a hidden argument, which each call passes as it then is."""
    if not graph.is_open or (isinstance(value, Tracer) and value.graph is not graph):
        raise ValueError(f"{name}: a traced array has outlived or left its function")
    if isinstance(value, Tracer):
        return value
    if not is_array_type[type(value)]:
        raise TypeError(f"{name}: expected an array, got {type(value).__name__}")
    for argument in graph.arguments:
        if argument.captured is value and isinstance(argument.value, Tracer):
            return argument.value
    label = f"captured.{len(graph.arguments)}"
    dtype = to_element_type(name, value.dtype)
    tracer = Tracer(graph, f"%{label}", dtype, map(static, value.shape))
    graph.arguments.append(Argument(label, tracer, [], captured=value))
    return tracer
