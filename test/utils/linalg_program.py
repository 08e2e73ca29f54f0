"""The linalg ops of an executed test's `Program`. linalg.py explains their `maps`."""

from dataclasses import replace

import ml_dtypes
import numpy as np

import linalg
from harness import element_type, f32, f64, i64

_UNARY = {"exp": np.exp, "tanh": np.tanh, "rsqrt": lambda x: 1 / np.sqrt(x)}


def near(value, roundings):
    """Lets each element be off by that many roundings of its own size."""
    limits = ml_dtypes.finfo(value.dtype)
    size = np.fmax(abs(value.array.astype(f64)), float(limits.tiny))
    return replace(value, tolerance=roundings * float(limits.eps) * size)


def _trailing_maps(values):
    """Aligns the operands' last dimensions, as NumPy does."""
    loops = linalg.letters(max(len(value.shape) for value in values))
    used = (loops[len(loops) - len(value.shape) :] for value in values)
    return f"{','.join(used)}->{loops}"


class LinalgOps:
    def integers(self, shape, dtype=f32, largest=3):
        """Their sums are exact in any order."""
        return self.rng.integers(-largest, largest + 1, shape).astype(dtype)

    def splat(self, number, dtype):
        """A constant tensor with no dimensions."""
        value = self._value((), np.array(number, dtype))
        self.body.append(
            f"{value.name} = arith.constant dense<{number}> : {value.type}"
        )
        return value

    def _emit(self, text, like, *arrays):
        """Each result has the shape of `like`."""
        results = [self._value(like.shape, array) for array in arrays]
        text = f"{', '.join(result.name for result in results)} = {text}"
        self.body += text.split("\n")
        return results if len(results) > 1 else results[0]

    def _scalar(self, text):
        name = self._value(None, 0).name
        self.body.append(f"{name} = {text}")
        return name

    def _init(self, maps, operands, dtype, start=None):
        """An op's `outs`. `start` is a Value, a number, or None to leave it empty."""
        if hasattr(start, "array"):
            return start
        dims, sizes = linalg.find_dims(maps, operands), []
        for x, dim in dims:
            if x.shape[dim] is None:
                position = self._scalar(f"arith.constant {dim} : index")
                sizes.append(
                    self._scalar(f"tensor.dim {x.name}, {position} : {x.type}")
                )
        array = np.full([x.array.shape[dim] for x, dim in dims], start or 0)
        init = self._value(tuple(x.shape[dim] for x, dim in dims), array.astype(dtype))
        self.body.append(
            f"{init.name} = tensor.empty({', '.join(sizes)}) : {init.type}"
        )
        if start is None:
            return init
        text = f"linalg.fill ins({self.constant(start, dtype)} : {element_type(dtype)})"
        text += f" outs({init.name} : {init.type}) -> {init.type}"
        return self._emit(text, init, init.array)

    def _map(self, operands, maps, dtype, format_op, function):
        """`format_op` takes the operands' names. A number has the result's type."""
        values = [x for x in operands if hasattr(x, "array")]
        maps = maps or _trailing_maps(values)
        init = self._init(maps, values, dtype)
        arrays = enumerate(linalg.aligned(maps, [value.array for value in values]))
        names, given = [], []
        for operand in operands:
            if hasattr(operand, "array"):
                position, array = next(arrays)
                names.append(f"%in{position}")
                given.append(array)
            else:
                names.append(self.constant(operand, dtype))
                given.append(np.array(operand).astype(dtype))
        with np.errstate(all="ignore"):
            array = np.broadcast_to(function(*given), init.array.shape).astype(dtype)
        text = linalg.generic(maps, values, [init], [f"%new0 = {format_op(*names)}"])
        return self._emit(text, init, array)

    def apply(self, op, x, *others, maps=None):
        """An elementwise op of arith or math. Other operands may be numbers."""

        def format_op(*names):
            dialect = "arith" if others else "math"
            return f"{dialect}.{op} {', '.join(names)} : {element_type(x.dtype)}"

        function = linalg.BINARY[op] if others else lambda a: _UNARY[op](a.astype(f64))
        return self._map([x, *others], maps, x.dtype, format_op, function)

    def where(self, condition, x, y, maps=None):
        def format_op(*names):
            return f"arith.select {', '.join(names)} : {element_type(x.dtype)}"

        return self._map([condition, x, y], maps, x.dtype, format_op, np.where)

    def cast(self, x, dtype):
        def format_op(name):
            (line,), _ = linalg.converted(name, x.dtype, dtype)
            return line.partition(" = ")[2]

        return (
            x if x.dtype == dtype else self._map([x], None, dtype, format_op, np.array)
        )

    def transpose(self, x, *order):
        loops = linalg.letters(len(order))
        init = self._init(f"{loops}->{''.join(loops[d] for d in order)}", [x], x.dtype)
        text = linalg.named(
            "transpose", [x], init, after=f"permutation = {list(order)}"
        )
        return self._emit(text, init, x.array.transpose(order))

    def reduce(self, x, dims, *combiners, dtype=None, start=None, squares=False):
        """A linalg.reduce where that can say it, and else a generic."""
        dtype, rank = dtype or x.dtype, len(x.shape)
        maps = f"{linalg.letters(rank)}->{linalg.letters(rank, dims)}"
        starts = [
            linalg.neutral(c, dtype) if start is None else start for c in combiners
        ]
        inits = [self._init(maps, [x], dtype, value) for value in starts]
        if len(combiners) == 1 and dtype == x.dtype and not squares:
            op, after = f"{{ arith.{combiners[0]} }}", f"dimensions = {list(dims)}"
            text = linalg.named("reduce", [x], inits[0], op, after)
        else:
            body = linalg.reduction_body(combiners, x.dtype, dtype, squares)
            text = linalg.generic(maps, [x], inits, body)
        terms = x.array.astype(dtype) ** 2 if squares else x.array
        pairs = zip(combiners, inits, strict=True)
        arrays = [linalg.fold(c, terms, dims, init.array) for c, init in pairs]
        return self._emit(text, inits[0], *arrays)

    def search(
        self, x, dim, wants_max=True, nan_wins=True, index_type=i64, start=None, first=0
    ):
        """An argmax or an argmin. It starts from the value `start`, at `first`."""
        rank = len(x.shape)
        maps = f"{linalg.letters(rank)}->{linalg.letters(rank, [dim])}"
        if start is None:
            suffix = "imumf" if linalg.is_float(x.dtype) else "si"
            start = linalg.neutral(("max" if wants_max else "min") + suffix, x.dtype)
        inits = (
            self._init(maps, [x], x.dtype, start),
            self._init(maps, [x], index_type, first),
        )
        body = linalg.search_body(x.dtype, index_type, dim, wants_max, nan_wins)
        starts = (init.array for init in inits)
        arrays = linalg.search(x.array, dim, *starts, wants_max, nan_wins)
        return self._emit(linalg.generic(maps, [x], inits, body), inits[0], *arrays)

    def softmax(self, x, dim):
        init = self._init(_trailing_maps([x]), [x], x.dtype)
        text = linalg.named("softmax", [x], init, f"dimension({dim})")
        return self._emit(text, init, linalg.softmax(x.array, dim).astype(x.dtype))

    def contract(self, maps, left, right, form="generic", dtype=f32, start=0):
        init = self._init(maps, [left, right], dtype, start)
        array = linalg.contract(maps, left.array, right.array, init.array)
        return self._emit(
            linalg.contraction(form, maps, left, right, init), init, array
        )
