"""One op or step at one size: its program, inputs, right answer and peers.

Only NumPy is imported here, so that the hardware check can use it anywhere.
"""

import argparse
import functools
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Takes a workload's inputs, and returns a result or a tuple of them.
Function = Callable[..., Any]
Item = TypeVar("Item")

_LIBRARY_NAMES = {
    "i1": "bool",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
}


def element_of(tensor_type: str) -> str:
    """NumPy's and PyTorch's name for the elements of a type such as "?x8xbf16"."""
    return _LIBRARY_NAMES[tensor_type.rpartition("x")[2]]


def bytes_of(element: str) -> int:
    return max(int(element.lstrip("bfi")) // 8, 1)


@functools.lru_cache(maxsize=1)
def small_integers(*shape: int) -> Array:
    """Their sums are exact. All sets of inputs share them."""
    return np.random.default_rng(0).integers(-7, 8, shape, np.int8)


@dataclass(frozen=True)
class Workload(ABC):
    """Inputs hold values that fit the declared types, in any type of NumPy's."""

    # Whether the program may overwrite its first argument.
    donates: ClassVar[bool] = False

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def argument_types(self) -> list[str]: ...

    @property
    @abstractmethod
    def result_types(self) -> list[str]: ...

    @property
    @abstractmethod
    def op(self) -> str:
        """The op with its operands and attributes, but no types."""

    @property
    @abstractmethod
    def moved_bytes(self) -> int:
        """The bytes that the op reads and writes, with a row counted at each use."""

    def count_distinct_bytes(self, inputs: Sequence[Array]) -> int:
        """The fewest that memory must move, since a cache may serve a row again."""
        return self.moved_bytes

    @abstractmethod
    def make_inputs(self, rng: np.random.Generator) -> list[Array]: ...

    @abstractmethod
    def answer(self, reference: Any, *inputs: Array) -> Sequence[Array]:
        """The results by `reference`, which is the tests' module of that name."""

    def answer_arrays(self, reference: Any, inputs: Sequence[Array]) -> list[Array]:
        """The answer for what `make_inputs` returned, ready for `wrong_share`."""
        return as_arrays(self.answer(reference, *self.to_numpy(inputs)))

    def torch_forms(self, torch: Any) -> list[Function]:
        """The good ways to write it in PyTorch. The fastest counts."""
        return []

    def eager_forms(self, torch: Any) -> list[Function]:
        """Further ways in PyTorch, which are not worth the time to compile."""
        return []

    def cuda_forms(self, torch: Any) -> list[Function]:
        """Further ways in PyTorch, which only run on a GPU."""
        return []

    def triton_forms(self, torch: Any) -> list[Function]:
        """Ways with a kernel in Triton, which these import."""
        return []

    def jax_forms(self, jax: Any) -> list[Function]:
        return []

    def numpy_forms(self) -> list[Function]:
        return []

    @property
    def source(self) -> str:
        return self._function_of(self._typed_op())

    def _function_of(self, body: str, returned: Sequence[str] = ()) -> str:
        """A function of %a0, %a1..., which by default returns what `body` calls %r."""
        parameters = [f"%a{i}: tensor<{t}>" for i, t in enumerate(self.argument_types)]
        parameters[0] += " {tok.donate}" * self.donates
        types = ", ".join(f"tensor<{t}>" for t in self.result_types)
        returned = returned or [f"%r#{i}" for i in range(len(self.result_types))]
        return (
            f"func.func @main({', '.join(parameters)}) -> ({types}) {{\n"
            f"  {body}\n  return {', '.join(returned)} : {types}\n}}\n"
        )

    def _typed_op(self, op: str = "", *operand_types: str) -> str:
        """The op that gives the results. By default it is `op`, on the arguments."""
        operands, results = (
            ", ".join(f"tensor<{t}>" for t in types)
            for types in (operand_types or self.argument_types, self.result_types)
        )
        count = len(self.result_types)
        return f"%r:{count} = {op or self.op} : ({operands}) -> ({results})"

    def compile(self, output: Path, *flags: str) -> Path:
        command = ["tokir-compile", "-", *flags, "-o", str(output)]
        subprocess.run(command, input=self.source, text=True, check=True)
        return output

    def _cast(self, position: int, array: Array) -> Array:
        import ml_dtypes  # noqa: F401, for the name "bfloat16"

        return array.astype(element_of(self.argument_types[position]))

    def to_numpy(self, inputs: Sequence[Array]) -> list[Array]:
        return [self._cast(position, array) for position, array in enumerate(inputs)]

    def to_torch(self, torch: Any, inputs: Sequence[Array]) -> list[Any]:
        return [
            torch.from_numpy(array).to(getattr(torch, element_of(kind)), copy=True)
            for array, kind in zip(inputs, self.argument_types, strict=True)
        ]

    def _tolerances(self, result_type: str) -> tuple[float, float]:
        """The relative one and the absolute one."""
        relative = {"bfloat16": 2**-8, "float16": 2**-11, "float32": 3e-5}
        return relative.get(element_of(result_type), 0), 0

    def wrong_share(self, results: Sequence[Array], answers: Sequence[Array]) -> float:
        """The share of wrong elements in the worst result."""
        worst = 0.0
        for got, wanted, kind in zip(results, answers, self.result_types, strict=True):
            if got.shape != wanted.shape:
                return 1.0
            is_close = np.isclose(got, wanted, *self._tolerances(kind))
            worst = max(worst, np.mean(~is_close))
        return float(worst)

    def peer_wrong_share(
        self, results: Sequence[Array], answers: Sequence[Array]
    ) -> float:
        """The same for a peer, which may be held to less."""
        return self.wrong_share(results, answers)


def as_arrays(results: Any) -> list[Array]:
    """Any library's results as NumPy's, with 16-bit floats widened."""
    arrays = []
    for result in results if isinstance(results, tuple | list) else [results]:
        if hasattr(result, "is_floating_point"):
            result = (result.float() if result.is_floating_point() else result).cpu()
        array = np.asarray(result.numpy() if hasattr(result, "numpy") else result)
        arrays.append(array if array.dtype.kind in "biu" else array.astype(np.float32))
    return arrays


def select(
    parser: argparse.ArgumentParser,
    pattern: str,
    items: Sequence[Item],
    name_of: Callable[[Item], str],
) -> list[Item]:
    """The items whose names match --filter, of which there must be one."""
    try:
        selected = [item for item in items if re.search(pattern, name_of(item))]
    except re.error as error:
        parser.error(f"--filter is no regex: {error}")
    if not selected:
        parser.error(f"nothing matches {pattern!r}")
    return selected


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints Markdown that also lines up as plain text."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in [header, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
