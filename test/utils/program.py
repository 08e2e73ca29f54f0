"""Writes a program op by op, while the reference works out what it must return.

    table = p.argument(p.random((8, 4), bf16), "vocab hidden")
    p.returns(p.embedding(table, p.argument([3, 5], dtype=i32), pad_id=5))

The names of an argument's dimensions say how a target splits it.
"""

import zlib
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

import reference
from harness import assert_equal, element_type, f32, f64, i1, i64, tensor_type
from linalg_program import LinalgOps

# The kinds of dimension that are never dynamic.
_STATIC = {"experts", "codebooks", "choices"}


@dataclass
class Value:
    name: str
    # None stands for a dynamic size. An `index` has no shape.
    shape: tuple | None
    array: np.ndarray
    # How far a right answer may lie from `array`.
    tolerance: np.ndarray | float = 0.0

    @property
    def dtype(self):
        return self.array.dtype

    @property
    def type(self):
        return "index" if self.shape is None else tensor_type(self.shape, self.dtype)


def spell_number(value, dtype):
    """A literal with its type. Floats are in hexadecimal, which can spell them all."""
    number = np.array(value).astype(dtype)
    if number.dtype.kind in "biu":
        return f"{int(number)} : {element_type(dtype)}"
    return f"0x{int(number.view(f'u{number.itemsize}')):X} : {element_type(dtype)}"


def spell_attribute(name, value):
    match value:
        case np.generic():
            return spell_number(value, value.dtype)
        case bool():
            return str(value).lower()
        case float():
            return spell_number(value, f64)
        case list():
            return f"array<i64: {', '.join(map(str, value))}>"
        case str():
            return f"#tok.{name}<{value}>"
        case type():
            return element_type(value)
    return str(value)


def _epsilon(dtype):
    return float(ml_dtypes.finfo(dtype).eps)


def _numbers(attributes):
    return {
        key: int(value.array) if isinstance(value, Value) else value
        for key, value in attributes.items()
    }


def _allow(value, error):
    """Lets `value` be off by `error`, and then be rounded to its type."""
    rounding = _epsilon(value.dtype) * abs(value.array.astype(f64))
    floor = max(1e-36, float(ml_dtypes.finfo(value.dtype).smallest_subnormal))
    value.tolerance = error + rounding + floor
    return value


def _allow_for_scores(weights):
    """A score's error counts again in the sum that renormalizes it."""
    relative = 2 * reference.SCORE_ERROR + _epsilon(weights.dtype)
    floor = max(1e-30, float(ml_dtypes.finfo(weights.dtype).smallest_subnormal))
    weights.tolerance = relative * abs(weights.array.astype(f64)) + floor
    return weights


class Program(LinalgOps):
    """Part of a function. Programs with different prefixes can share one."""

    def __init__(self, target, name, prefix):
        self.target, self.name, self.prefix = target, name, prefix
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.parameters, self.inputs, self.body, self.results = [], [], [], []
        self.is_split = False
        self._values = 0

    # Data

    def random(self, shape, dtype):
        if dtype == i1:
            return self.rng.random(shape) < 0.5
        if np.issubdtype(dtype, np.integer):
            limits = np.iinfo(dtype)
            return self.rng.integers(limits.min, limits.max, shape, dtype, True)
        return self.rng.standard_normal(shape).astype(dtype)

    def awkward(self, shape, dtype):
        """Floats of every class, with many ties."""
        limits = ml_dtypes.finfo(dtype)
        sizes = [np.nan, np.inf, 0, 1, limits.max, limits.smallest_subnormal]
        sizes = np.array([float(size) for size in sizes])
        return self.rng.choice([*sizes, *-sizes], shape).astype(dtype)

    # Arguments and results

    def _value(self, shape, array):
        self._values += 1
        return Value(f"%{self.prefix}{self._values}", shape, np.asarray(array))

    def _parameter(self, value, attributes=()):
        suffix = f" {{{', '.join(attributes)}}}" if attributes else ""
        self.parameters.append(f"{value.name}: {value.type}{suffix}")
        self.inputs.append(value.array)
        return value

    def argument(self, array, dimensions="...", dtype=None, donate=False):
        """`...` stands for leading dimensions, of which the first is the batch."""
        array = np.asarray(array, dtype)
        kinds = dimensions.split()
        if kinds[0] == "...":
            kinds[:1] = (["batch"] + ["_"] * array.ndim)[: array.ndim - len(kinds) + 1]
        shape = tuple(
            None if self.target.dynamic and kind not in _STATIC else size
            for kind, size in zip(kinds, array.shape, strict=True)
        )
        sharding = self.target.sharding(kinds)
        self.is_split |= bool(sharding)
        attributes = [sharding] * bool(sharding) + ["tok.donate"] * donate
        return self._parameter(self._value(shape, array), attributes)

    def pin(self, value, dimensions):
        """Splits a value as an argument with these dimensions would be."""
        axes = self.target.split(dimensions.split())
        if not any(axes):
            return value
        self.is_split = True
        pinned = replace(value, name=f"{value.name}_pinned")
        self.body += [
            f"{value.name}_how = shard.sharding @grid split_axes = {axes}"
            " : !shard.sharding",
            f"{pinned.name} = shard.shard {value.name} to {value.name}_how"
            f" : {value.type}",
        ]
        return pinned

    def index(self, number):
        value = self._value(None, i64(number))
        if self.target.dynamic:
            return self._parameter(value)
        self.body.append(f"{value.name} = arith.constant {number} : index")
        return value

    def constant(self, number, dtype):
        """Returns the name of a scalar."""
        return self._scalar(f"arith.constant {spell_number(number, dtype)}")

    def shard(self, start, vocab_size):
        """The keywords that make an op over a vocabulary shard-local."""
        size = self.index(vocab_size) if self.target.dynamic else vocab_size
        return {"vocab_size": size, "shard_offset": self.index(start)}

    def returns(self, *values):
        self.results += values

    def expect(self, value, answer):
        """Returns `value`, whose answer is known without the reference."""
        answer = np.array(answer).astype(value.dtype)
        assert_equal(value.array, answer, value.tolerance, f"{self.name}'s reference")
        self.returns(replace(value, array=answer))

    # Ops

    def _op(self, name, operands, attributes, *shapes, named=None, **implied):
        """Emits an op. Only the reference sees `implied`, which the types say.

        An attribute that is a Value becomes an operand, before the shard's offset.
        `named` has the optional operands, of an op whose syntax names them.
        """
        attributes = dict(attributes)
        last = [attributes.pop("shard_offset")] if "shard_offset" in attributes else []
        arrays = [value.array for value in operands] + [int(v.array) for v in last]
        for key, value in list(attributes.items()):
            if isinstance(value, Value):
                operands = [*operands, attributes.pop(key)]
                implied[key] = int(value.array)
        operands = [*operands, *last]

        implied |= {key: value.array for key, value in (named or {}).items()}
        answers = getattr(reference, name)(*arrays, **attributes, **implied)
        answers = answers if len(shapes) > 1 else [answers]
        results = [self._value(*pair) for pair in zip(shapes, answers, strict=True)]
        pairs = [
            f"{key} = {spell_attribute(key, attributes[key])}" for key in attributes
        ]
        listed, operands = spell_operands(operands, named)
        self.body.append(
            f"{names(results)} = tok.{name} {listed} {{{', '.join(pairs)}}}"
            f" : ({types(operands)}) -> ({types(results)})"
        )
        return results if len(shapes) > 1 else results[0]

    def embedding(self, table, ids, **attributes):
        shape = ids.shape + table.shape[1:]
        return self._op("embedding", [table, ids], attributes, shape)

    def codebook_sum(self, table, ids, **attributes):
        shape = ids.shape[:-1] + table.shape[1:]
        total = self._op("codebook_sum", [table, ids], attributes, shape)
        terms = reference.codebook_terms(table.array, ids.array, **_numbers(attributes))
        size, epsilon = abs(terms).sum(axis=-2), _epsilon(table.dtype)
        total.tolerance = epsilon * abs(total.array.astype(f64))
        total.tolerance += terms.shape[-2] * _epsilon(f32) * size
        # Partial sums travel in the result's type.
        if "vocab" in self.target.axes:
            ranks = int(self.target.grid.split("x")[self.target.axes["vocab"]])
            total.tolerance += ranks * epsilon * size
        return total

    def vocab_mask(self, logits, **attributes):
        return self._op("vocab_mask", [logits], attributes, logits.shape)

    def token_mask(self, logits, bits, **attributes):
        return self._op("token_mask", [logits, bits], attributes, logits.shape)

    def topk(self, x, **attributes):
        shape = (*x.shape[:-1], attributes["k"])
        return self._op("topk", [x], attributes, shape, shape)

    def grouped_topk(self, logits, bias=None, weight_type=f32, **attributes):
        operands = [logits] if bias is None else [logits, bias]
        shapes = [(*logits.shape[:-1], attributes["top_k"])] * 2
        weights, ids = self._op(
            "grouped_topk", operands, attributes, *shapes, weight_type=weight_type
        )
        return _allow_for_scores(weights), ids

    def route_weights(self, logits, ids, weight_type=f32, **attributes):
        operands, implied = [logits, ids], {"weight_type": weight_type}
        weights = self._op("route_weights", operands, attributes, ids.shape, **implied)
        return _allow_for_scores(weights)

    def dispatch_plan(self, ids, **attributes):
        sizes = [x.shape for x in reference.dispatch_plan(ids.array, **attributes)]
        if ids.shape[0] is None and "capacity" not in attributes:
            sizes[0] = (None,)
        sizes[1] = ids.shape
        return self._op("dispatch_plan", [ids], attributes, *sizes)

    def combine(self, rows, slots, weights, **attributes):
        operands, shape = [rows, slots, weights], (slots.shape[0], rows.shape[1])
        total = self._op("combine", operands, attributes, shape)
        # Partial sums travel in the result's type.
        if "slots" in self.target.axes:
            arrays = abs(rows.array), slots.array, abs(weights.array)
            size = reference.combine(*arrays, **attributes).astype(f64)
            _allow(total, 4 * _epsilon(total.dtype) * size)
        return total

    def combine_grad(self, grad, rows, slots, weights, **attributes):
        operands = [grad, rows, slots, weights]
        shapes = rows.shape, weights.shape
        results = self._op("combine_grad", operands, attributes, *shapes)
        arrays = [x.array if x is slots else abs(x.array).astype(f32) for x in operands]
        sizes = reference.combine_grad(*arrays, **attributes)
        error = 8 * _epsilon(f32)
        partial = 2 * ("hidden" in self.target.axes) * _epsilon(weights.dtype)
        return [
            _allow(results[0], error * sizes[0]),
            _allow(results[1], (error + partial) * sizes[1]),
        ]

    def unpad_plan(self, mask, capacity=None, **attributes):
        batch = mask.shape[0]
        totals = None if batch is None else batch + attributes.get("segments", 1)
        shapes = (capacity,), (totals,), (batch,), ()
        return self._op("unpad_plan", [mask], attributes, *shapes, capacity=capacity)

    def unpad(self, x, indices, **attributes):
        return self._op("unpad", [x, indices], attributes, indices.shape + x.shape[2:])

    def pad(self, packed, indices, batch, width, **attributes):
        sizes = {"batch": batch, "width": width}
        if self.target.dynamic:
            attributes |= {key: self.index(size) for key, size in sizes.items()}
            batch = width = None
        shape = (batch, width, *packed.shape[1:])
        return self._op("pad", [packed, indices], attributes, shape, **sizes)

    def key_bias(self, mask, indices, dtype=f32, **attributes):
        operands = [mask, indices]
        return self._op("key_bias", operands, attributes, indices.shape, dtype=dtype)

    def pair_bias(self, mask, indices, totals, dtype=f32, capacity=None, **attributes):
        operands = [mask, indices, totals]
        options = {"dtype": dtype, "capacity": capacity}
        return self._op("pair_bias", operands, attributes, (capacity,), **options)

    def _table_grad(self, name, grad, ids, rows, dtype=None, **attributes):
        height, implied = rows, {"rows": rows, "dtype": dtype}
        if self.target.dynamic:
            height, attributes = None, {"rows": self.index(rows)} | attributes
        shape = (height, grad.shape[-1])
        total = self._op(name, [grad, ids], attributes, shape, **implied)
        options = _numbers(attributes) | {"rows": rows, "dtype": f32}
        size = getattr(reference, name)(abs(grad.array), ids.array, **options)
        # Partial sums travel in the result's type.
        is_partial = "batch" in self.target.axes
        error = 8 * _epsilon(f32) + 2 * is_partial * _epsilon(total.dtype)
        return self.pin(_allow(total, error * size), "vocab hidden")

    def embedding_grad(self, grad, ids, rows, **options):
        return self._table_grad("embedding_grad", grad, ids, rows, **options)

    def codebook_sum_grad(self, grad, ids, rows, **options):
        return self._table_grad("codebook_sum_grad", grad, ids, rows, **options)

    def embedding_sparse_grad(self, grad, ids, capacity=None, dtype=None, **attributes):
        name = "embedding_sparse_grad"
        shapes = (capacity,), (capacity, grad.shape[-1])
        rows, values = self._op(
            name, [grad, ids], attributes, *shapes, capacity=capacity, dtype=dtype
        )
        _, size = reference.embedding_sparse_grad(
            abs(grad.array), ids.array, capacity=capacity, dtype=f32, **attributes
        )
        return rows, _allow(values, 8 * _epsilon(f32) * size)

    def embedding_renorm(self, table, ids, **attributes):
        result = self._op("embedding_renorm", [table, ids], attributes, table.shape)
        _allow(result, 1e-5 * abs(result.array.astype(f64)))
        result.tolerance[result.array == table.array] = 0
        return result

    def grouped_topk_grad(self, grad, logits, ids, **attributes):
        operands = [grad, logits, ids]
        result = self._op("grouped_topk_grad", operands, attributes, logits.shape)
        # Terms as large as the weights' gradients may cancel.
        size = abs(grad.array.astype(f64)).sum(axis=-1, keepdims=True)
        return _allow(result, 1e-6 * attributes.get("scale", 1) * size)

    def cross_entropy(self, logits, targets, **attributes):
        shapes = [targets.shape] * 2
        results = self._op("cross_entropy", [logits, targets], attributes, *shapes)
        return [_allow(x, 2e-6 * (1 + abs(x.array.astype(f64)))) for x in results]

    def cross_entropy_grad(self, grad, logits, targets, logsumexp, **attributes):
        operands = [grad, logits, targets, logsumexp]
        result = self._op("cross_entropy_grad", operands, attributes, logits.shape)
        size, relative = abs(grad.array.astype(f64)), 1e-6 + logsumexp.tolerance
        with np.errstate(invalid="ignore"):
            error = np.nan_to_num(size * relative, posinf=0)
        return _allow(result, error[..., None])

    def log_probs(self, logits, ids, gradients=None, **attributes):
        """With the `gradients` of the three results, also gives that of the logits."""
        rows = logits.shape[:-1]
        results = self._op(
            "log_probs", [logits, ids], attributes, ids.shape, rows, rows
        )
        results = [_allow(x, 4e-6 * (1 + abs(x.array.astype(f64)))) for x in results]
        if gradients is None:
            return results
        remainder, three = self._value(rows, results[1].array), self.body.pop()
        four = three.replace(" = ", f", {remainder.name} = ", 1)
        self.body.append(f"{four[:-1]}, {remainder.type})")
        operands = [*gradients, logits, ids]
        gradient = self._op("log_probs_grad", operands, attributes, logits.shape)
        saved, line = [*results[1:], remainder], self.body.pop()
        line = line.replace(" {", f", {names(saved)} {{", 1)
        self.body.append(line.replace(") -> ", f", {types(saved)}) -> "))
        listed, *others = (abs(x.array) for x in gradients)
        size = listed.sum(-1) + sum(others)
        return [*results, _allow(gradient, 1e-5 * size[..., None])]

    def penalize(self, logits, prompt, output, named, **attributes):
        operands = [logits, prompt, output]
        return self._op("penalize", operands, attributes, logits.shape, named=named)

    def logit_bias(self, logits, ids, values, **attributes):
        return self._op("logit_bias", [logits, ids, values], attributes, logits.shape)

    def sample(self, logits, seeds, positions, named, **attributes):
        operands = [logits, seeds, positions]
        return self._op("sample", operands, attributes, logits.shape[:-1], named=named)


def spell_operands(operands, named):
    """Their text, and all of them in order. Index operands come last."""
    if named is None:
        return names(operands), operands
    tensors = [x for x in operands if x.shape is not None]
    indices = operands[len(tensors) :]
    text = names(tensors) + "".join(f" {key}({x.name})" for key, x in named.items())
    text += f" shard({names(indices)})" * bool(indices)
    return text, [*tensors, *named.values(), *indices]


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def function_of(programs):
    """The text of one function that does what all the programs do."""
    results = [value for program in programs for value in program.results]
    parameters = [text for program in programs for text in program.parameters]
    grid = programs[0].target.grid
    lines = [f"shard.grid @grid(shape = {grid})"] if grid else []
    lines.append("func.func @main(" + ",\n    ".join(parameters) + ")")
    lines.append(f"    -> ({types(results)}) {{")
    for program in programs:
        lines += [f"  {line}" for line in [f"// {program.name}", *program.body]]
    lines += [f"  return {names(results)} : {types(results)}", "}\n"]
    return "\n".join(lines)
