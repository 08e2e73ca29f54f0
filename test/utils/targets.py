"""The ways in which an executed test runs. lit imports this, so it needs no NumPy."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    # The GPU to simulate. Without one, the program runs on the CPU.
    chip: str | None = None
    # In which the simulator runs blocks and warps, unless TOKIR_SIM_ORDER is set.
    order: str = "forward"
    # Whether the program goes through --tok-to-linalg first.
    plain_linalg: bool = False
    # Whether ranks are MPI processes rather than threads.
    mpi: bool = False
    # Whether generated programs leave every size open that they may.
    dynamic: bool = False
    # The grid, and the axis that splits each kind of dimension.
    grid: str | None = None
    axes: dict[str, int] = field(default_factory=dict)

    @property
    def features(self):
        """The lit features without which the target is skipped."""
        return ["cuda"] * bool(self.chip) + ["mpi"] * self.mpi

    def split(self, dimensions):
        """The axes that split each of these kinds of dimension."""
        return [[self.axes[kind]] if kind in self.axes else [] for kind in dimensions]

    def sharding(self, dimensions):
        """The attribute for a tensor with these kinds of dimension, if one is split."""
        axes = self.split(dimensions)
        return f"tok.sharding = #tok.sharding<@grid, {axes}>" if any(axes) else None


TARGETS = {
    "cpu": Target(),
    "dynamic": Target(dynamic=True),
    "linalg": Target(plain_linalg=True),
    "sm_80": Target(chip="sm_80"),
    "sm_90": Target(chip="sm_90", order="reversed", dynamic=True),
    "sm_100": Target(
        chip="sm_100", order="shuffled", grid="2x2", axes={"batch": 0, "vocab": 1}
    ),
    "rows": Target(grid="3", axes={"vocab": 0, "experts": 0, "slots": 0}),
    "columns": Target(dynamic=True, grid="2", axes={"hidden": 0}),
    "grid": Target(dynamic=True, grid="2x2", axes={"batch": 0, "vocab": 1}),
    "mpi": Target(mpi=True, grid="2x2", axes={"batch": 1, "vocab": 0}),
}
