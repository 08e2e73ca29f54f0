"""What a random program is built with: its text, and steps that evaluate it in NumPy.

All data are small integers, infinities and NaN, and no value may outgrow the integers
that its type holds exactly. So sums are exact in any order, on any grid.
"""

import math
import random
import re
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from harness import bf16, f16, f32, i1, i32, i64, tensor_type
from program import names, types

FLOATS = (f32, f32, f32, f16, bf16)
INTEGERS = (i32, i64)
_LARGEST_EXACT = {f32: 2**24, f16: 2**11, bf16: 2**8, i32: 2**24, i64: 2**24, i1: 1}
_MOST_ELEMENTS = 5000


class Unfit(Exception):
    """The op that was drawn does not suit the operand that was drawn."""


def need(condition):
    if not condition:
        raise Unfit


@dataclass(frozen=True)
class Tensor:
    sizes: tuple
    # As in the type: None stands for a dynamic size.
    shape: tuple
    dtype: type
    # No finite element is larger, nor is any part of the sum that it is.
    bound: int
    name: str = ""
    tolerance: float = 0.0

    @property
    def rank(self):
        return len(self.sizes)

    @property
    def type(self):
        return tensor_type(self.shape, self.dtype)

    @property
    def dims(self):
        return list(zip(self.sizes, self.shape, strict=True))

    def having(self, dims=None, **changes):
        """A description of another tensor. `dims` pairs each size with its type's."""
        if dims is not None:
            changes["sizes"] = tuple(size for size, _ in dims)
            changes["shape"] = tuple(declared for _, declared in dims)
        return replace(self, **changes)


@dataclass
class Block:
    lines: list = field(default_factory=list)
    # Each adds an op's results to a dictionary from names to arrays.
    steps: list = field(default_factory=list)
    tensors: list = field(default_factory=list)

    @property
    def text(self):
        return "\n".join(self.lines).replace("\n", "\n  ")

    def evaluate(self, arrays):
        with np.errstate(invalid="ignore"):
            for step in self.steps:
                step(arrays)
        return arrays


class Builder:
    """Part of a function. Builders with different seeds can share one."""

    def __init__(self, seed, grid):
        self.seed, self.grid = seed, grid
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.how_dynamic = self.random.choice([0, 0, 0.3, 0.9])
        self.blocks = [Block()]
        self.arguments, self.inputs, self.callees = [], {}, []
        self._names = 0

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, *options):
        return self.random.choice(options)

    def dim(self, size=None):
        if size is None:
            sizes = [1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12]
            size = 0 if self.chance(0.02) else self.choose(*sizes)
        return size, None if self.chance(self.how_dynamic) else size

    def split(self, rank):
        """For each dimension, the axes that split it."""
        dims = [[] for _ in range(rank)]
        for axis in self.random.sample(range(len(self.grid)), len(self.grid)):
            if rank and self.chance(0.75):
                self.random.choice(dims).append(axis)
        return dims

    # Values

    def name(self):
        self._names += 1
        return f"%s{self.seed}_{self._names}"

    def argument(self, dims, dtype, array=None, split=None):
        sizes = tuple(size for size, _ in dims)
        if array is None:
            array = self.rng.integers(-3, 4, sizes).astype(dtype)
            if dtype in FLOATS and array.size and self.chance(0.1):
                hostile = self.choose(np.nan, np.inf, -np.inf)
                array.flat[self.random.randrange(array.size)] = hostile
            bound = 3
        else:
            bound = int(abs(array.astype(i64)).max(initial=1))
        tensor = Tensor((), (), dtype, bound, self.name()).having(dims)
        if split is None and self.chance(0.7):
            split = self.split(len(dims))
        self.arguments.append((tensor, split))
        self.inputs[tensor.name] = np.asarray(array).astype(dtype)
        return tensor

    def visible(self):
        return [tensor for block in self.blocks for tensor in block.tensors]

    def scalar(self, text):
        """Emits an op whose result NumPy does not need."""
        name = self.name()
        self.blocks[-1].lines.append(f"{name} = {text}")
        return name

    def constant(self, number, dtype=None):
        if dtype is None:
            return self.scalar(f"arith.constant {number} : index")
        literal = float(number) if dtype in FLOATS else number
        return self.scalar(f"arith.constant {literal} : {scalar_type(dtype)}")

    def index(self, number):
        """An index that the compiler cannot know."""
        holder = self.argument([], i64, np.array(number))
        value = self.scalar(f"tensor.extract {holder.name}[] : {holder.type}")
        return self.scalar(f"arith.index_cast {value} : i64 to index")

    def size_of(self, tensor, dim):
        position = self.constant(dim)
        return self.scalar(f"tensor.dim {tensor.name}, {position} : {tensor.type}")

    def op(self, results, text, function, *operands, sees_all=False):
        """Emits `text`. `function` maps the operands' arrays, or all, to results."""
        many = isinstance(results, list)
        results = [r.having(name=self.name()) for r in (results if many else [results])]
        for result in results:
            need(result.bound <= _LARGEST_EXACT[result.dtype])
            need(math.prod(result.sizes) <= _MOST_ELEMENTS and result.rank <= 4)

        def step(arrays):
            taken = [arrays] if sees_all else [arrays[x.name] for x in operands]
            answers = function(*taken) if many else [function(*taken)]
            for result, answer in zip(results, answers, strict=True):
                arrays[result.name] = np.array(answer).astype(result.dtype)
                assert arrays[result.name].shape == result.sizes, text

        block = self.blocks[-1]
        block.lines.append(f"{names(results)} = {text}")
        block.steps.append(step)
        block.tensors += results
        return results if many else results[0]

    def tok(self, name, results, function, *operands, indices=(), **attributes):
        """Emits a tok op. `indices` are operands that only the text has."""
        listed = ", ".join([names(operands), *indices])
        taken = ", ".join([types(operands), *["index"] * len(indices)])
        given = types(results if isinstance(results, list) else [results])
        pairs = ", ".join(
            f"{key} = array<i64: {str(value)[1:-1]}>"
            if isinstance(value, list)
            else f"{key} = {value}"
            for key, value in attributes.items()
        )
        text = f"tok.{name} {listed} {{{pairs}}} : ({taken}) -> ({given})"
        return self.op(results, text, lambda *x: function(*x, **attributes), *operands)

    def empty(self, tensor, sources):
        """`sources` has a (tensor, dimension) for each size, or None for a new one."""
        sizes = [
            self.size_of(*source) if source else self.index(size)
            for (size, declared), source in zip(tensor.dims, sources, strict=True)
            if declared is None
        ]
        return self.scalar(f"tensor.empty({', '.join(sizes)}) : {tensor.type}")

    def filled(self, tensor, sources, number):
        """A tensor that no later op picks up, so that it need not be returned."""
        tensor = tensor.having(bound=abs(number))
        if None not in tensor.shape and self.chance(0.5):
            literal = float(number) if tensor.dtype in FLOATS else number
            text = f"arith.constant dense<{literal}> : {tensor.type}"
        else:
            text = (
                f"linalg.fill ins({self.constant(number, tensor.dtype)} : "
                f"{scalar_type(tensor.dtype)}) outs({self.empty(tensor, sources)} : "
                f"{tensor.type}) -> {tensor.type}"
            )
        self.op(tensor, text, lambda: np.full(tensor.sizes, number))
        return self.blocks[-1].tensors.pop()

    @contextmanager
    def nested(self):
        self.blocks.append(Block())
        try:
            yield self.blocks[-1]
        finally:
            self.blocks.pop()

    def finish(self):
        """Makes results of the tensors that nothing reads, and of a few others."""
        text = self.blocks[0].text + "".join(self.callees)
        self.results = [
            (tensor, self.split(tensor.rank) if self.chance(0.6) else None)
            for tensor in self.blocks[0].tensors
            if len(re.findall(rf"{tensor.name}\b", text)) == 1 or self.chance(0.05)
        ]
        arrays = self.blocks[0].evaluate(dict(self.inputs))
        self.answers = [arrays[tensor.name] for tensor, _ in self.results]


def scalar_type(dtype):
    return tensor_type((), dtype)[len("tensor<") : -1]


def sharded_text(builders):
    """One function that does what all the finished builders' programs do."""

    def declare(tensor, split):
        sharding = f" {{tok.sharding = #tok.sharding<@grid, {split}>}}"
        return tensor.type + sharding * (split is not None)

    arguments = [pair for builder in builders for pair in builder.arguments]
    results = [pair for builder in builders for pair in builder.results]
    returned = [tensor for tensor, _ in results]
    parameters = [f"{x.name}: {declare(x, split)}" for x, split in arguments]
    return "\n".join(
        [
            f"shard.grid @grid(shape = {'x'.join(map(str, builders[0].grid))})",
            *(callee for builder in builders for callee in builder.callees),
            "func.func @main(" + ",\n    ".join(parameters) + ")",
            "    -> (" + ",\n        ".join(declare(*r) for r in results) + ") {",
            *(f"  {builder.blocks[0].text}" for builder in builders),
            f"  return {names(returned)} : {types(returned)}",
            "}\n",
        ]
    )


def without_shardings(text):
    text = re.sub(r" \{tok\.sharding = .*?>\}|.*shard\.(grid|sharding) .*\n", "", text)
    return re.sub(r"shard\.shard (\S+) .* : (.*)", r"tensor.cast \1 : \2 to \2", text)
