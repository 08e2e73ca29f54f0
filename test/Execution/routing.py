# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid mpi
# RUN: %python %s %target
"""tok.grouped_topk, tok.route_weights and their gradient."""

import numpy as np

from harness import bf16, f16, f32, i32
from reference import Router
from suite import case, main

ROUTERS = {
    "DeepSeek-V3": {"top_k": 8, "n_group": 8, "topk_group": 4, "scale": 2.5},
    "DeepSeek-V2": {
        "top_k": 6,
        "n_group": 8,
        "topk_group": 3,
        "scoring": "softmax",
        "group_score": "max",
        "renormalize": False,
        "scale": 16.0,
    },
    "Kimi-K2": {"top_k": 8},
    "Nemotron-3": {"top_k": 22},
    "Qwen3": {"top_k": 8, "scoring": "softmax"},
    "Mixtral": {"top_k": 2, "scoring": "softmax"},
}


def route(p, logits, bias=None, dtype=f32, bias_type=f32, **attributes):
    logits = p.argument(logits, "... experts", dtype)
    bias = None if bias is None else p.argument(bias, "experts", bias_type)
    return p.grouped_topk(logits, bias, **attributes)


def route_random(p, shape, dtype, bias_type, weight_type=f32, **attributes):
    """Draws only tokens that the permitted error in the scores leaves one answer."""
    router, logits = Router(**attributes), np.zeros(shape, dtype)
    bias = bias_type and (0.1 * p.random(shape[-1], f32)).astype(bias_type)
    for token in np.ndindex(shape[:-1]):
        draws = ((2 * p.random(shape[-1], f32)).astype(dtype) for _ in range(1000))
        logits[token] = next(row for row in draws if router.is_decided(row, bias))
    attributes["weight_type"] = weight_type
    p.returns(*route(p, logits, bias, dtype, bias_type, **attributes))


@case(
    ("DeepSeek-V3", 256, bf16, f32),
    ("DeepSeek-V3", 256, f32, f32),
    ("DeepSeek-V2", 160, f32, None),
    ("Kimi-K2", 384, bf16, bf16),
    ("Nemotron-3", 512, f16, f32),
    ("Qwen3", 128, bf16, None),
    ("Mixtral", 8, f16, None),
)
def real_router(p, model, experts, dtype, bias_type):
    route_random(p, (38, experts), dtype, bias_type, **ROUTERS[model])


@case(
    # With a shortlist on the CPU, and experts that do not fill its batches.
    (91, 1, 1, 5),
    (203, 7, 3, 10),
    # Experts, groups, groups kept, top_k.
    (1, 1, 1, 1),
    (7, 7, 3, 3),
    (33, 3, 2, 22),
    (72, 36, 5, 4),
    (100, 2, 1, 40),
    (1030, 5, 2, 3),
    # More groups kept than there are, and the ways of asking for no groups.
    (12, 3, 5, 12),
    (12, 0, 1, 5),
    (12, -4, 1, 5),
    (12, 4, 0, 5),
    (12, 5, 1, 5),
)
def grouping(p, experts, n_group, topk_group, top_k):
    groups = {"n_group": n_group, "topk_group": topk_group}
    route_random(p, (6, experts), f32, f32, top_k=top_k, **groups)


@case(
    (f32, {"scoring": "sqrt_softplus"}),
    (f32, {"scoring": "softmax", "scale": -0.5}),
    (f32, {"group_score": "max", "renormalize": False}),
    (f16, {"weight_type": f16, "scale": 2.5}),
    (bf16, {"weight_type": bf16, "scoring": "sqrt_softplus"}),
    (bf16, {"score_type": bf16}),
    (f32, {"score_type": f16, "scoring": "softmax"}),
    (f32, {"top_k": 1}),
)
def options(p, dtype, changes):
    attributes = {"top_k": 4, "n_group": 6, "topk_group": 2} | changes
    route_random(p, (40, 24), dtype, f32, **attributes)


@case(((8,),), ((2, 3, 8),), ((1100, 8),), ((0, 8),), ((2, 0, 8),))
def shapes(p, shape):
    route_random(p, shape, bf16, None, top_k=2)


@case(
    (1, 255, f32, {"n_group": 3, "topk_group": 2}),
    (1, 27, bf16, {"n_group": 3, "topk_group": 2, "scoring": "sqrt_softplus"}),
    (2, 51, f16, {"n_group": 3, "topk_group": 2, "scoring": "softmax"}),
    (2, 16, f32, {"top_k": 16, "score_type": bf16}),
    # More groups than a CPU has lanes, and a tile before the last token.
    (17, 323, f32, {"n_group": 19, "topk_group": 5, "group_score": "max"}),
)
def few_tokens(p, tokens, experts, dtype, attributes):
    route_random(p, (tokens, experts), dtype, f32, **{"top_k": 3} | attributes)


@case("sigmoid", "softmax", "sqrt_softplus")
def scores_are_accurate_far_from_zero(p, scoring):
    logits = np.stack([np.linspace(-68, 30, 198), np.full(198, -0.125)], axis=1)
    logits = np.concatenate([logits, [[-100, -90], [200, 190], [3e38, 0], [0, 1]]])
    # The bias alone decides the order, however close the scores are.
    attributes = {"top_k": 2, "scoring": scoring, "renormalize": False}
    p.returns(*route(p, logits, [1e30, 0], **attributes))


def expect_route(p, ids, weights=None, logits=(0, 0, 0, 0), bias=None, **attributes):
    results = route(p, [logits] * 2, bias, **{"top_k": 2} | attributes)
    p.expect(results[1], [ids] * 2)
    if weights is None:
        p.returns(results[0])
    else:
        p.expect(results[0], [weights] * 2)


@case(([-1, -1.25, -2, -2],), ([-1, -np.inf, -np.inf, -np.inf],))
def dropped_experts_lose_to_any_rank(p, bias):
    expect_route(p, [0, 1], [0.5, 0.5], bias=bias, n_group=2, topk_group=1)


@case()
def dropped_experts_lose_despite_a_lower_index(p):
    bias = [0, 0, 1, -np.inf]
    expect_route(p, [2, 3], bias=bias, n_group=2, topk_group=1, group_score="max")


@case(("top2_sum", [3, 2]), ("max", [0, 1]))
def group_rules_differ(p, rule, ids):
    bias = [0.4, -0.4, 0.1, 0.2]
    expect_route(p, ids, bias=bias, n_group=2, topk_group=1, group_score=rule)


@case()
def two_equal_ranks_both_count_for_their_group(p):
    bias = [0.3, 0.1, 0, 0.25, 0, 0.25]
    expect_route(p, [3, 5], logits=[0] * 6, bias=bias, n_group=2, topk_group=1)


@case(("sigmoid", 1), ("softmax", 2), ("sqrt_softplus", 2))
def nan_everywhere_gives_distinct_ids(p, scoring, n_group):
    expect_route(p, [0, 1], logits=[np.nan] * 4, scoring=scoring, n_group=n_group)


@case("sigmoid", "softmax", "sqrt_softplus")
def awkward_logits(p, scoring):
    values = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1]
    logits = p.rng.choice(values, (48, 12), p=[0.02, 0.02, 0.04, 0.32] + [0.15] * 4)
    logits[0] = -np.inf
    groups = {"n_group": 3, "topk_group": 2}
    p.returns(*route(p, logits, None, bf16, top_k=5, scoring=scoring, **groups))


@case()
def awkward_bias(p):
    # The first group sums to NaN, and so beats the third.
    bias = [np.inf, -np.inf, 0, -np.nan, np.inf, np.inf]
    groups = {"n_group": 3, "topk_group": 2}
    expect_route(p, [3, 0, 2, 1], logits=[0] * 6, bias=bias, top_k=4, **groups)


@case((f32, 1), (bf16, 0))
def bias_is_narrowed_only_on_request(p, score_type, winner):
    attributes = {"dtype": bf16, "top_k": 1, "score_type": score_type}
    expect_route(p, [winner], [0.5], bias=[7, 7.01, 6, 6], **attributes)


@case()
def scores_of_zero_renormalize_to_zero(p):
    expect_route(p, [1, 0], [0, 0], logits=[-200] * 4, bias=[1, 2, 0, 0])


@case((8, 4, 2, 3), (256, 8, 4, 8), (160, 1, 1, 33))
def ties_go_to_the_lower_index(p, experts, n_group, topk_group, top_k):
    groups = {"n_group": n_group, "topk_group": topk_group}
    expect_route(p, range(top_k), logits=[0] * experts, top_k=top_k, **groups)


@case()
def the_last_bits_of_a_rank_count(p):
    bias = np.arange(256) * 2.0**-24
    expect_route(p, [255, 254], logits=[0] * 256, bias=bias, top_k=2)


@case()
def experts_need_not_be_a_power_of_two(p):
    expect_route(p, range(383, 375, -1), logits=np.arange(384) / 128, top_k=8)


@case(
    (bf16, (5,), 256, {"top_k": 8, "n_group": 8, "topk_group": 4, "scale": 2.5}),
    (f32, (3,), 160, {"top_k": 6, "scoring": "softmax", "renormalize": False}),
    (f16, (3, 2), 8, {"top_k": 2, "scoring": "softmax"}),
    (f32, (7,), 13, {"top_k": 13, "scoring": "sqrt_softplus"}),
    (f32, (), 5, {"top_k": 1, "scale": 16.0}),
    (f16, (2, 2), 70, {"top_k": 20}),
    (f32, (0,), 4, {"top_k": 2}),
    (f32, (3,), 12, {"top_k": 3, "score_type": bf16}),
    (f32, (0,), 4, {"top_k": 2, "scoring": "softmax"}),
)
def router_gradient(p, dtype, shape, experts, attributes):
    logits = p.argument(p.random((*shape, experts), dtype), "... experts")
    ids = np.argsort(p.rng.random((*shape, experts)))[..., : attributes["top_k"]]
    grad = p.argument(p.random(ids.shape, f32))
    p.returns(
        p.grouped_topk_grad(grad, logits, p.argument(ids, dtype=i32), **attributes)
    )


@case()
def router_gradient_adds_up_a_repeated_id(p):
    logits = p.argument(p.random((2, 6), f32), "... experts")
    grad, ids = p.argument(p.random((2, 3), f32)), p.argument([[4, 1, 4], [0, 0, 0]])
    p.returns(p.grouped_topk_grad(grad, logits, ids, top_k=3, renormalize=False))


@case("sigmoid", "sqrt_softplus")
def router_gradient_far_from_zero(p, scoring):
    logits = p.argument([[-200, -30, 30, 200, np.nan]], "... experts", f32)
    grad, ids = p.argument(np.ones((1, 4), f32)), p.argument([[0, 1, 2, 3]])
    gradient = p.grouped_topk_grad(
        grad, logits, ids, top_k=4, scoring=scoring, renormalize=False
    )
    assert np.isfinite(gradient.array).all()
    gradient.tolerance = 1e-5 * gradient.array + 1e-36
    p.returns(gradient)


def with_gaps(p, tokens, k, experts):
    """Logits and distinct ids. Token 0 has no expert, and logits that are no use."""
    logits = p.random((tokens, experts), f32)
    ids = np.argsort(p.rng.random(logits.shape))[:, :k]
    ids[p.rng.random(ids.shape) < 0.2] = -1
    logits[0], ids[0] = np.nan, -1
    return p.argument(logits, "batch experts"), p.argument(ids, "batch choices")


@case(
    (8, 256, {"scale": 2.5}),
    (3, 10, {"scoring": "softmax"}),
    (1, 10, {"scoring": "softmax"}),
    (6, 160, {"scoring": "softmax", "renormalize": False}),
    (5, 7, {"scoring": "sqrt_softplus"}),
)
def replay_with_gaps(p, k, experts, attributes):
    logits, ids = with_gaps(p, 9, k, experts)
    grad = p.argument(p.random((9, k), f32), "batch choices")
    p.returns(p.route_weights(logits, ids, **attributes))
    p.returns(p.grouped_topk_grad(grad, logits, ids, top_k=k, **attributes))


@case()
def no_expert_has_no_weight(p):
    logits = p.argument([[0, 0, np.nan], [np.nan] * 3], "batch experts", f32)
    ids = p.argument([[1, -1, 0], [-1, -1, -1]], "batch choices", i32)
    p.expect(p.route_weights(logits, ids, scale=4.0), [[2, 0, 2], [0, 0, 0]])


@case(f32, bf16)
def replay_gives_the_routers_weights(p, score_type):
    logits = p.argument([[1, 4, 2, 0], [-3, 0.5, 0, -1]], "batch experts", bf16)
    options = {"scale": 2.5, "score_type": score_type, "weight_type": bf16}
    weights, ids = p.grouped_topk(logits, top_k=2, **options)
    p.expect(p.route_weights(logits, ids, **options), weights.array)


main()
