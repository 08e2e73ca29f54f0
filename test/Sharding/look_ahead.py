# RUN: %python %s
"""Transformers send no more than they do with an expert's annotations."""

import re

import harness
from transformer import SEQUENCE_PARALLEL, SPLIT_WEIGHTS, transformer


def total(*arguments, **options):
    report = harness.opt(
        transformer(*arguments, **options), "--tok-shard", "--tok-report"
    )
    return int(re.search(r"total: (\d+) bytes", report)[1])


for plan, megabytes in [(SEQUENCE_PARALLEL, 773), (SPLIT_WEIGHTS, 871)]:
    assert round(total(plan, 1) / 1e6) <= megabytes, total(plan, 1)
    for layers in (1, 80):
        ours, experts = total(plan, layers), total(plan, layers, is_pinned=True)
        assert ours <= experts, (plan, layers, ours, experts)
