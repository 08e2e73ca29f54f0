"""The arrays that a traced function sees. Their methods are `tokir.numpy`'s."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from ._sizes import Size, show, static
from ._tracing import Argument, Graph, Tensor, is_array_type, to_element_type

_COMPARISONS = (
    *(np.equal, np.not_equal),
    *(np.less, np.less_equal, np.greater, np.greater_equal),
)
# NumPy's functions that only read the attribute of the same name.
_QUERIES: tuple[Callable[..., Any], ...] = (np.shape, np.ndim, np.size)


def _get_functions() -> ModuleType:
    # Imported late, since it builds on this module.
    from . import numpy

    return numpy


def _call(name: str, *arguments: object, **options: object) -> "Tracer":
    functions = _get_functions()
    if name not in functions.__all__:
        raise TypeError(f"{name} is not supported under tokir.jit; see tokir.numpy")
    if options.pop("out", None) is not None:
        raise TypeError(f"{name}: a traced result cannot be written into `out`")
    result: Tracer = getattr(functions, name)(*arguments, **options)
    return result


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *arguments, **options: _call(name, self, *arguments, **options)


def _operators(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """An operator and its reflected form."""
    return _method(name), lambda self, other: _call(name, other, self)


class Tracer(Tensor):
    """Stands for an array while `tokir.jit` traces a function."""

    # For a transpose, or an array with added dimensions of 1: the array that holds the
    # elements, and where each of its dimensions is in this one. Ops read that instead.
    _view: "tuple[Tracer, list[int]] | None" = None

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("power")
    __matmul__, __rmatmul__ = _operators("matmul")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __eq__, __ne__ = _method("equal"), _method("not_equal")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("absolute"), _method("invert")

    astype, clip = _method("astype"), _method("clip")
    sum, prod = _method("sum"), _method("prod")
    mean, var, std = _method("mean"), _method("var"), _method("std")
    max, min = _method("max"), _method("min")
    argmax, argmin = _method("argmax"), _method("argmin")
    any, all = _method("any"), _method("all")
    swapaxes, squeeze = _method("swapaxes"), _method("squeeze")
    ravel = flatten = _method("ravel")

    @property
    def T(self) -> "Tracer":
        return _call("transpose", self)

    @property
    def mT(self) -> "Tracer":
        return _call("matrix_transpose", self)

    @property
    def size(self) -> Size:
        return self.graph.sizes.product(self.shape)

    def reshape(self, *shape: Any) -> "Tracer":
        return _call("reshape", self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> "Tracer":
        return _call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def __getitem__(self, key: object) -> "Tracer":
        from .numpy._indexing import index

        return index(self, key)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise TypeError("a traced array cannot be changed; use where")

    def __iter__(self) -> Iterator["Tracer"]:
        return (self[i] for i in range(len(self)))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a traced array with no dimensions has no length")
        return int(self.shape[0])

    def __repr__(self) -> str:
        return f"<tokir.Tracer {show(self.shape)} of {self.dtype}>"

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
    ) -> "Tracer":
        # In `np.float64(0) < x`, NumPy has made an array of the number by now.
        first = inputs[0]
        is_number = isinstance(first, np.ndarray) and not first.ndim
        if ufunc in _COMPARISONS and is_number and self.dtype != first.dtype:
            inputs = (first[()], *inputs[1:])
        name = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
        return _call(name, *inputs, **options)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Sequence[type],
        arguments: Sequence[Any],
        options: Mapping[str, Any],
    ) -> Any:
        if function in _QUERIES and len(arguments) + len(options) == 1:
            return getattr(self, function.__name__)
        return _call(function.__name__, *arguments, **options)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "a traced array has no values yet; under tokir.jit, use only tokir.ops, "
            "tokir.numpy and the operators"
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
