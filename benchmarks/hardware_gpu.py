"""The GPU under the hardware check: its programs, arrays and graphs."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import tokir
from workload import Workload

# No right answer is full of this, and it fits every type.
_POISON = -77


class Gpu:
    """CUDA, through PyTorch."""

    device_name = "cuda"
    # Where PyTorch's own kernels run.
    torch_device = "cuda"

    def __init__(self) -> None:
        self.device = tokir.get_device(self.device_name)

    @functools.cached_property
    def torch(self) -> Any:
        return importlib.import_module("torch")

    @functools.cached_property
    def cuda(self) -> Any:
        return self.torch.cuda

    @functools.cached_property
    def stream(self) -> Any:
        """One that can be captured, which the default stream cannot."""
        return self.cuda.Stream()

    @property
    def chip(self) -> str:
        return "sm_{}{}".format(*self.cuda.get_device_capability())

    def describe(self) -> str:
        return f"{self.cuda.get_device_name()}, PyTorch {self.torch.__version__}"

    def load(self, workload: Workload) -> tokir.Program:
        options: dict[str, Any] = {"device": self.device, "chip": self.chip}
        return tokir.compile(workload.source, "cuda", **options)

    def to_ours(self, tensor: Any) -> Any:
        """Turns a tensor on `torch_device` into an argument for our programs."""
        return tensor

    def clone(self, array: Any) -> Any:
        return array.clone()

    def copy(self, target: Any, source: Any) -> None:
        target.copy_(source)

    def poison(self, array: Any) -> None:
        array.fill_(_POISON)

    @contextlib.contextmanager
    def use_stream(self) -> Iterator[None]:
        """Queues work on `stream`, with an idle GPU before and after."""
        self.cuda.synchronize()
        with self.cuda.stream(self.stream):
            yield
        self.cuda.synchronize()

    def capture(self, work: Callable[[], list[Any]]) -> tuple[Callable[[], None], Any]:
        """Returns what replays `work` on the current stream, and its results."""
        graph = self.cuda.CUDAGraph()
        self.cuda.synchronize()
        # Unlike `torch.cuda.graph`, this leaves the stream alone if the capture fails.
        graph.capture_begin()
        try:
            results = work()
        finally:
            graph.capture_end()
        return graph.replay, results


@functools.cache
def open_gpu(name: str) -> Gpu:
    if name == "cuda":
        return Gpu()
    from hardware_simulator import SimulatedGpu

    return SimulatedGpu()
