"""What a benchmark found, as JSON, a table and a plot."""

from typing import Any

from matplotlib.figure import Figure

from suplid_ros.base.markdown import markdown
from suplid_ros.images.figures import figure_png


def speed_plot(report: dict[str, Any]) -> bytes:
    pairs = {
        "Scoring": ("scoring", "paper_scoring"),
        "Whole frame": ("frame", "stock_frame"),
        "LID": ("lid", "lid_topk"),
    }
    sizes = report["sizes"]
    figure = Figure((10, 3.4), layout="constrained")
    figure.suptitle(report["device"], parse_math=False)
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (title, keys) in zip(panels, pairs.items(), strict=True):
        for key in keys:
            timed = {
                size: stages[key]["median_ms"] for size, stages in sizes.items() if key in stages
            }
            axes.plot(list(timed), list(timed.values()), marker="o", label=key)
        axes.set(title=title, yscale="log")
        axes.tick_params("x", labelsize=8)
        axes.grid(alpha=0.3)
        axes.legend()
    panels[0].set_ylabel("median, ms")
    return figure_png(figure)


HEADLINE_SIZE = "1280x720"


def speed_table(report: dict[str, Any]) -> str:
    sizes = report["sizes"]
    names = next(iter(sizes.values()))
    rows = [[name, *(_cell(stages[name]) for stages in sizes.values())] for name in names]
    lines = [
        f"{report['model']} on {report['device']}",
        "",
        markdown(["Median ms / p99 ms / peak MB", *sizes], rows),
        "",
    ]
    lines += [
        f"{name} at {HEADLINE_SIZE}: {report[name]:.1f}"
        for name in report
        if name.endswith("_speedup")
    ]
    return "\n".join(lines)


def _cell(timing: dict[str, float]) -> str:
    decimals = sum(timing["median_ms"] < limit for limit in (1, 10, 100))
    median, p99 = (f"{timing[key]:.{decimals}f}" for key in ("median_ms", "p99_ms"))
    return f"{median} / {p99} / {timing['peak_mb']:.0f}"
