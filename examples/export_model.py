"""Turns a PyTorch module or a JAX function into IR that tokir compiles.

The weights become named arguments. This needs `torch-mlir` for PyTorch, and
`iree-base-compiler` for JAX.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any


def name_arguments(text: str, names: Sequence[str]) -> str:
    renamed = {f"%arg{position}": f"%{name}" for position, name in enumerate(names)}
    return re.sub(r"%arg\d+\b", lambda match: renamed.get(match[0], match[0]), text)


def from_torch(model: Any, **inputs: Any) -> str:
    import torch
    from torch_mlir import fx

    weights = dict(model.named_parameters())

    class Step(torch.nn.Module):
        def forward(self, *tensors: torch.Tensor) -> Any:
            given = dict(zip(weights, tensors[len(inputs) :], strict=True))
            return torch.func.functional_call(model, given, tensors[: len(inputs)])

    tensors = [x.detach() for x in (*inputs.values(), *weights.values())]
    module = fx.export_and_import(Step(), *tensors, output_type="linalg-on-tensors")
    return name_arguments(str(module), [*inputs, *weights])


def from_jax(function: Callable[..., Any], **inputs: Any) -> str:
    import jax
    from iree.compiler import compile_str

    stablehlo = jax.jit(function, keep_unused=True).lower(*inputs.values()).as_text()
    flags = ["--compile-to=input", "--mlir-print-debuginfo=false"]
    text = compile_str(stablehlo, input_type="stablehlo", extra_args=flags).decode()
    # IREE has functions of its own, which are written as upstream's are.
    text = re.sub(r"\butil\.(func|call|return)\b", r"func.\1", text)
    return name_arguments(text, list(inputs))
