# TARGETS: cpu
# RUN: %python %s %target
"""The arithmetic that --tok-expand-math writes out, over the whole range of f32."""

import numpy as np

from harness import bf16, f32
from suite import check, main, prepare, test


def apply(op, result):
    return f"""
    func.func @main(%x: tensor<?xf32>) -> tensor<?x{result}> {{
      %y = {op}
      return %y : tensor<?x{result}>
    }}"""


@test
def exp_is_off_by_about_one_unit(target):
    limits = np.log([2.0**128, 2.0**-126, 2.0**-149, 2.0**-150]).astype(f32)
    neighbours = limits.view(np.int32)[:, None] + np.arange(-8, 8, dtype=np.int32)
    x = np.concatenate(
        [
            np.arange(0, 2**32, 65521).astype(np.uint32).view(f32),
            np.linspace(-110, 90, 200_001, dtype=f32),
            neighbours.view(f32).ravel(),
            np.array([np.inf, -np.inf, np.nan, -0.0], f32),
        ]
    )
    with np.errstate(all="ignore"):
        exact = np.exp(x.astype(np.float64))
        nearest = exact.astype(f32)
    run = prepare(target, apply("math.exp %x : tensor<?xf32>", "f32"))
    result = run([x], results=1).outputs[0]
    is_finite = np.isfinite(nearest)
    np.testing.assert_array_equal(result[~is_finite], nearest[~is_finite])
    error = abs(result[is_finite] - exact[is_finite]) / np.spacing(nearest[is_finite])
    assert error.max() < 1.05, error.max()
    assert (result[x == 0] == 1).all() and (result[x < -104] == 0).all()


@test
def tanh_is_off_by_under_three_units(target):
    bits = np.arange(0, 2**32, 65521).astype(np.uint32).view(f32)
    specials = np.array([np.inf, -np.inf, np.nan, 0.0, -0.0], f32)
    x = np.concatenate([bits, np.linspace(-11, 11, 400_001, dtype=f32), specials])
    with np.errstate(all="ignore"):
        exact = np.tanh(x.astype(np.float64))
    run = prepare(target, apply("math.tanh %x : tensor<?xf32>", "f32"))
    result = run([x], results=1).outputs[0]
    is_number = ~np.isnan(x)
    assert np.isnan(result[~is_number]).all()
    x, result, exact = x[is_number], result[is_number], exact[is_number]
    error = abs(result - exact) / np.spacing(abs(exact).astype(f32))
    assert error.max() < 3, error.max()
    assert (np.signbit(result) == np.signbit(x)).all()
    assert (abs(result[abs(x) > 10]) == 1).all()


@test
def every_bf16_rounds_to_nearest_even(target):
    high = np.arange(2**16, dtype=np.uint32)[:, None] << 16
    low = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    x = (high | low).view(f32).ravel()[:-1]
    source = apply("arith.truncf %x : tensor<?xf32> to tensor<?xbf16>", "bf16")
    with np.errstate(all="ignore"):
        check(target, source, [x], [x.astype(bf16)])


main()
