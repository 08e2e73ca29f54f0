# RUN: %python %s
"""A row's token depends on that row alone, and tokens follow the distribution."""

import numpy as np

import tokir
from harness import assert_equal, bf16
from runner import run_tests
from tokir import ops

rng = np.random.default_rng(0)
ROWS, VOCAB = 96, 20011


def draw(logits, seeds, temperature, top_k, top_p, min_p):
    filters = {"top_k": top_k, "top_p": top_p, "min_p": min_p, "max_top_k": 64}
    return ops.sample(logits, seeds, 9, temperature=temperature, **filters)


def test_any_grid_and_any_batch():
    # In bf16 and on a coarse scale, every boundary lies within a tie.
    logits = (rng.standard_normal((ROWS, VOCAB)) * 8).round() / 4
    logits[::7] = 0
    operands = [
        logits.astype(bf16),
        rng.integers(2**63, size=ROWS),
        rng.choice(np.float32([0, 0.6, 1, 3]), ROWS),
        rng.choice(np.int32([0, 0, 7, 64]), ROWS),
        rng.choice(np.float32([0.05, 0.5, 0.9, 1]), ROWS),
        rng.choice(np.float32([0, 0, 0.02]), ROWS),
    ]
    whole = tokir.jit(draw)
    tokens = whole(*operands)
    assert len(set(tokens.tolist())) > ROWS * 0.9
    order = rng.permutation(ROWS)[:33]
    assert_equal(whole(*(x[order] for x in operands)), tokens[order])
    for grid, sharding in [((2,), (None, 0)), ((7,), (None, 0)), ((5, 3), (0, 1))]:
        split = tokir.jit(draw, grid=grid, shardings={"logits": sharding})
        assert_equal(split(*operands), tokens)


def chi_squared(counts, shares):
    """In standard deviations from its mean."""
    expected = counts.sum() * shares / shares.sum()
    freedom = len(counts) - 1
    return (((counts - expected) ** 2 / expected).sum() - freedom) / (
        2 * freedom
    ) ** 0.5


def test_the_distribution_and_its_tail():
    # One column has nearly all the mass, and 2000 have a millionth each.
    masses = np.concatenate([[0.9], np.geomspace(0.02, 1e-4, 47), np.full(2000, 1e-6)])
    logits = np.tile(np.log(masses, dtype=np.float32), (4096, 1))
    seeds = np.arange(4096)
    tokens = np.concatenate([ops.sample(logits, seeds, step) for step in range(250)])
    counts = np.bincount(tokens, minlength=len(masses))
    # The tail is counted in 20 runs, and as a whole.
    for edges in ([*range(48), *range(48, 2048, 100)], [0, 48]):
        found, shares = (np.add.reduceat(x, edges) for x in (counts, masses))
        assert chi_squared(found, shares) < 4
    lighter_tail = np.add.reduceat(masses, [0, 48]) * [1, 0.85]
    assert chi_squared(np.add.reduceat(counts, [0, 48]), lighter_tail) > 4


def test_the_distribution_under_filters():
    masses = np.geomspace(1, 1e-2, 100)
    logits = np.tile(np.log(masses, dtype=np.float32) / 2, (100_000, 1))
    seeds = np.arange(len(logits))
    tokens = ops.sample(logits, seeds, 0, temperature=0.5, top_k=80, top_p=0.9)
    kept = np.count_nonzero(masses.cumsum() - masses < 0.9 * masses[:80].sum())
    counts = np.bincount(tokens)
    assert len(counts) == kept and chi_squared(counts, masses[:kept]) < 4


run_tests(globals())
