# RUN: %python %s
"""Functions under tokir.jit."""

import copy
import enum
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import reference
import tokir
from harness import assert_equal, bf16
from runner import raises, run_tests
from tokir import ops

rng = np.random.default_rng(0)
table = rng.integers(-4, 5, size=(13, 8)).astype(np.float32)


def draw_ids(*shape):
    return rng.integers(13, size=shape, dtype=np.int32)


def next_tokens(table, ids, k=3):
    logits = (ops.embedding(table, ids) * 0.5 + 1) @ table.T
    return ops.topk(ops.vocab_mask(logits, 11), k)


def check_next_tokens(function, ids, **options):
    logits = (table[ids] * 0.5 + 1) @ table.T
    expected = reference.topk(logits, vocab_size=11, **{"k": 3, **options})
    for result, answer in zip(function(table, ids, **options), expected, strict=True):
        assert_equal(result, answer)


@tokir.jit
def double(x):
    return 2 * x


class Model:
    def __init__(self):
        self.table = table.copy()
        self.project = tokir.jit(self._project)

    @tokir.jit
    def embed(self, ids):
        return (tokir.jit(lambda x: -x)(ops.embedding(self.table, ids)),)

    def _project(self, x):
        return x @ self.table


def test_types_and_sizes_act_as_numpys_do():
    def scale(x):
        assert x.dtype == np.float32 and x.dtype == "f32" and x.dtype != np.float16
        return x * float(np.sqrt(x.shape[1] << 1))

    assert_equal(tokir.jit(scale)(table), 4 * table)
    with raises(ValueError, "xs0, xs1"):
        tokir.jit(lambda *xs: xs[0], grid=(2,), shardings={"xs": (0,)})(table)


def test_a_size_has_the_operators_of_an_int():
    def scale(x, n):
        whole, rest = divmod(n, 4)
        return x * (whole + rest + (n & 3) + (8 | n) + (n ^ 1) + ~n + round(+n))

    assert_equal(tokir.jit(scale)(table, 6), scale(table, 6))
    assert_equal(tokir.jit(lambda x: x * len(f"{x.shape[1]:03d}"))(table), 3 * table)


def test_a_member_of_an_int_enum_stays_itself():
    sign = enum.IntEnum("Sign", ["PLUS", "MINUS"])
    apply = tokir.jit(lambda x, mode: -x if mode is sign.MINUS else x)
    assert_equal(apply(table, sign.PLUS), table)
    assert_equal(apply(table, sign.MINUS), -table)


def test_one_program_for_any_batch_and_any_thread():
    function = tokir.jit(next_tokens)
    batches = [draw_ids(*shape) for shape in [(1, 1), (2, 5), (7, 3), (0, 4)]]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda ids: check_next_tokens(function, ids), batches))
    assert len(function.programs) == 1
    check_next_tokens(function, batches[1], k=2)
    assert len(function.programs) == 2
    with raises(IndexError, r"jit.py:\d+:1: .*13"):
        function(table, np.int32([[13]]))


def test_shardings():
    stats = tokir.Stats()
    function = tokir.jit(
        next_tokens,
        grid=(2, 2),
        shardings={"table": (1, None), "ids": (0,)},
        result_shardings=[(0,), (0,)],
        stats=stats,
    )
    for batch in (4, 1, 5):
        check_next_tokens(function, draw_ids(batch, 3))
        assert [kind for kind, _ in stats.collectives] == ["all_reduce", "all_gather"]
    (program,) = function.programs
    assert program.grid == (2, 2) and program.arguments[0].sharding == ((1,), ())


def test_sizes_that_the_data_decides():
    @tokir.jit
    def embed(table, ids, *, pad_id):
        indices, cu_seqlens, _, _ = ops.unpad_plan(ids != pad_id)
        packed = ops.embedding(table, ops.unpad(ids, indices))
        with raises(TypeError, "depends on the data"):
            range(packed.shape[0])
        return ops.pad(packed + packed, indices, *ids.shape), cu_seqlens

    for ids in (draw_ids(2, 9), draw_ids(5, 4)):
        states, cu_seqlens = embed(table, ids, pad_id=3)
        assert_equal(states, np.where(ids[..., None] != 3, 2 * table[ids], 0))
        assert cu_seqlens[-1] == (ids != 3).sum()
    assert len(embed.programs) == 1


def test_a_size_that_is_read_becomes_static():
    mean_scale = tokir.jit(lambda x: x * (1 / x.shape[1]))
    for shape, programs in [((3, 4), 1), ((5, 4), 1), ((3, 2), 2)]:
        x = np.ones(shape, np.float32)
        assert_equal(mean_scale(x), x / shape[1])
        assert len(mean_scale.programs) == programs


def test_operators():
    def mix(x, row, column, n):
        halves = x.astype(bf16).astype(np.float16)
        return (
            (2 - x) * row / -column,
            halves * halves,
            ((x > 0) & (x <= row) | (n == 3)).astype(np.int32) + n - 1,
            n.astype(np.float32).T,
            x.astype(np.int64).astype(bool),
            x.astype(np.float16) @ table.T.astype(np.float16),
        )

    function = tokir.jit(mix)
    for x in (table[:5], table[:2]):
        arrays = x, table[6], x[:, :1] + 8, draw_ids(*x.shape)
        for result, answer in zip(function(*arrays), mix(*arrays), strict=True):
            assert_equal(result, answer)
    assert len(function.programs) == 1


def test_a_captured_array_on_the_left():
    def mix(x):
        return (table > 0) & (x > 1), (table > 0) | (x > 1), table @ x.T

    for result, answer in zip(tokir.jit(mix)(-table), mix(-table), strict=True):
        assert_equal(result, answer)


def test_broadcasting_is_decided_for_each_call():
    add = tokir.jit(lambda x, y: x + y)
    for x, y in [(1, 1), (3, 3), (3, 1)]:
        assert_equal(add(table[:x], table[:y]), table[:x] + table[:y])
    assert len(add.programs) == 2
    with raises(ValueError, r"cannot broadcast the shapes \[3, 8\] and \[2, 8\]"):
        add(table[:3], table[:2])


def test_methods_captures_and_nesting():
    model, ids = Model(), draw_ids(4)
    for _ in range(2):
        (states,) = model.embed(ids)
        assert_equal(states, -model.table[ids])
        model.table += 1


def test_pickling_and_copying():
    def by_pickle(value):
        return pickle.loads(pickle.dumps(value))

    split = tokir.jit(next_tokens, grid=(2,), shardings={"table": (0,)}, checks=False)
    mask = tokir.jit(ops.vocab_mask, donate="logits")
    model, x = Model(), np.eye(2, 13, dtype=np.float32)
    # It now has a program, which must stay behind.
    model.project(x)
    for clone in by_pickle, copy.deepcopy:
        assert clone(double) is double and clone(ops.topk) is ops.topk

        other = clone(split)
        check_next_tokens(other, draw_ids(2, 3))
        assert other.programs[0].arguments[0].sharding == ((0,), ())
        assert other(table, np.int32([[13]]))[0].shape == (1, 1, 3)
        logits = table.copy()
        assert np.shares_memory(clone(mask)(logits, 5), logits)

        twin = clone(model)
        twin.table += 1
        assert_equal(twin.project(x), table[:2] + 1)
        assert_equal(clone(model.embed)(np.int32([3]))[0], -table[[3]])


def test_a_pickle_of_release_0_1():
    assert pickle.loads(b"ctokir.ops._vocabulary\ntopk\n.") is ops.topk


def test_names_of_devices():
    assert_equal(tokir.jit(double, device="cpu:0")(table), 2 * table)
    with raises(ValueError, "there is no device 'tpu'"):
        tokir.jit(double, device="tpu")(table)


def test_donation():
    logits = table.copy()
    masked = tokir.jit(ops.vocab_mask, donate="logits")(logits, 5)
    assert np.shares_memory(masked, logits)
    assert_equal(masked, reference.vocab_mask(table, vocab_size=5))


def test_trace_and_compile():
    function, ids = tokir.jit(next_tokens), draw_ids(2, 5)
    source = function.trace(ids=ids, k=3, table=table)
    assert "%table: tensor<13x8xf32>,\n    %ids: tensor<?x?xi32>)" in source
    check_next_tokens(function.compile(table, ids), draw_ids(3, 1))


def test_bad_input():
    def trace(function, **options):
        return tokir.jit(function, **options).trace(table)

    def split(sharding):
        return trace(lambda x: x, grid=(2, 2), shardings={"x": sharding})

    leaked = []
    trace(lambda x: leaked.append(x) or x)
    for kind, message, call in [
        (TypeError, "no values yet", lambda: trace(lambda x: x if x > 0 else -x)),
        (TypeError, "no values yet", lambda: trace(np.asarray)),
        (TypeError, "f32 and i1; use astype", lambda: trace(lambda x: x * (x > 0))),
        (TypeError, "result 1: expected an array", lambda: trace(lambda x: (x, "x"))),
        (ValueError, "@ expects", lambda: trace(lambda x: x @ x)),
        (ValueError, "x: a traced array has outlived", lambda: ops.topk(leaked[0], 1)),
        (
            TypeError,
            "x: an array must be an argument",
            lambda: tokir.jit(lambda x: x)([table]),
        ),
        (ValueError, "y: .* no such argument", lambda: trace(lambda x: x, donate="y")),
        (
            ValueError,
            "x: a sharding needs the `grid`",
            lambda: trace(lambda x: x, shardings={"x": (0,)}),
        ),
        (ValueError, "x: expected distinct axes", lambda: split((0, 0))),
        (ValueError, "x: expected distinct axes", lambda: split((2,))),
        (ValueError, "x: the sharding has more than 2", lambda: split((0, None, 1))),
        (TypeError, "x: expected a sharding", lambda: split(0)),
        (ValueError, "grid: expected positive", lambda: trace(lambda x: x, grid=(0,))),
        (TypeError, "colour", lambda: trace(lambda x: x, colour="red")),
    ]:
        with raises(kind, message):
            call()


def test_what_is_public():
    modules = {"ops", "vocab"}
    public = {name for name in vars(tokir) if not name.startswith("_")}
    assert public == {*tokir.__all__, *modules}


def test_importing_needs_only_numpy():
    code = (
        "import sys; before = set(sys.modules); import tokir\n"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "assert new - sys.stdlib_module_names == {'numpy', 'tokir'}, new\n"
        "assert 'LLVM' not in open('/proc/self/maps').read()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_size_is_a_key_and_has_the_methods_of_an_int():
    @tokir.jit
    def scale(x):
        size = x.shape[-1]
        return x * {8: 0.5, 4: 2.0}[size] + size.bit_length() + math.trunc(size)

    assert_equal(scale(table), table * 0.5 + 12)
    assert_equal(scale(table[:, :4]), table[:, :4] * 2 + 7)


def test_a_fork_while_another_thread_compiles():
    parent, tracing, forked = os.getpid(), threading.Event(), threading.Event()

    @tokir.jit
    def twice(x):
        if os.getpid() == parent:
            tracing.set()
            forked.wait()
        return x + x

    with ThreadPoolExecutor() as pool:
        call = pool.submit(twice, table)
        tracing.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int((twice(table) != 2 * table).any()))
        forked.set()
        assert_equal(call.result(), 2 * table)
    assert os.waitpid(child, 0)[1] == 0


run_tests(globals())
