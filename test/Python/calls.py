# RUN: %python %s %cc threads
"""Calls on NumPy and DLPack arrays, of programs written by hand."""

import copy
import ctypes
import gc
import os
import pickle
import shutil
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import harness
import tokir
from handmade import DTYPES, Program, Value, build_identity, build_samples
from runner import raises, run_tests

path = build_samples()
samples = tokir.load(path)
quadruple = samples["quadruple"]
x = np.arange(6, dtype=np.int32).reshape(2, 3)
x.flags.writeable = False


class Foreign:
    """An array of which only DLPack is known."""

    def __init__(self, array):
        self.__dlpack__, self.array = array.__dlpack__, array

    def __dlpack__(self): ...

    def __dlpack_device__(self):
        return (1, 0)


def test_signatures():
    assert (samples.target, samples.chip) == ("cpu", "generic")
    assert samples.entries[:2] == ("quadruple", "accumulate")
    total = tokir.load(path, entry="total")
    assert total.grid == (2, 2) and repr(total) == "<tokir.Program @total on cpu>"
    split = tokir.Value("x", "i32", (None, 3), ((1, 0), ()), False, False)
    assert total.arguments == (split,)
    assert samples["accumulate"].arguments[0].is_donated


def test_results():
    result = quadruple(x)
    harness.assert_equal(result, 4 * x)
    assert type(result) is np.ndarray and result.flags.writeable
    first, second = samples["swap"](x, x[::-1, ::-1])
    assert (first == x[::-1, ::-1]).all() and (second == x).all()
    assert quadruple(x[:0]).shape == (0, 3)
    assert (quadruple(np.broadcast_to(x[1], (4, 3))) == 4 * x[1]).all()


def test_every_type_and_a_high_rank():
    identity = tokir.load(build_identity([Value(d, [[]] * 6) for d in DTYPES]))
    given = [np.arange(8).reshape(2, 1, 2, 1, 1, 2).T.astype(d) for d in DTYPES]
    for result, expected in zip(identity(*given), given, strict=True):
        assert result.dtype == expected.dtype and result.tobytes() == expected.tobytes()


def test_scalars():
    kinds = [np.bool_, np.int8, np.uint64, harness.bf16]
    identity = tokir.load(
        build_identity([Value(d, [], "TokirValueScalar") for d in kinds])
    )
    results = identity(True, np.int64(-128), 2**64 - 1, 1.5)
    assert results == (True, -128, 2**64 - 1, 1.5)
    assert list(map(type, results)) == [bool, int, int, float]
    with raises(ValueError, "argument 1: 128 does not fit in int8"):
        identity(True, 128, 0, 0)
    with raises(TypeError, "argument 2: .*integer"):
        identity(True, 0, 0.5, 0)
    with raises(TypeError, "argument 3: expected a number"):
        identity(True, 0, 0, "1")


def test_outputs():
    out = np.zeros((2, 6), np.int32)[:, ::2]
    assert quadruple(x, out=out) is out and (out == 4 * x).all()
    first, second = samples["twins"](x, out=[None, out])
    assert second is out and (first == 2 * x).all() and (out == 2 * x).all()


def test_copies_show_in_the_stats():
    def count_copied(call, *arguments, **options):
        stats = tokir.Stats()
        call(*arguments, stats=stats, **options)
        return stats.copied_bytes

    quadruple, total = samples["quadruple"], samples["total"]
    whole = np.ones((16, 3), np.int32)
    assert count_copied(quadruple, whole, out=whole.copy()) == 0
    assert count_copied(quadruple, whole[::2]) == 8 * 12
    # As in a mapped file, these rows are aligned to nothing but their elements.
    counting = np.arange(51, dtype=np.int32).reshape(17, 3)[1:]
    assert counting.ctypes.data % 16 and count_copied(quadruple, counting) == 0
    assert count_copied(total.run_grid, counting) == 0
    assert (quadruple(counting) == 4 * counting).all()
    assert count_copied(quadruple, whole[:8], out=whole.copy()[::2]) == 8 * 12
    assert count_copied(total.run_grid, whole) == 0
    # The last of four ranks has three rows, and needs a fourth as padding.
    assert count_copied(total.run_grid, whole[:15]) == 3 * 12


def test_workspace():
    stats = tokir.Stats()
    quadruple(x, stats=stats)
    workspace = np.zeros(stats.workspace_bytes // 4, np.int32)
    quadruple(x, workspace=workspace)
    assert (workspace[:6] == 2 * x.ravel()).all()
    with raises(MemoryError, "the call needs at least 128"):
        quadruple(x, workspace=workspace[:-1])
    with raises(ValueError, "workspace: the array is not contiguous"):
        quadruple(x, workspace=workspace[::2])


def test_a_result_keeps_its_donor_alive():
    donor = x.copy()
    result, alive = samples["accumulate"](donor, x), weakref.ref(donor)
    assert np.shares_memory(result, donor)
    del donor
    assert alive() is not None and (result == 3 * x).all()
    del result
    assert alive() is None


def test_dlpack():
    result = quadruple(Foreign(x.copy()))
    assert repr(result) == "<tokir.Tensor 2x3xi32 on cpu>"
    view = np.from_dlpack(result)
    assert view.ctypes.data == result.data_ptr()
    assert (quadruple(result).numpy() == 16 * x).all()
    del result
    assert (view == 4 * x).all()


def test_wrong_calls():
    for kind, message, arguments, options in [
        (TypeError, "@quadruple takes 1 argument, not 0", [], {}),
        (TypeError, "takes 1 argument, not 2", [x, x], {}),
        (TypeError, r"argument 0 \(%x\): expected an array, but got list", [[1]], {}),
        (TypeError, "%x.*expected element type i32, but got i64", [x.astype("i8")], {}),
        (TypeError, "%x.*element type >i4 is not supported", [x.astype(">i4")], {}),
        (TypeError, "%x.*element type object is not supported", [x.astype("O")], {}),
        (ValueError, r"%x.*expected shape \?x3, but got 3x2", [x.T], {}),
        (ValueError, "%x.*no whole element", [np.zeros((2, 3), "i4,i1")["f0"]], {}),
        (IndexError, "is no value: -1", [x - 1], {}),
        (ValueError, "result 0: the array is read-only", [x], {"out": x}),
        (ValueError, "result 0: .*shape 2x3, but got 1x3", [x], {"out": x[:1].copy()}),
        (TypeError, "takes 1 output, not 2", [x], {"out": (None, None)}),
        (TypeError, "expected a CUDA stream", [x], {"stream": "fast"}),
        (TypeError, "expected a tokir.Communicator", [x], {"communicator": 1}),
        (ValueError, "cannot have the shape", [x], {"global_shapes": [(2,)]}),
    ]:
        with raises(kind, message):
            quadruple(*arguments, **options)
    with raises(ValueError, "%x.*read-only"):
        samples["accumulate"](x, x)
    with raises(ValueError, "several entries, so name one of: quadruple"):
        samples(x)


def test_wrong_loads():
    with raises(FileNotFoundError, "absent"):
        tokir.load("absent.so")
    with raises(ValueError, "is not a tokir program"):
        tokir.load(__file__)
    with raises(ValueError, "has no entry 'other'"):
        tokir.load(path, entry="other")
    with raises(ValueError, "there is no device 'tpu'"):
        tokir.load(path, "tpu")


def test_copies_share_the_program():
    clone = copy.deepcopy(tokir.load(path, tokir.Device("cpu"), entry="quadruple"))
    gc.collect()
    assert (clone(x) == 4 * x).all()
    with raises(TypeError, "belong to one process"):
        pickle.dumps(quadruple)


def test_a_replaced_file_is_loaded_afresh():
    place, loaded = harness.scratch_dir() / "program.so", []
    for count in range(4):
        os.replace(build_identity([Value(np.int8, [])] * count), place)
        loaded.append(tokir.load(place))
    assert [len(program.arguments) for program in loaded] == [0, 1, 2, 3]


def test_a_call_releases_the_gil():
    body = "volatile int32_t *flag = x->data; for (*flag = 1; *flag != 2;) {}"
    waits = tokir.load(Program([], [Value(np.int32, [[]])], [], body).path)
    flag = np.zeros(4, np.int32)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(waits, flag)
        while flag[0] != 1:
            assert not call.done()
        flag[0] = 2
        assert call.result() == ()


def test_ranks():
    whole = np.arange(21, dtype=np.int32).reshape(7, 3)
    shards = np.concatenate([whole, 0 * whole[:1]]).reshape(4, 2, 3)
    total, stats = samples["total"], tokir.Stats()
    result = total.run_grid(whole, stats=stats)
    assert (result == np.tile(2 * shards.sum(0), (4, 1))[:7]).all()
    assert stats.collectives == [("all_reduce", 24)]

    terms, barrier = [None] * 4, threading.Barrier(4, timeout=60)

    def work(rank):
        def all_reduce(collective):
            assert (collective.kind, collective.reduction) == ("all_reduce", "sum")
            assert collective.ranks == (0, 2, 1, 3)
            terms[rank] = collective.input.copy()
            barrier.wait()
            collective.output[...] = sum(terms)

        own = tokir.Communicator.from_function(all_reduce, rank=rank, num_ranks=4)
        return total(shards[rank], communicator=own, global_shapes=[whole.shape])

    with ThreadPoolExecutor(4) as pool:
        assert all((own == 2 * shards.sum(0)).all() for own in pool.map(work, range(4)))


def test_a_rank_that_fails_tells_the_others():
    aborts = []
    broken = tokir.Communicator.from_function(
        lambda _: 1 / 0, rank=0, num_ranks=4, abort=lambda: aborts.append(1)
    )
    with raises(RuntimeError, "the communicator raised ZeroDivisionError"):
        samples["total"](x, communicator=broken, global_shapes=[(8, 3)])
    with raises(TypeError, "expected an array"):
        samples["total"](None, communicator=broken)
    assert len(aborts) == 2


def test_wrong_communicators():
    def make(run=print, **options):
        options = {"rank": 0, "num_ranks": 2, **options}
        return tokir.Communicator.from_function(run, **options)

    for kind, message, call in [
        (TypeError, "is made by mpi, from_function", lambda: tokir.Communicator(0)),
        (TypeError, "run: expected a callable", lambda: make(None)),
        (TypeError, "abort: expected a callable", lambda: make(abort=True)),
        (TypeError, "rank: expected an int, got str", lambda: make(rank="1")),
        (ValueError, "rank: .* does not fit", lambda: make(rank=2**64)),
        (TypeError, "bootstrap: ", lambda: tokir.Communicator.nccl("cpu", None)),
        (TypeError, "comm: ", lambda: tokir.Communicator.wrap_nccl("cpu", "0x10")),
    ]:
        with raises(kind, message):
            call()
    assert copy.deepcopy(make(rank=1)).rank == 1


def test_calls_leak_nothing():
    class Usage(ctypes.Structure):
        _fields_ = [("words", ctypes.c_size_t * 10)]

    get_usage = ctypes.CDLL(None).mallinfo2
    get_usage.restype = Usage
    out, bad, foreign = x.copy(), x - 1, Foreign(x.copy())
    twins, accumulate, reserve = (
        samples[f] for f in ("twins", "accumulate", "reserve")
    )

    def measure_after(rounds):
        for _ in range(rounds):
            twins(x, out=(out, None))
            accumulate(out, x)
            twins(foreign)[0].__dlpack__()
            reserve(1)
            try:
                twins(bad)
            except IndexError:
                continue
        gc.collect()
        references = [sys.getrefcount(item) for item in (x, out, bad, foreign.array)]
        return get_usage().words[7], sys.getallocatedblocks(), references

    before, after = measure_after(100), measure_after(20_000)
    assert after[0] - before[0] < 20_000 and after[1] - before[1] < 100, (before, after)
    assert after[2] == before[2]


def test_a_copy_of_the_folder_stands_alone():
    folder = harness.scratch_dir()
    unneeded = shutil.ignore_patterns("*Simulator*", "*MPI*", "bin")
    shutil.copytree(Path(tokir.__file__).parent, folder / "tokir", ignore=unneeded)
    script = f"""if True:
        import sys; sys.path.insert(0, "{folder}")
        import numpy, tokir
        print(tokir.load("{path}")["quadruple"](numpy.ones((1, 3), "i4")))
        print(open("/proc/self/maps").read())"""
    printed = harness.call(sys.executable, "-I", "-c", script).stdout
    assert printed.startswith("[[4 4 4]]") and "LLVM" not in printed
    assert f"{folder}/tokir/libTokirRuntime.so" in printed


run_tests(globals())
