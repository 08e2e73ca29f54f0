"""What a random program is built with: its text, and steps that evaluate it in NumPy.

Most tensors are tame: they hold small integers, infinities and NaN, and may not outgrow
the integers that their type holds exactly. So their sums are exact in any order, on any
grid. A wild tensor holds anything, and is only moved, compared and rounded. An op whose
result is inexact gives it a tolerance, and nothing builds on that.
"""

import math
import random
import re
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np

import reference
from harness import (
    bf16,
    element_type,
    f8,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    tensor_type,
    u8,
)
from linalg import is_float
from program import names, spell_attribute, spell_number, spell_operands, types

from .sample import Sample

# The element types of tok's computations, of ids, of arithmetic, and of moves.
FLOATS = (f32, f32, f32, f16, bf16)
INTEGERS = (i32, i64)
NUMBERS = (f16, bf16, f32, f64, i8, i16, i32, i64)
DATA = (*NUMBERS, i1, u8, f8)

# The bound of a wild tensor. No sum or product of it is allowed, but with 0 or 1.
WILD = 2**100

_LARGEST_EXACT = {
    i1: 1,
    f8: 16,
    i8: 127,
    u8: 255,
    bf16: 2**8,
    f16: 2**11,
    i16: 2**15 - 1,
}
_MOST_ELEMENTS = 20000

_ANY, _SHAPE_KEEPING = [], []


class Unfit(Exception):
    """The op that was drawn does not suit the operand that was drawn."""


def need(condition):
    if not condition:
        raise Unfit


def drawn(weight=1, keeps_shape=False):
    def register(function):
        _ANY.extend([function] * weight)
        _SHAPE_KEEPING.extend([function] * weight * keeps_shape)
        return function

    return register


def extend(b, x, choices=_ANY):
    """Applies an op that suits `x`."""
    for _ in range(20):
        with suppress(Unfit):
            return b.random.choice(choices)(b, x)
    return x


def vary(b, x):
    """Another tensor of the type of `x`, computed from it."""
    for _ in range(b.choose(0, 1, 1, 2)):
        x = extend(b, x, _SHAPE_KEEPING)
    return x


def own_sizes(x):
    return [(x, dim) for dim in range(x.rank)]


def without(items, *positions):
    return [item for index, item in enumerate(items) if index not in positions]


def inexact(tensor, size=1):
    """`tensor`, whose error may be a few roundings of `size` or of itself."""
    error = 2e-5 + 2 * float(ml_dtypes.finfo(tensor.dtype).eps)
    return tensor.having(bound=WILD, tolerance=error * max(size, 1))


@dataclass(frozen=True)
class Tensor:
    sizes: tuple
    # As in the type: None stands for a dynamic size.
    shape: tuple
    dtype: type
    # No finite element is larger, nor is any part of the sum that it is.
    bound: int
    name: str = ""
    # Relative to an element, or absolute for one below 1.
    tolerance: float = 0.0

    @property
    def rank(self):
        return len(self.sizes)

    @property
    def is_tame(self):
        return self.bound < WILD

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


class Operand(int):
    """A number that a tok op takes as an index operand."""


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
        with np.errstate(all="ignore"):
            for step in self.steps:
                step(arrays)
        return arrays


def _literal(number, dtype):
    need(dtype in NUMBERS)
    return spell_number(number, dtype).partition(" : ")[0]


class Builder:
    def __init__(self, seed, grid, has_bad_data):
        self.seed, self.grid, self.has_bad_data = seed, grid, has_bad_data
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.how_dynamic = self.random.choice([0, 0, 0.3, 0.9])
        self.how_wild = self.random.choice([0, 0, 0.3, 1])
        self.how_long = self.random.choice([0, 0, 0.2, 0.4])
        self.how_thin = self.random.choice([0, 0, 0, 0.4])
        self.most_elements = _MOST_ELEMENTS
        self.blocks = [Block()]
        self.arguments, self.inputs, self.callees = [], {}, []
        self._names = 0

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, *options):
        return self.random.choice(options)

    def some(self, probability, **options):
        """Draws for each option whether it is given, and which of its values it has."""
        return {
            name: self.choose(*values)
            for name, values in options.items()
            if self.chance(probability)
        }

    def size(self):
        """A long size lies at or beside the width of a vector, a warp or a block."""
        if self.chance(self.how_thin):
            return 1
        if self.chance(self.how_long):
            width = self.choose(16, 16, 32, 32, 48, 64, 128, 256, 520, 1024, 4096, 6000)
            return width + self.choose(-1, 0, 0, 1, 8)
        return self.choose(1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12)

    def dim(self, size=None):
        if size is None:
            size = 0 if self.chance(0.025) else self.size()
        return size, None if self.chance(self.how_dynamic) else size

    def divisor(self, number):
        need(number)
        return self.choose(*(n for n in range(1, number + 1) if number % n == 0))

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

    def _tame_data(self, sizes, dtype):
        array = self.rng.integers(-3, 4, sizes)
        array = np.array(abs(array) if dtype == u8 else array).astype(dtype)
        if is_float(dtype) and array.size and self.chance(0.1):
            hostile = self.choose(np.nan, np.inf, -np.inf)
            array.flat[self.random.randrange(array.size)] = hostile
        return array

    def wild_data(self, sizes, dtype, spread=None):
        """Has ties and values of every class, but with a `spread` no huge ones."""
        if dtype == i1:
            return self.rng.random(sizes) < 0.5
        if is_float(dtype):
            limits = ml_dtypes.finfo(dtype)
            odd = [np.nan, np.inf, 0, 1, limits.smallest_subnormal, limits.tiny]
            odd = np.array([*odd, *[limits.max] * (spread is None)], f64)
            odd = self.rng.choice([*odd, *-odd], self.choose(1, 3, 20))
            plain = self.rng.standard_normal(sizes) * (spread or 1)
        else:
            limits = np.iinfo(dtype)
            odd = np.array([limits.min, limits.max, 0, 1], dtype)
            plain = self.rng.integers(limits.min, limits.max, sizes, dtype)
        is_odd = self.rng.random(sizes) < self.choose(0, 0.02, 0.3, 1)
        return np.where(is_odd, self.rng.choice(odd, sizes), plain).astype(dtype)

    def sizes(self, dims):
        sizes = tuple(size for size, _ in dims)
        need(math.prod(max(size, 1) for size in sizes) <= self.most_elements)
        return sizes

    def argument(self, dims, dtype, array=None, split=None, tame=False):
        sizes, bound = self.sizes(dims), WILD
        if array is None and not tame and self.chance(self.how_wild):
            array = self.wild_data(sizes, dtype)
        elif array is None:
            array, bound = self._tame_data(sizes, dtype), 1 if dtype == i1 else 3
        tensor = Tensor((), (), dtype, bound, self.name()).having(dims)
        if split is None and self.chance(0.7):
            split = self.split(len(dims))
        self.arguments.append((tensor, split))
        self.inputs[tensor.name] = np.asarray(array).astype(dtype)
        return tensor

    def ids(self, dims, limit, skipped=None):
        """Ids below `limit` and some that are `skipped`, and bad ones if allowed."""
        sizes, dtype = self.sizes(dims), self.choose(*INTEGERS)
        ids, limits = self.rng.integers(limit, size=sizes), np.iinfo(dtype)
        others = [self.random.randrange(limit)] * self.chance(0.2)
        if skipped is not None and skipped <= limits.max:
            others.append(skipped)
        if self.has_bad_data:
            others.append(self.choose(-1, -2, limit, limits.min, limits.max, 2**32))
        for other in others:
            ids = np.where(self.rng.random(sizes) < 0.3, other, ids)
        return self.argument(dims, dtype, ids)

    def visible(self):
        return [tensor for block in self.blocks for tensor in block.tensors]

    def scalar(self, text, results=1):
        """Emits an op whose result NumPy does not need."""
        name = self.name()
        self.blocks[-1].lines.append(f"{name}{f':{results}' * (results > 1)} = {text}")
        return name

    def constant(self, number, dtype=None):
        if dtype is None:
            return self.scalar(f"arith.constant {number} : index")
        literal = _literal(number, dtype)
        return self.scalar(f"arith.constant {literal} : {element_type(dtype)}")

    def index(self, number):
        """An index that the compiler cannot know."""
        holder = self.argument([], i64, np.array(number))
        value = self.scalar(f"tensor.extract {holder.name}[] : {holder.type}")
        return self.scalar(f"arith.index_cast {value} : i64 to index")

    def operand(self, number):
        """An index that the compiler learns by folding, or not at all."""
        return self.choose(self.index, self.constant)(number)

    def size_of(self, tensor, dim):
        position = self.constant(dim)
        return self.scalar(f"tensor.dim {tensor.name}, {position} : {tensor.type}")

    def op(self, results, text, function, *operands, sees_all=False):
        """Emits `text`. `function` maps the operands' arrays, or all, to results."""
        many = isinstance(results, list)
        results = [r.having(name=self.name()) for r in (results if many else [results])]
        for result in results:
            largest = _LARGEST_EXACT.get(result.dtype, 2**24)
            need(result.bound <= largest or result.bound == WILD)
            need(len(self.sizes(result.dims)) <= 4)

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

    def tok(
        self, name, results, *operands, sizes=(), implied=None, named=None, **attributes
    ):
        """Emits a tok op. Only the text has the index operands `sizes`, and only the
        reference sees `implied`. An attribute that is an `Operand` becomes one. `named`
        has the optional operands, of an op whose syntax names them.
        """
        pairs, indices = [], list(sizes)
        for key, value in attributes.items():
            if isinstance(value, Operand):
                indices.append(self.operand(int(value)))
            else:
                pairs.append(f"{key} = {spell_attribute(key, value)}")
        listed, count = ", ".join([names(operands), *indices]), len(operands)
        if named is not None:
            listed = spell_operands(list(operands), named)[0]
            listed += f" shard({', '.join(indices)})" * bool(indices)
            operands = *operands, *named.values()
        taken = ", ".join([types(operands), *["index"] * len(indices)])
        given = types(results if isinstance(results, list) else [results])
        text = f"tok.{name} {listed} {{{', '.join(pairs)}}} : ({taken}) -> ({given})"

        def function(*arrays):
            given = dict(zip(named or (), arrays[count:], strict=True)) | (
                implied or {}
            )
            return getattr(reference, name)(*arrays[:count], **attributes, **given)

        return self.op(results, text, function, *operands)

    def cast(self, x, shape):
        y = x.having(shape=shape)
        text = f"tensor.cast {x.name} : {x.type} to {y.type}"
        return x if y == x else self.op(y, text, np.array, x)

    def empty(self, tensor, sources):
        """`sources` has a (tensor, dimension) for each size, or None for a new one."""
        sizes = [
            self.size_of(*source) if source else self.operand(size)
            for (size, declared), source in zip(tensor.dims, sources, strict=True)
            if declared is None
        ]
        return self.scalar(f"tensor.empty({', '.join(sizes)}) : {tensor.type}")

    def filled(self, tensor, sources, number):
        """A tensor that no later op picks up, so that it need not be returned."""
        size = abs(number) if np.isfinite(number) else 0
        tensor = tensor.having(bound=size if size < 127 else WILD)
        if None not in tensor.shape and self.chance(0.5):
            literal = _literal(number, tensor.dtype)
            text = f"arith.constant dense<{literal}> : {tensor.type}"
        else:
            text = (
                f"linalg.fill ins({self.constant(number, tensor.dtype)} : "
                f"{element_type(tensor.dtype)}) outs({self.empty(tensor, sources)} : "
                f"{tensor.type}) -> {tensor.type}"
            )
        self.op(tensor, text, lambda: np.full(tensor.sizes, number))
        return self.blocks[-1].tensors.pop()

    @contextmanager
    def hidden(self):
        """No later op picks up the tensors that are made here, and none is returned."""
        tensors = self.blocks[-1].tensors
        count = len(tensors)
        try:
            yield
        finally:
            del tensors[count:]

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
        block, uses = self.blocks[0], Counter(re.findall(r"%\w+", text))
        results = [
            (tensor, self.split(tensor.rank) if self.chance(0.6) else None)
            for tensor in block.tensors
            if uses[tensor.name] == 1 or tensor.tolerance or self.chance(0.05)
        ]
        return Sample(
            self.seed,
            self.grid,
            self.callees,
            block.lines,
            block.tensors,
            self.arguments,
            results,
            donated={x.name for x, _ in self.arguments if self.chance(0.15)},
            arrays=block.evaluate(dict(self.inputs)),
        )
