"""`VocabParallel`: splits a model's own embedding or head in place."""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ParallelStyle
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

from .._callers import warn
from ._embedding import reset_table
from ._head import project_split, reset_head
from ._lookup import (
    check_lookup_options,
    check_sequence_dim,
    check_sparse,
    look_up_split,
)
from ._parameters import track
from ._plain_parts import Watcher
from ._split import Split, describe_mesh, read_mark

# What each whole parameter has become. Tied modules are split one after the other.
_successors = WeakTensorKeyDictionary()


class VocabParallel(ParallelStyle):
    """Splits an `nn.Embedding` or an `nn.Linear` head by vocabulary.

    The module keeps its class, its options and its ties. A head returns a DTensor that
    is split by vocabulary, or with `gather_output` all the logits. With `sequence_dim`,
    an embedding returns this rank's part of that dimension, and a head takes it. Other
    results are plain tensors, unless `use_local_output` is false.
    """

    def __init__(
        self,
        *,
        gather_output: bool = False,
        sequence_dim: int | None = None,
        use_local_output: bool = True,
    ) -> None:
        super().__init__()
        check_sequence_dim(sequence_dim)
        self.gather_output, self.sequence_dim = gather_output, sequence_dim
        self.use_local_output = use_local_output

    def _apply(self, module: nn.Module, device_mesh: Any) -> nn.Module:
        ranks = describe_mesh("device_mesh", device_mesh)
        _check_module(module, device_mesh)
        for name, whole in list(module.named_parameters(recurse=False)):
            setattr(module, name, self._distribute(whole, device_mesh))
        module._tokir_split = Split(ranks, 0, len(module.weight), device_mesh)
        track(module)
        module._tokir_watcher = Watcher(module)

        kind, reset = nn.Embedding, reset_table
        if isinstance(module, nn.Linear):
            kind, reset = nn.Linear, reset_head
            module.gather_output = self.gather_output
        # On a DTensor, PyTorch's would miss the padding row, and repeat rows on a CPU.
        if type(module).reset_parameters is kind.reset_parameters:
            module.reset_parameters = functools.partial(reset, module)
        options = self.sequence_dim, self.use_local_output
        module.forward = functools.partial(_forward, module, module.forward, *options)
        return module

    def _distribute(self, whole: Tensor, mesh: Any) -> Tensor:
        if isinstance(whole, DTensor):
            return whole
        known = _successors.get(whole)
        if known is not None and known.device_mesh == mesh:
            return known
        source = self.src_data_rank
        parts = distribute_tensor(
            whole.detach(), mesh, [Shard(0)], src_data_rank=source
        )
        _successors[whole] = nn.Parameter(parts, whole.requires_grad)
        if whole.requires_grad:
            whole.register_hook(_warn_of_broken_tie)
        return _successors[whole]

    def __repr__(self) -> str:
        return (
            f"VocabParallel(gather_output={self.gather_output}, sequence_dim="
            f"{self.sequence_dim}, use_local_output={self.use_local_output})"
        )


def _check_module(module: nn.Module, mesh: Any) -> None:
    found = type(module).__name__
    if not isinstance(module, nn.Embedding | nn.Linear):
        raise TypeError(f"module: expected nn.Embedding or nn.Linear, got {found}")
    if hasattr(module, "_tokir_split"):
        raise ValueError(f"module: this {found} has been split already")
    parameters = dict(module.named_parameters(recurse=False))
    if set(parameters) - {"bias"} != {"weight"}:
        raise ValueError(
            f"module: expected a weight and at most a bias, got {list(parameters)}"
        )
    check_sparse(getattr(module, "sparse", False), is_dtensor=True)
    for name, held in parameters.items():
        if read_mark(held):
            raise ValueError(
                f"module: its {name} is one rank's part of a layer with `group=`."
                " Give that layer `mesh=`, or use ParallelHead."
            )
        if isinstance(held, DTensor) and (
            held.device_mesh != mesh or held.placements != (Shard(0),)
        ):
            raise ValueError(
                f"module: expected a {name} that is whole, or Shard(0) on this mesh,"
                f" got {held.placements} on {held.device_mesh}"
            )


def _warn_of_broken_tie(grad: Tensor) -> None:
    warn(
        "a weight that VocabParallel has split is still trained whole in another"
        " module, so the two are no longer tied. Split that module too.",
        UserWarning,
    )


def _forward(
    module: nn.Module,
    forward: Callable[..., Any],
    sequence_dim: int | None,
    use_local_output: bool,
    *args: Any,
    **kwargs: Any,
) -> Any:
    with _SplitFunctions(module, sequence_dim, use_local_output):
        return forward(*args, **kwargs)


class _SplitFunctions(TorchFunctionMode):
    """Replaces the one call in a module's `forward`, so a subclass keeps the rest."""

    def __init__(
        self, module: nn.Module, sequence_dim: int | None, use_local_output: bool
    ) -> None:
        super().__init__()
        self.module = module
        self.sequence_dim, self.use_local_output = sequence_dim, use_local_output

    def __torch_function__(
        self, function: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        replacement: Callable[..., Tensor]
        replaced, replacement = nn.functional.embedding, self._look_up
        if isinstance(self.module, nn.Linear):
            replaced, replacement = nn.functional.linear, self._project
        if function is replaced:
            weight = args[1] if len(args) > 1 else kwargs["weight"]
            if self._is_split(weight):
                return replacement(*args, **kwargs)
        return function(*args, **kwargs)

    def _is_split(self, weight: Tensor) -> bool:
        """A subclass may cast or scale its weight, and may have other layers too."""
        module = self.module
        if weight is module.weight:
            return True
        if isinstance(weight, DTensor) != isinstance(module.weight, DTensor):
            return False
        others = *module.parameters(), *module.buffers()
        return not any(weight is other for other in others)

    # These two have the arguments of the functions that they replace.
    def _look_up(
        self,
        input: Tensor,
        weight: Tensor,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Tensor:
        split, dim = self.module._tokir_split, self.sequence_dim
        row = check_lookup_options(split.total, padding_idx, max_norm, norm_type)
        options = row, max_norm, norm_type, scale_grad_by_freq, sparse
        states = look_up_split(split, dim, input, weight, *options)
        if dim is None or self.use_local_output:
            return self._wrap_whole(states)
        return Split(split.ranks, dim, input.shape[dim], split.mesh).to_dtensor(states)

    def _project(
        self, input: Tensor, weight: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        split, gathers = self.module._tokir_split, self.module.gather_output
        logits = project_split(split, self.sequence_dim, gathers, input, weight, bias)
        return self._wrap_whole(logits) if gathers else logits

    def _wrap_whole(self, x: Tensor) -> Tensor:
        if self.use_local_output:
            return x
        return DTensor.from_local(x, self.module._tokir_split.mesh, [Replicate()])
