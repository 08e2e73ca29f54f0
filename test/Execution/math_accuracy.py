# TARGETS: cpu sm_80
# RUN: %python %s %target
"""The math ops against a higher precision, over the whole range of f32 and f64."""

import math

import numpy as np

from harness import element_type, f32, f64
from suite import main, prepare, test

# docs/limits.md states this bound, in units in the last place.
MAX_ERROR = 3

SAME_NAME = "cbrt ceil cos cosh exp exp2 expm1 floor log log10 log1p log2 sin sinh sqrt"
INVERSES = "cos cosh sin sinh tan tanh"
EXACT = {
    **{
        name: getattr(np, name) for name in [*SAME_NAME.split(), "tan", "tanh", "trunc"]
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in INVERSES.split()},
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": lambda x: np.vectorize(math.erf)(x.astype(f64)),
}


def make_samples(dtype):
    rng, bits = np.random.default_rng(0), np.dtype(f"u{np.dtype(dtype).itemsize}")
    anywhere = rng.integers(np.iinfo(bits).max, size=3000, dtype=bits).view(dtype)
    near_one = 1 + np.ldexp(rng.uniform(-1, 1, 500), -rng.integers(30, size=500))
    tiny = np.finfo(dtype).smallest_subnormal * np.array([1, 700, 2**20], dtype)
    special = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, -1e-8, 1e-18]
    moderate = rng.uniform(-1, 1, (2, 1000)) * [[2], [100]]
    parts = [anywhere, near_one, -near_one, tiny, special, *moderate]
    return np.concatenate([np.asarray(part, dtype) for part in parts])


def measure(target, dtype):
    kind = f"tensor<?x{element_type(dtype)}>"
    kinds = ", ".join([kind] * len(EXACT))
    body = "".join(f"%{name} = math.{name} %x : {kind}\n" for name in EXACT)
    source = f"""
    func.func @main(%x: {kind}) -> ({kinds}) {{
      {body}
      return {", ".join(f"%{name}" for name in EXACT)} : {kinds}
    }}"""
    x = make_samples(dtype)
    results = prepare(target, source)([x], results=len(EXACT)).outputs
    errors = {}
    for (name, function), result in zip(EXACT.items(), results, strict=True):
        exact = function(x.astype(np.longdouble))
        nearest = exact.astype(dtype)
        error = abs(result - exact) / np.spacing(abs(nearest))
        is_same = (result == nearest) | (np.isnan(result) & np.isnan(nearest))
        errors[name] = np.nan_to_num(np.where(is_same, 0, error), nan=np.inf).max()
    return errors


@test
def each_op_keeps_its_bound(target):
    for dtype in f32, f64:
        with np.errstate(all="ignore"):
            errors = measure(target, dtype)
        too_large = {name: error for name, error in errors.items() if error > MAX_ERROR}
        assert not too_large, (dtype, too_large)


main()
