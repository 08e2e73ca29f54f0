"""`tokir.jit`: finds or compiles the program that fits a call's arguments."""

import enum
import functools
import inspect
import os
import re
import sys
import threading
import types
import weakref
from collections.abc import Callable, Hashable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, overload

import numpy as np

from . import _compiler
from ._abi import DL_CPU, DL_CUDA, to_int64
from ._arrays import Memo, is_torch
from ._callers import run_traced, warn
from ._communicators import Communicator, tell_others
from ._devices import Device, Tensor, get_device
from ._program import Program, Stats
from ._sizes import Size, SizeConditions
from ._tracer import Tracer, lift
from ._tracing import (
    Argument,
    Graph,
    Sharding,
    is_array_type,
    to_element_type,
)

Parameters = ParamSpec("Parameters")

# How many exact shapes a function remembers. Others take a slower look-up.
_MAX_RECENT = 1024

_gpu_programs: weakref.WeakSet[Program] = weakref.WeakSet()

# Each function compiles under its lock. A forked child lacks the thread that held it.
_locks: MutableMapping[object, Any] = weakref.WeakKeyDictionary()
os.register_at_fork(after_in_child=_locks.clear)


def _is_int(value: object) -> bool:
    """A bool or a member of an IntEnum is a constant, which may be tested with `is`."""
    return type(value) is int or isinstance(value, np.integer)


def _describe_constant(value: object) -> Hashable:
    if isinstance(value, tuple | list):
        return type(value), *map(_describe_constant, value)
    if is_array_type[type(value)] or isinstance(value, Tracer):
        raise TypeError("an array must be an argument of its own")
    # As keys, 1 would equal 1.0, 0.0 would equal -0.0, and NaN nothing.
    hash(value)
    return type(value), repr(value) if isinstance(value, float | np.floating) else value


def _describe_other_array(array: Any) -> Hashable:
    if not hasattr(array, "dtype") or not hasattr(array, "shape"):
        raise TypeError("expected an array with a dtype and a shape")
    return array.dtype, array.__dlpack_device__(), tuple(array.shape)


def _find_describer(kind: type) -> Callable[[Any], Any]:
    """What tells calls apart. For an array: its type, its device and its shape."""
    if issubclass(kind, np.ndarray):
        return lambda array: (array.dtype, "cpu", array.shape)
    if issubclass(kind, Tensor):
        return lambda array: (array.dtype, array.device, array.shape)
    if is_torch(kind):
        is_grad_enabled = sys.modules["torch"].is_grad_enabled
        # The last item sends the first call that drops a gradient down the slow path.
        return lambda array: (
            array.dtype,
            array.device,
            array.shape,
            array.requires_grad and is_grad_enabled(),
        )
    if is_array_type[kind]:
        return _describe_other_array
    return int if kind is int else _describe_constant


_describers = Memo(_find_describer)


def _refuse_nested(name: str, value: object) -> None:
    """PyTorch would raise an internal error when asked for its shape."""
    if getattr(value, "is_nested", False):
        raise TypeError(f"{name}: a nested tensor owns no plain memory")


@functools.cache
def _warn_of_dropped_gradient() -> None:
    warn(
        "an argument requires a gradient, but tokir.ops and tokir.jit track none. Use"
        " tokir.torch, or else detach() or torch.no_grad(). This is said only once.",
        UserWarning,
    )


def _to_device(place: object) -> Device | str | None:
    """Takes what a describer found. Returns None if programs cannot run there."""
    if isinstance(place, Device):
        return place
    if isinstance(place, tuple) and place[0] in (DL_CPU, DL_CUDA):
        return "cpu" if place[0] == DL_CPU else f"cuda:{place[1]}"
    return str(place) if re.fullmatch(r"cpu|cuda(:\d+)?", str(place)) else None


def _get_sizes(values: Sequence[Any]) -> list[int]:
    sizes: list[int] = []
    for value in values:
        if is_array_type[type(value)]:
            sizes += value.shape
        elif _is_int(value):
            sizes.append(int(value))
    return sizes


@dataclass
class _Trace:
    source: str
    # Which of the call's values the program takes, and what it takes after them.
    positions: list[int]
    captured: list[object]
    # On the sizes that `_get_sizes` finds.
    conditions: SizeConditions
    returns_tuple: bool


class Function(Generic[Parameters]):
    """What `tokir.jit` returns. Any number of threads may call it."""

    def __init__(
        self,
        function: Callable[Parameters, Any],
        *,
        grid: Sequence[int] = (),
        shardings: Mapping[str, Sharding] | None = None,
        result_shardings: Sequence[Sharding | None] | None = None,
        donate: str | Sequence[str] = (),
        device: Device | str | None = None,
        communicator: Communicator | None = None,
        stats: Stats | None = None,
        **options: Any,
    ) -> None:
        given = function
        if isinstance(function, Function):
            function = function._function
        if not callable(function):
            raise TypeError(f"function: expected a callable, got {function!r}")
        if not isinstance(grid, tuple | list) or not all(
            _is_int(size) or isinstance(size, enum.IntEnum) for size in grid
        ):
            raise TypeError(f"grid: expected a tuple of ints, got {grid!r}")
        if any(size < 1 for size in grid):
            raise ValueError(f"grid: expected positive sizes, got {grid}")
        if not isinstance(shardings, Mapping | None):
            raise TypeError("shardings: expected a dict by the arguments' names")
        if not isinstance(result_shardings, tuple | list | None):
            raise TypeError("result_shardings: expected one item for each result")
        inspect.signature(_compiler.compile).bind("", "", entry=None, **options)

        functools.update_wrapper(self, function)
        # pickle finds the op in `jit(ops.topk)` by its name, but not what that wraps.
        self._given = given
        self._function: Callable[Parameters, Any] = function
        # All that it has compiled so far.
        self.programs: list[Program] = []
        self._signature = inspect.signature(function)
        self._grid, self._device, self._options = tuple(map(int, grid)), device, options
        self._shardings = dict(shardings or {})
        self._result_shardings = result_shardings
        self._donated = {donate} if isinstance(donate, str) else set(donate)
        self._call_options = {"communicator": communicator, "stats": stats}
        self._call_options = {k: v for k, v in self._call_options.items() if v}
        self._recent: dict[Hashable, Callable[[Sequence[Any]], Any]] = {}
        self._variants: dict[Hashable, list[tuple[_Trace, Program]]] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name, like any function; or else by its parts, without its programs."""
        name = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is self:
            return name
        options = {
            "grid": self._grid,
            "shardings": self._shardings,
            "result_shardings": self._result_shardings,
            "donate": tuple(self._donated),
            "device": self._device,
            **self._call_options,
            **self._options,
        }
        return _rebuild, (self._given, options)

    def __repr__(self) -> str:
        return f"<tokir.Function {self._get_name()}>"

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
        values = (*args, *kwargs.values())
        key: tuple[Any, ...]
        try:
            key = (*kwargs, *[_describers[type(value)](value) for value in values])
            run = self._recent.get(key)
        except Exception:
            # The slow path meets it again, and names the argument.
            key, run = (), None
        return run(values) if run else self._call_slowly(key, args, kwargs)

    def trace(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> str:
        """Returns the MLIR. Of the arrays, only the shapes and types count."""
        return self._trace(args, kwargs, ints_vary=False).source

    def compile(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Program:
        """Returns the program of `trace`, which takes only the arrays.

        It is for the device of the first, and for the CPU if that is PyTorch's "meta".
        """
        trace = self._trace(args, kwargs, ints_vary=False)
        arrays = (v for v in (*args, *kwargs.values()) if is_array_type[type(v)])
        devices = (_to_device(_describers[type(array)](array)[1]) for array in arrays)
        return self._compile(trace, next(devices, None) or "cpu")

    def _get_name(self) -> str:
        name = re.sub(r"\W", "", getattr(self, "__name__", ""), flags=re.ASCII)
        return name if name.isidentifier() else "main"

    def _name_values(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[str]:
        bound = self._signature.bind(*args, **kwargs)
        names: list[str] = []
        for name, value in bound.arguments.items():
            is_variadic = self._signature.parameters[name].kind.name == "VAR_POSITIONAL"
            names += (
                [f"{name}{i}" for i in range(len(value))] if is_variadic else [name]
            )
        return [*names[: len(args)], *kwargs]

    def _call_slowly(
        self, key: Hashable, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        values = [*args, *kwargs.values()]
        function: Callable[..., Any] = self._function
        if any(isinstance(value, Tracer) for value in values):
            return function(*args, **kwargs)
        try:
            # Beside no traced array, a traced size is just a number.
            values = [int(v) if isinstance(v, Size) else v for v in values]
            named = dict(zip(kwargs, values[len(args) :], strict=True))
            run = self._prepare(key, values[: len(args)], named)
        except BaseException as error:
            tell_others(self._call_options.get("communicator"), error)
            raise
        return run(values)

    def _prepare(
        self, key: Hashable, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Callable[[Sequence[Any]], Any]:
        """Finds or compiles the program for a call, and remembers it under `key`."""
        values = [*args, *kwargs.values()]
        kinds, device = self._classify(self._name_values(args, kwargs), values)
        sizes = _get_sizes(values)
        with _locks.setdefault(self, threading.RLock()):
            variants = self._variants.setdefault((*kwargs, *kinds), [])
            fitting = (pair for pair in variants if pair[0].conditions.hold_for(sizes))
            found = next(fitting, None)
            if found is None:
                trace = self._trace(args, kwargs, ints_vary=True)
                found = trace, self._compile(trace, device)
                variants.append(found)
            run = self._bind(*found, is_on_host=device == "cpu")
            if len(self._recent) >= _MAX_RECENT:
                self._recent.clear()
            self._recent[key] = run
        return run

    def _classify(
        self, names: Sequence[str], values: Sequence[Any]
    ) -> tuple[list[Hashable], Device | str]:
        """Returns what matters of the values but their sizes, and their device."""
        kinds: list[Hashable] = []
        devices: dict[str, Device | str] = {}
        for name, value in zip(names, values, strict=True):
            _refuse_nested(name, value)
            try:
                kind = _describers[type(value)](value)
            except TypeError as error:
                raise TypeError(f"{name}: {error}") from None
            if is_array_type[type(value)]:
                dtype, place, shape, *drops_gradient = kind
                if any(drops_gradient):
                    _warn_of_dropped_gradient()
                if (device := _to_device(place)) is None:
                    wanted = "an array on a CPU or CUDA device"
                    raise TypeError(f"{name}: expected {wanted}, got {place}")
                devices[name] = device
                kind = (to_element_type(name, dtype), device, len(shape))
            elif _is_int(value):
                to_int64(name, value)
                kind = int
            kinds.append(kind)
        first = next(iter(devices.values()), "cpu")
        for name, device in devices.items():
            if str(device).removesuffix(":0") != str(first).removesuffix(":0"):
                raise TypeError(f"{name}: expected an array on {first}, got {device}")
        return kinds, first

    def _bind(
        self, trace: _Trace, program: Program, is_on_host: bool
    ) -> Callable[[Sequence[Any]], Any]:
        takes_wholes = self._grid or (is_on_host and program.target != "cpu")
        call: Callable[..., Any] = program.run_grid if takes_wholes else program
        if self._call_options:
            call = functools.partial(call, **self._call_options)
        positions, captured = trace.positions, trace.captured
        if trace.returns_tuple and len(program.results) == 1:
            return lambda values: (call(*[values[i] for i in positions], *captured),)
        return lambda values: call(*[values[i] for i in positions], *captured)

    def _compile(self, trace: _Trace, arrays_device: Device | str) -> Program:
        device = get_device(self._device or arrays_device)
        target = "cpu" if device.name == "cpu" else "cuda"
        build = functools.partial(
            _compiler.compile, trace.source, target, device=device, **self._options
        )
        if device.chip is None or self._options.get("chip"):
            program = build()
        else:
            try:
                program = build(chip=device.chip)
            except _compiler.CompileError:
                # The compiler or ptxas may not know the chip, whose driver then
                # compiles the default one's PTX. Any other error comes again.
                program = build()
        self.programs.append(program)
        if target != "cpu":
            _gpu_programs.add(program)
        return program

    def _declare(self, graph: Graph, name: str, value: Any, ints_vary: bool) -> Any:
        """Returns what the traced function gets in place of `value`."""
        label = name if name.isascii() and name.isidentifier() else None
        label = label or f"arg.{len(graph.arguments)}"
        traced: Tracer | Size
        attributes = []
        if is_array_type[type(value)]:
            _refuse_nested(name, value)
            dtype = to_element_type(name, value.dtype)
            traced = Tracer(graph, f"%{label}", dtype, map(Size, value.shape))
            if name in self._shardings:
                sharding = self._shardings[name]
                attributes.append(graph.format_sharding(name, sharding, traced.ndim))
            if name in self._donated:
                attributes.append("tok.donate")
        elif _is_int(value) and ints_vary:
            traced = Size(int(value), is_static=bool(value < 0))
            traced.origin = f"%{label}"
        else:
            return value
        graph.arguments.append(Argument(label, traced, attributes))
        return traced

    def _trace(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], ints_vary: bool
    ) -> _Trace:
        graph = Graph(self._grid)
        names = self._name_values(args, kwargs)
        values = [*args, *kwargs.values()]
        for name in {*self._shardings, *self._donated} - set(names):
            parameter = self._signature.parameters.get(name)
            if parameter is None:
                raise ValueError(f"{name}: {self._get_name()} has no such argument")
            if parameter.kind is parameter.VAR_POSITIONAL:
                raise ValueError(f"{name}: name each of them, as {name}0, {name}1...")

        # The program takes its arguments in the signature's order.
        ranks = {name: i for i, name in enumerate(self._signature.parameters)}
        keywords = range(len(args), len(values))
        order = sorted(keywords, key=lambda i: ranks.get(names[i], len(ranks)))
        traced = list(values)
        for i in (*range(len(args)), *order):
            traced[i] = self._declare(graph, names[i], values[i], ints_vary)

        function: Callable[..., Any] = self._function
        named = dict(zip(kwargs, traced[len(args) :], strict=True))
        try:
            returned = run_traced(lambda: function(*traced[: len(args)], **named))
            source = graph.print(self._get_name(), self._annotate(graph, returned))
        finally:
            graph.is_open = False

        sizes: list[Size] = []
        for value in traced:
            if isinstance(value, Tracer | Size):
                sizes += value.shape if isinstance(value, Tracer) else [value]
        places = {id(value): i for i, value in enumerate(traced)}
        passed = graph.get_passed_arguments()
        return _Trace(
            source,
            positions=[places[id(a.value)] for a in passed if a.captured is None],
            captured=[a.captured for a in passed if a.captured is not None],
            conditions=SizeConditions(sizes, graph.sizes),
            returns_tuple=isinstance(returned, tuple | list),
        )

    def _annotate(self, graph: Graph, returned: Any) -> list[tuple[Tracer, list[str]]]:
        values = returned if isinstance(returned, tuple | list) else [returned]
        if not values:
            raise ValueError(f"{self._get_name()} returns no array")
        shardings = self._result_shardings or [None] * len(values)
        if len(shardings) != len(values):
            raise ValueError(
                f"result_shardings: expected {len(values)}, one for each result"
            )
        results = []
        for i, (value, sharding) in enumerate(zip(values, shardings, strict=True)):
            name = f"result {i}"
            result = lift(graph, name, value)
            given = [] if sharding is None else [sharding]
            texts = [graph.format_sharding(name, s, result.ndim) for s in given]
            results.append((result, texts))
        return results


def _rebuild(function: Callable[..., Any], options: Mapping[str, Any]) -> Function[...]:
    """Pickles name this function, so it must not move."""
    return Function(function, **options)


@overload
def jit(
    function: Callable[Parameters, Any], /, **options: Any
) -> Function[Parameters]: ...
@overload
def jit(
    **options: Any,
) -> Callable[[Callable[Parameters, Any]], Function[Parameters]]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes one program of a function of `tokir.ops` and `tokir.numpy`.

    With a `grid`, it takes and returns whole arrays on the host. `shardings` says by
    name how arguments are split, and `result_shardings` by position; a sharding has
    for each dimension None, an axis or a tuple of axes. The program may overwrite
    the arguments named in `donate`, and runs on `device` if that is given.
    `communicator` and `stats` go to each call, and other options to `tokir.compile`.
    """
    if function is None:
        return functools.partial(Function, **options)
    return Function(function, **options)


def check(stream: object = None) -> None:
    """Raises IndexError if an op or a `jit` function has met bad data on a GPU."""
    for program in list(_gpu_programs):
        program.check(stream)
