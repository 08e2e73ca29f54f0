"""Times ops and whole steps on the CPU, beside their peers and the machine's limits."""

import argparse
import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

import cpu_scaling
from cpu_timing import (
    BASELINE,
    FLOOR,
    FMA_FLOOR,
    OURS,
    PEERS,
    Measurement,
    measure,
    spell,
)
from dispatch_ops import Combine, CombineGrad, Dispatch, DispatchPlan
from embedding_ops import Lookup, TableGrad
from fused_head import show_fused_head
from head_steps import GateRouter, HeadLoss, HeadTopK, Projection
from layer_calls import show_layer_calls
from llama_sampler import show_llama_sampler
from logits_ops import Loss, MaskedTopK, TopK
from packing_ops import Pad, Plan, Unpad
from routing_ops import ROUTERS, RouterGrad
from row_steps import RMSNorm, Softmax, TemperatureTopK
from sampling_ops import LogProbs, Penalize, Sample
from steps import Step
from workload import Workload, print_table, select


@dataclass(frozen=True)
class Goal:
    workload: Workload
    # At least this many times as fast as the best peer.
    speedup: float | None = None
    # At most this many times the floor.
    slack: float | None = None
    # At least this share of the machine's peak rate of multiply-adds.
    peak: float | None = None
    # Temporaries of at most this share of the logits.
    temporaries: float | None = None
    # Another program, and at most how many times its time this one takes.
    baseline: Workload | None = None
    overhead: float | None = None


@dataclass(frozen=True)
class Figure:
    # A format, for the value and for its limit.
    text: str
    value: float
    least: float | None = None
    most: float | None = None

    def describe_goal(self) -> str:
        limit = self.least or self.most
        if limit is None:
            return ""
        is_met = self.value >= limit if self.least else self.value <= limit
        return self.text.format(limit) + ("" if is_met else ": MISSED")


def _speedup(times: dict[str, float]) -> float | None:
    peers = [times[peer] for peer in PEERS if peer in times]
    return min(peers) / times[OURS] if peers else None


def _list_figures(goal: Goal, measurement: Measurement) -> list[Figure]:
    times, workload, figures = measurement.seconds, goal.workload, []
    if speedup := _speedup(times):
        figures.append(Figure("{:.2f}x peer", speedup, least=goal.speedup))
    if goal.slack or isinstance(workload, Projection):
        slack = times[OURS] / times[FLOOR]
        figures.append(Figure("{:.2f}x floor", slack, most=goal.slack))
    if isinstance(workload, Projection):
        peak = times[FMA_FLOOR] / times[OURS]
        figures.append(Figure("{:.0%} of FMA peak", peak, least=goal.peak))
        if goal.temporaries:
            share = measurement.temporary_bytes / workload.logit_bytes
            text = "temporaries {:.1%} of logits"
            figures.append(Figure(text, share, most=goal.temporaries))
    if goal.baseline:
        text = "{:.2f}x " + goal.baseline.name.partition(",")[0] + " alone"
        figures.append(Figure(text, times[OURS] / times[BASELINE], most=goal.overhead))
    return figures


def _head_goals(hidden: int, element: str) -> list[Goal]:
    one, few, many = (HeadTopK(rows, 50257, hidden, element) for rows in (1, 8, 64))
    return [
        Goal(one, slack=1.2),
        Goal(few, speedup=1.7),
        Goal(many, speedup=1.2 if element == "f32" else 1.8, temporaries=0.1),
    ]


GOALS = [
    Goal(ROUTERS[0], speedup=15),
    Goal(ROUTERS[1], speedup=10),
    *(Goal(router, speedup=12) for router in ROUTERS[2:]),
    Goal(dataclasses.replace(ROUTERS[0], tokens=1), speedup=5),
    Goal(DispatchPlan(4096), speedup=5),
    *(Goal(move(4096), speedup=1, slack=1.2) for move in (Dispatch, Combine)),
    Goal(CombineGrad(4096), speedup=1),
    Goal(MaskedTopK(64, 50), speedup=8),
    Goal(MaskedTopK(64, 1), slack=1.3),
    Goal(Lookup(2048, 2048, codebooks=8), speedup=1.2),
    Goal(Lookup(4096, 4096), speedup=1, slack=1.2),
    Goal(Unpad(), speedup=1, slack=1.2),
    Goal(Pad(), speedup=1, slack=1.2),
    *(Goal(TableGrad(4096, 4096, skewed=s), speedup=1) for s in (False, True)),
    Goal(Loss(4096, element="bf16"), speedup=2.5),
    Goal(Loss(4096, element="f32"), speedup=2),
    Goal(RouterGrad(4096), speedup=1),
    *(Goal(TopK(rows, k), speedup=1) for k in (8192, 152064) for rows in (1, 8)),
    Goal(Plan(256, 4096), speedup=1),
    Goal(Lookup(65536, 16), speedup=1),
    Goal(Lookup(16384, 16, codebooks=8), speedup=1),
    Goal(TemperatureTopK(64, 50), baseline=TopK(64, 50), overhead=1.15),
    Goal(Sample(64, top_k=50, top_p=0.9), 8, baseline=TopK(64, 50), overhead=1.2),
    Goal(Sample(64, top_p=0.9), speedup=60),
    Goal(Sample(64), speedup=3),
    # Its floor is one pass over the logits.
    Goal(Penalize(64), slack=0.33),
    Goal(LogProbs(64), speedup=3),
    *(Goal(Softmax(rows, 152064), speedup=1) for rows in (1, 64)),
    Goal(RMSNorm(2048, 4096), speedup=1),
    # Heads of one size stand together, so that their weights are generated once.
    *(g for h in (768, 4096) for e in ("f32", "bf16") for g in _head_goals(h, e)),
    Goal(HeadLoss(256, 32000, 768), speedup=1.2, peak=0.65, temporaries=0.1),
    Goal(GateRouter(512, 256, 7168), speedup=1.2),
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
    axes.set(xlabel="times as fast as the best peer", xmargin=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def compare(goals: list[Goal], peers: Sequence[str], chart: Path | None) -> None:
    rows, speedups = [], {}
    contenders = [OURS, *peers, FLOOR, FMA_FLOOR]
    for goal in goals:
        measurement = measure(goal.workload, peers=peers, baseline=goal.baseline)
        speedup = _speedup(measurement.seconds)
        if speedup and isinstance(goal.workload, Step | TemperatureTopK):
            speedups[goal.workload.name] = speedup
        figures = _list_figures(goal, measurement)
        rows.append(
            [
                goal.workload.name,
                *(spell(measurement.seconds.get(name)) for name in contenders),
                ", ".join(figure.text.format(figure.value) for figure in figures),
                ", ".join(filter(None, map(Figure.describe_goal, figures))),
            ]
        )
    print_table(["op", *contenders, "result", "goal"], rows)
    if chart:
        draw_chart(speedups, chart)


def _parse_peers(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in PEERS]:
        choices = ", ".join(PEERS)
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {choices}")
    return [peer for peer in PEERS if peer in names]


def main() -> None:
    sections = ["peers", "layers", "llama", "head", *cpu_scaling.SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--section", choices=sections, action="append")
    parser.add_argument("--filter", default="", help="a regex for the ops to compare")
    parser.add_argument("--chart", type=Path, help="where to draw the steps' speed-ups")
    parser.add_argument("--llama", type=Path, help="the libllama.so of llama.cpp")
    parser.add_argument(
        "--peers", type=_parse_peers, default=PEERS, help=f"some of {','.join(PEERS)}"
    )
    parser.add_argument(
        "--no-peers",
        dest="peers",
        action="store_const",
        const=[],
        help="time only tokir and the floors; answers are still checked",
    )
    flags = parser.parse_args()
    if flags.chart and not flags.peers:
        parser.error("--chart needs peers")

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{model[1] if model else 'CPU'}, {torch.backends.cpu.get_cpu_capability()}, "
        f"{torch.get_num_threads()} threads, PyTorch {torch.__version__}"
    )
    goals = select(parser, flags.filter, GOALS, lambda goal: goal.workload.name)
    for section in flags.section or sections:
        if section == "peers":
            compare(goals, flags.peers, flags.chart)
        elif section == "layers":
            show_layer_calls()
        elif section == "llama":
            show_llama_sampler(flags.llama)
        elif section == "head":
            show_fused_head()
        else:
            cpu_scaling.SECTIONS[section]()


if __name__ == "__main__":
    main()
