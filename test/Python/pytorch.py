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
from handmade import Value, build_identity, build_samples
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
