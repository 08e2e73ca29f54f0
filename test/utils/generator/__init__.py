"""Draws a random program, and works out what it must return: `draw(seed, grid)`.

In this package, a function under `@drawn` takes a builder and a tensor, emits ops that
read the tensor, and returns their result.
"""

from . import (  # noqa: F401
    control_flow,
    dispatch,
    idioms,
    math_ops,
    packing,
    sampling,
    shapes,
)
from .builder import DATA, FLOATS, INTEGERS, Builder, Tensor, Unfit, extend
from .elementwise import pin
from .embedding import like
from .steps import large_step


def draw(seed, grid, has_bad_data=False):
    """A program with bad data must be compiled without checks."""
    b, x = Builder(seed, grid, has_bad_data), None
    if b.chance(0.06):
        large_step(b)
    while x is None:
        dims = [b.dim() for _ in range(b.choose(1, 2, 2, 2, 3, 3))]
        dtype = b.choose(*b.choose(FLOATS, FLOATS, FLOATS, FLOATS, INTEGERS, DATA))
        try:
            x = like(b, Tensor((), (), dtype, 0).having(dims))
        except Unfit:
            continue
    for _ in range(b.random.randint(2, 5)):
        exact = [tensor for tensor in b.visible() if not tensor.tolerance]
        x = extend(b, b.choose(*exact) if exact and b.chance(0.15) else x)
    if not b.visible():
        pin(b, x)
    return b.finish()
