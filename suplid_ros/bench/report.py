"""What a benchmark found, as JSON, a table and a plot."""

from dataclasses import asdict, dataclass
from typing import Any

from suplid_ros.base.markdown import markdown
from suplid_ros.bench.timing import Timing
from suplid_ros.settings.detector import Settings

HEADLINE_SIZE = "1280x720"
# Each row of ours, and the rows that a plain program would spend on the same job.
RACES = {"scoring": ("paper_scoring",), "frame": ("stock_network", "paper_scoring")}


@dataclass(frozen=True)
class Report:
    device: str
    model: str
    triton: bool
    settings: Settings
    sizes: dict[str, dict[str, Timing]]  # By frame size, then by what was timed.

    @property
    def speedups(self) -> dict[str, float]:
        """The baselines' times over ours, at the headline size."""
        timed = self.sizes.get(HEADLINE_SIZE, {})
        return {
            f"{ours}_speedup": sum(timed[row].median_ms for row in theirs) / timed[ours].median_ms
            for ours, theirs in RACES.items()
            if timed.keys() >= set(theirs)
        }

    def as_json(self) -> dict[str, Any]:
        return self.speedups | asdict(self)


def speed_plot(report: Report) -> bytes:
    from suplid_ros.images.figures import Figure, figure_png  # Only a plot needs Matplotlib.

    pairs = {
        "Scoring": ("scoring", "paper_scoring"),
        "Host, to an overlay": ("host_overlay_empty", "host_overlay_busy"),
        "LID": ("lid", "lid_topk"),
    }
    sizes = report.sizes
    figure = Figure((10, 3.4), layout="constrained")
    figure.suptitle(report.device, parse_math=False)
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (title, keys) in zip(panels, pairs.items(), strict=True):
        for key in keys:
            timed = {size: stages[key].median_ms for size, stages in sizes.items() if key in stages}
            axes.plot(list(timed), list(timed.values()), marker="o", label=key)
        axes.set(title=title, yscale="log")
        axes.tick_params("x", labelsize=8)
        axes.grid(alpha=0.3)
        axes.legend()
    panels[0].set_ylabel("median, ms")
    return figure_png(figure)


def speed_table(report: Report) -> str:
    sizes = report.sizes
    names = {name: None for stages in sizes.values() for name in stages}
    rows = [
        [name, *(_cell(stages[name]) if name in stages else "" for stages in sizes.values())]
        for name in names
    ]
    lines = [
        f"{report.model} on {report.device}",
        "",
        markdown(["Median ms / p99 ms / peak MB", *sizes], rows),
        "",
    ]
    lines += [f"{name} at {HEADLINE_SIZE}: {ratio:.1f}" for name, ratio in report.speedups.items()]
    return "\n".join(lines)


def _cell(timing: Timing) -> str:
    decimals = sum(timing.median_ms < limit for limit in (1, 10, 100))
    median, p99 = (f"{ms:.{decimals}f}" for ms in (timing.median_ms, timing.p99_ms))
    return f"{median} / {p99} / {timing.peak_mb:.0f}"
