"""Evaluates expressions under tokir.jit and in NumPy itself, and compares the two."""

import math
import sys
import warnings
from types import SimpleNamespace

import ml_dtypes
import numpy as np

import tokir
from harness import assert_equal, f64
from targets import TARGETS

rng = np.random.default_rng(0)
# A split that an op cannot keep is reported, and NumPy warns of NaN and empty means.
warnings.simplefilter("ignore")


def integers(shape, dtype=np.float32):
    """Sums of these are exact in any order."""
    return rng.integers(-4, 5, shape).astype(dtype)


def _in_f64(function):
    return lambda x, *rest: function(x.astype(f64), *rest).astype(x.dtype)


def _softmax(x, axis=-1):
    odds = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return odds / odds.sum(axis, keepdims=True)


# What tokir.numpy has beyond NumPy.
_EXTRAS = SimpleNamespace(
    rsqrt=_in_f64(lambda x: 1 / np.sqrt(x)),
    sigmoid=_in_f64(lambda x: 1 / (1 + np.exp(-x))),
    erf=_in_f64(np.vectorize(math.erf)),
    softmax=_in_f64(_softmax),
)


def _options(name):
    """On a grid, `x` is split along its first dimension and its second."""
    target = TARGETS[name]
    options = {"device": "sim", "chip": target.chip} if target.chip else {}
    if target.grid:
        grid = tuple(map(int, target.grid.split("x")))
        options |= {"grid": grid, "shardings": {"x": tuple(range(len(grid)))}}
    return options


def compare(expressions, *calls, roundings=0, static=False):
    """Returns the number of programs that served the calls.

    An expression reads a call's values by their names. `np` is NumPy on both sides, and
    `tnp` has the functions that NumPy lacks. Each call is a dictionary.
    """

    def evaluate(tnp, values):
        return [eval(text, {"np": np, "tnp": tnp, **values}) for text in expressions]

    def traced(x, **others):
        if static:
            [int(size) for array in (x, *others.values()) for size in np.shape(array)]
        return evaluate(tokir.numpy, {"x": x, **others})

    function = tokir.jit(traced, **_options(sys.argv[1]))
    for values in calls:
        results, answers = function(**values), evaluate(_EXTRAS, values)
        for text, result, answer in zip(expressions, results, answers, strict=True):
            answer, tolerance = np.asarray(answer), 0
            if roundings and answer.dtype.kind not in "biu":
                limits = ml_dtypes.finfo(answer.dtype)
                size = np.fmax(abs(answer.astype(f64)), float(limits.tiny))
                tolerance = roundings * float(limits.eps) * size
            assert_equal(result, answer, tolerance, f"{text} of {values['x'].shape}")
    return len(function.programs)
