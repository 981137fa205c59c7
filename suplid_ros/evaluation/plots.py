"""Plots of accuracy and of approaches, as PNG bytes."""

from collections import defaultdict
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from suplid_ros.evaluation.comparison import Results
from suplid_ros.evaluation.variants import Variants
from suplid_ros.images.figures import figure_png

MOST_ROWS = 100


class Estimate(NamedTuple):
    mean: float
    spread: float


def accuracy_plot(results: Results, variants: Variants) -> bytes:
    """AP and FPR95 on the last set, which is the average if there is one.

    A sweep is drawn as lines along its first setting, and anything else as bars.
    """
    name = [name for name, entry in next(iter(results.values())).items() if entry.ap is not None][
        -1
    ]
    first = [next(iter(variants[variant].changes.items()), ("", "")) for variant in results]
    is_sweep = len({key for key, _ in first}) == 1 and all(
        isinstance(value, int | float) for _, value in first
    )
    figure = Figure((10, 4 if is_sweep else 1.4 + 0.3 * len(results)), layout="constrained")
    figure.suptitle(name, parse_math=False)
    for axes, key, title in zip(
        figure.subplots(1, 2, sharey=not is_sweep),
        ("ap", "fpr95"),
        ("AP, %", "FPR95, %"),
        strict=True,
    ):
        points = {
            variant: Estimate(getattr(sets[name], key), getattr(sets[name].spread, key, 0))
            for variant, sets in results.items()
        }
        axes.set_title(title)
        if is_sweep:
            _lines(axes, points, variants)
        else:
            _bars(axes, points)
    return figure_png(figure)


def approach_plot(results: Results) -> bytes | None:
    """A row for each obstacle, with a mark for each frame at its range."""
    rows = [
        (approach.title + f", {variant}" * (len(results) > 1), approach)
        for variant, sets in results.items()
        for entry in sets.values()
        for approach in entry.approaches or ()
    ][:MOST_ROWS]
    if not rows:
        return None
    figure = Figure((10, 1.5 + 0.35 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for label, is_reported, is_in_view, style in (
        ("Reported", True, True, "sC2"),
        ("Remembered under the edge", True, False, "sC0"),
        ("Not reported", False, True, "|C7"),
        ("Forgotten", False, False, "xC3"),
    ):
        marks = [
            (step.range, -row)
            for row, (_, approach) in enumerate(rows)
            for step in approach.steps
            if step.range is not None and step[1:3] == (is_reported, is_in_view)
        ]
        if marks:
            axes.plot(*zip(*marks, strict=True), style, label=label)
    axes.set_yticks(range(0, -len(rows), -1), [title for title, _ in rows], parse_math=False)
    axes.set(xlabel="Range, m", ylim=(0.4 - len(rows), 0.6), xlim=(axes.get_xlim()[1], 0))
    if axes.lines:
        figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure_png(figure)


def _lines(axes: Any, points: dict[str, Estimate], variants: Variants) -> None:
    lines = defaultdict(list)
    for variant, point in points.items():
        (setting, x), *_ = variants[variant].changes.items()
        lines[variant.partition(", ")[2]].append((x, *point))
    for label, line in lines.items():
        axes.errorbar(*zip(*sorted(line), strict=True), marker="o", capsize=3, label=label)
    xs = sorted({x for line in lines.values() for x, *_ in line})
    axes.set(xlabel=setting, xscale="log" if xs[0] > 0 and xs[-1] >= 10 * xs[0] else "linear")
    axes.set_xticks(xs, map(str, xs))
    axes.minorticks_off()
    if len(lines) > 1:
        axes.legend()


def _bars(axes: Any, points: dict[str, Estimate]) -> None:
    values, spreads = zip(*points.values(), strict=True)
    axes.bar_label(
        axes.barh(range(0, -len(points), -1), values, xerr=spreads), fmt="%.1f", padding=3
    )
    axes.set_yticks(range(0, -len(points), -1), points, parse_math=False)
    axes.margins(x=0.12)
