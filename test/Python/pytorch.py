# REQUIRES: torch
# RUN: %torch_python %s %cc threads
"""Calls on PyTorch's tensors."""

from pathlib import Path

import numpy as np
import torch
from torch import distributed
from torch._subclasses import FakeTensorMode
from torch.distributed._functional_collectives import all_reduce
from torch.distributed.tensor import DTensor, init_device_mesh

import harness
import tokir
import tokir.torch
from handmade import Value, build_identity, build_samples
from ranks import warns
from runner import raises, run_tests

samples = tokir.load(build_samples())
quadruple = samples["quadruple"]
x = torch.arange(6, dtype=torch.int32).reshape(2, 3)


def test_results_are_tensors():
    assert torch.equal(quadruple(x), 4 * x)
    assert torch.equal(quadruple(x.T.contiguous().T), 4 * x)
    assert torch.equal(quadruple.run_grid(x), 4 * x)
    assert quadruple(x[:0]).shape == (0, 3)
    out = torch.empty_like(x)
    assert quadruple(x, out=out) is out and torch.equal(out, 4 * x)


def test_memory_is_pytorchs():
    stats = tokir.Stats()
    many = torch.ones(1000, 3, dtype=torch.int32)
    with torch.profiler.profile(profile_memory=True) as profile:
        result = quadruple(many, stats=stats)
    changes = [event.cpu_memory_usage for event in profile.events()]
    assert stats.workspace_bytes >= many.nbytes
    # A temporary has come and gone, and the result stays.
    assert -many.nbytes in changes and sum(changes) == result.nbytes

    # PyTorch can resize only what it has allocated. These take other paths.
    reshape = tokir.jit(lambda x: ((x + x).reshape(-1), x, x[:0]))
    found = reshape(x)
    torch.testing.assert_close(found, ((x + x).flatten(), x, x[:0]))
    for tensor in (result, *found, *samples["twins"](x)):
        assert tensor.untyped_storage().resizable() and tensor._base is None


def test_pytorchs_lack_of_memory():
    for kind in (MemoryError, torch.OutOfMemoryError):
        with raises(kind, "out of memory"):
            tokir.ops.pad(torch.ones(1, 2**18), torch.tensor([0]), 2**15, 2**15)
    assert torch.equal(quadruple(x), 4 * x)


def test_a_dropped_gradient_is_reported_once():
    logits = torch.ones(2, 3, requires_grad=True)
    with warns(), torch.no_grad():
        tokir.ops.topk(logits, 1)
    with warns():
        tokir.ops.topk(logits.detach(), 1)
        tokir.torch.vocab_parallel_topk(logits, 1)[0].sum().backward()
    with warns("an argument requires a gradient"):
        tokir.ops.topk(logits, 1)
    with warns():
        tokir.ops.topk(logits, 2)


def test_vocabulary_masks():
    lowest = torch.finfo(torch.bfloat16).min
    expected = torch.tensor([[[[0, 0, 0, lowest]] * 2]], dtype=torch.bfloat16)
    full = tokir.vocab.full_mask(3, 4, 2, dtype=torch.bfloat16)
    tail = tokir.vocab.tail_mask(7, 8, 2, (1, 4), tile=1, dtype=torch.bfloat16)
    torch.testing.assert_close((full, tail.mask), (expected, expected), rtol=0, atol=0)
    with raises(TypeError, "^dtype: "):
        tokir.vocab.full_mask(3, 4, 2, dtype=torch.int32)


def test_autograd_learns_of_an_overwritten_tensor():
    leaf, out = torch.ones(2, 3, requires_grad=True), torch.empty_like(x)
    product = leaf * out
    quadruple(x, out=out)
    with raises(RuntimeError, "modified by an inplace operation"):
        product.sum().backward()


def test_a_lazy_negation_is_not_lost():
    with raises(ValueError, "resolve_neg"):
        quadruple(torch._neg_view(x))


def test_parameters_and_narrow_types():
    values = [Value(dtype, [[]]) for dtype in (harness.bf16, np.bool_, harness.f8)]
    numbers = torch.tensor([0.0, 1.5])
    given = (
        torch.nn.Parameter(numbers.bfloat16()),
        numbers > 0,
        numbers.to(torch.float8_e4m3fn),
    )
    results = tokir.load(build_identity(values))(*given)
    for result, expected in zip(results, given, strict=True):
        assert result.dtype == expected.dtype and result.tolist() == expected.tolist()


def test_donation():
    donor = x.clone()
    address, result = donor.data_ptr(), samples["accumulate"](donor, x)
    del donor
    torch.zeros_like(x)
    assert result.data_ptr() == address and torch.equal(result, 3 * x)


def test_tensors_without_plain_memory():
    with FakeTensorMode() as mode:
        fake = mode.from_tensor(x)
    freed = x.clone()
    wholes = (x.to("meta"), fake, torch._efficientzerotensor(2, 3, dtype=x.dtype))
    tensors = [x.to_sparse(), *wholes, freed, *(t[1:] for t in (*wholes, freed))]
    tensors.append(torch._to_functional_tensor(x[1:]))
    freed.untyped_storage().resize_(0)
    for tensor in tensors:
        with raises(TypeError, r"argument 0 \(%x\)"):
            quadruple(tensor)
        with raises(TypeError, "result 0"):
            quadruple(x[: len(tensor)], out=tensor)
    with raises(TypeError, r"argument 0 \(%x\)"):
        torch.vmap(quadruple)(torch.stack([x, x]))


def test_distributed_tensors():
    distributed.init_process_group(
        "gloo", store=distributed.HashStore(), rank=0, world_size=1
    )
    mesh = init_device_mesh("cpu", (1,))
    with raises(TypeError, "a DTensor owns no plain memory: pass its to_local"):
        tokir.ops.topk(DTensor.from_local(x.float(), mesh)[-1], 2)
    pending = all_reduce(x.float(), "sum", mesh)
    assert type(pending[-1]) is not torch.Tensor
    assert tokir.ops.topk(pending[-1], 2)[0].tolist() == [5, 4]
    distributed.destroy_process_group()


def test_a_nested_tensor_is_refused():
    with raises(TypeError, "a nested tensor owns no plain memory"):
        tokir.ops.topk(torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]), 1)


def test_a_subclass_with_memory():
    class Tagged(torch.Tensor):
        pass

    assert torch.equal(quadruple(x.as_subclass(Tagged)[1:]), 4 * x[1:])


def test_a_program_from_tensors_without_memory():
    program = tokir.jit(lambda x: x + x).compile(x.to("meta"))
    assert torch.equal(program(x), 2 * x)


def test_no_threads_beside_pytorchs():
    def count_threads():
        return len(list(Path("/proc/self/task").iterdir()))

    torch.set_num_threads(3)
    many = torch.ones(100_000, 3, dtype=torch.int32) + 1
    before = count_threads()
    assert torch.equal(quadruple(many), 4 * many)
    assert count_threads() == before


run_tests(globals())
