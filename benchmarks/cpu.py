"""Times each op on the CPU beside PyTorch, JAX and a copy of as many bytes."""

import argparse
import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path

import torch

import cpu_scaling
from cpu_timing import FLOOR, OURS, PEERS, measure, spell
from embedding_ops import Lookup, TableGrad
from logits_ops import Loss, MaskedTopK
from packing_ops import Pad, Unpad
from routing_ops import ROUTERS, RouterGrad
from workload import Workload, print_table, select


@dataclass(frozen=True)
class Goal:
    workload: Workload
    # At least this many times as fast as the best peer.
    speedup: float | None = None
    # At most this many times the floor.
    slack: float | None = None

    def describe(self) -> str:
        parts = [f"{self.speedup:g}x peer"] if self.speedup else []
        return ", ".join(parts + [f"{self.slack}x floor"] * bool(self.slack))

    def is_met(self, speedup: float, slack: float) -> bool:
        return speedup >= (self.speedup or 0) and slack <= (self.slack or slack)


GOALS = [
    Goal(ROUTERS[0], speedup=15),
    *(Goal(router, speedup=10) for router in ROUTERS[1:]),
    Goal(dataclasses.replace(ROUTERS[0], tokens=1), speedup=5),
    Goal(MaskedTopK(64, 50), speedup=8),
    Goal(MaskedTopK(64, 1), slack=1.3),
    Goal(Lookup(2048, 2048, codebooks=8), speedup=1.2),
    Goal(Lookup(4096, 4096), speedup=1, slack=1.2),
    Goal(Unpad(), speedup=1, slack=1.2),
    Goal(Pad(), speedup=1, slack=1.2),
    *(Goal(TableGrad(4096, 4096, skewed=s), speedup=1) for s in (False, True)),
    *(Goal(Loss(4096, element=element), speedup=2) for element in ("bf16", "f32")),
    Goal(RouterGrad(4096), speedup=1),
]


def draw_chart(speedups: dict[str, float], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tokir"})
    figure = Figure(figsize=(9, 1 + 0.3 * len(speedups)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(speedups), list(speedups.values()), log=True)
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xlabel="times as fast as the best peer", xlim=(0.5, None), xmargin=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def compare(goals: list[Goal], chart: Path | None) -> None:
    rows, speedups = [], {}
    for goal in goals:
        times = measure(goal.workload)
        speedup = min(times[peer] for peer in PEERS if peer in times) / times[OURS]
        slack = times[OURS] / times[FLOOR]
        speedups[goal.workload.name] = speedup
        rows.append(
            [
                goal.workload.name,
                *(spell(times.get(name)) for name in [OURS, *PEERS, FLOOR]),
                f"{speedup:.2f}x",
                f"{slack:.2f}x" if goal.slack else "",
                goal.describe() + ("" if goal.is_met(speedup, slack) else ": MISSED"),
            ]
        )
    print_table(["op", OURS, *PEERS, FLOOR, "speed-up", "over floor", "goal"], rows)
    if chart:
        draw_chart(speedups, chart)


def main() -> None:
    sections = ["peers", *cpu_scaling.SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--section", choices=sections, action="append")
    parser.add_argument("--filter", default="", help="a regex for the ops to compare")
    parser.add_argument("--chart", type=Path, help="where to draw the speed-ups")
    flags = parser.parse_args()

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{model[1] if model else 'CPU'}, {torch.backends.cpu.get_cpu_capability()}, "
        f"{torch.get_num_threads()} threads, PyTorch {torch.__version__}"
    )
    goals = select(parser, flags.filter, GOALS, lambda goal: goal.workload.name)
    for section in flags.section or sections:
        if section == "peers":
            compare(goals, flags.chart)
        else:
            cpu_scaling.SECTIONS[section]()


if __name__ == "__main__":
    main()
