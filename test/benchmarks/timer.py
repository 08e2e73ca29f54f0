# REQUIRES: cuda, python-package, torch
# RUN: %torch_python %s
"""What the hardware check's timer gives its contenders, and what it refuses."""

from dataclasses import dataclass
from unittest import mock

import numpy as np

import hardware_timing
from embedding_ops import Lookup, Renorm, TableGrad
from hardware_gpu import open_gpu
from hardware_workers import Link, Row
from runner import run_tests

gpu = open_gpu("sim")


def time(workload):
    link = Link(mock.Mock(), Row(workload.name))
    hardware_timing.time("sim", workload, False, link)
    return link.row


def renorm_with(*forms):
    @dataclass(frozen=True)
    class Contested(Renorm):
        def torch_forms(self, torch):
            return list(forms)

    return Contested(3, 8, rows=5)


def renorm(table, ids):
    return gpu.torch.embedding_renorm_(table, ids, 1.0, 2.0)


def test_each_timed_call_has_a_fresh_table_of_its_own():
    calls = []

    def watch(table, ids):
        calls.append((table.data_ptr(), table[ids].norm(dim=1).min()))
        return renorm(table, ids)

    assert not time(renorm_with(watch)).failures
    (first, first_norm), (second, second_norm) = calls[-2:]
    assert first != second and first_norm == second_norm > 2


def test_a_wrong_or_broken_peer_has_no_time():
    row = time(renorm_with(lambda table, ids: table, lambda table, ids: 1 / 0))
    assert set(row.microseconds) == {"tokir", "copy"}
    assert [failure[:12] for failure in row.failures] == [
        "eager: WRONG",
        "eager: ZeroD",
    ]


def test_a_peer_that_waits_is_timed_without_a_graph():
    def wait(table, ids):
        if set_mode.call_args == mock.call("error"):
            raise RuntimeError("called a synchronizing CUDA operation")
        return renorm(table, ids)

    with mock.patch.object(gpu.cuda, "set_sync_debug_mode") as set_mode:
        row = time(renorm_with(wait))
    assert "eager" in row.microseconds and not row.failures
    assert row.notes == ["a form of eager waits, so it had no graph"]


def test_the_answer_is_the_replays():
    with mock.patch("hardware_simulator._Graph.replay"):
        row = time(Lookup(3, 8, rows=5))
    assert row.failures == ["tokir: WRONG in 1 of its elements"]


def test_a_bad_id_is_reported():
    class BadLookup(Lookup):
        def make_inputs(self, rng):
            return [super().make_inputs(rng)[0], np.array([0, 5, 1])]

    assert time(BadLookup(3, 8, rows=5)).failures[0].startswith("tokir: IndexError")


def test_a_repeated_row_counts_once():
    ids = np.array([[4, 4], [4, 1], [1, 4]])
    lookup = Lookup(3, 8, codebooks=2, rows=5)
    assert lookup.count_distinct_bytes([None, ids]) == 6 * 4 + (2 + 3) * 8 * 2
    grad = TableGrad(3, 8, rows=5, codebooks=2)
    assert grad.count_distinct_bytes([None, ids]) == 6 * 8 + (3 + 5) * 8 * 4


run_tests(globals())
