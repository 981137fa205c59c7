"""Accuracy as tables."""

from suplid_ros.base.markdown import markdown
from suplid_ros.evaluation.comparison import AVERAGE, Results
from suplid_ros.evaluation.metrics import Metrics
from suplid_ros.evaluation.obstacles import LARGE

BENCHMARK_COLUMNS = {
    "ap": "AP",
    "fpr95": "FPR95",
    "auroc": "AUROC",
    "f1": "F1",
    "best_f1": "Best F1",
    "siou": "sIoU",
    "ppv": "PPV",
    "mean_f1": "Mean F1",
}


def results_tables(results: Results) -> str:
    """One variant gets a row a data set; several get a row each."""
    tables = [_benchmark_table(results, untuned=False), _obstacle_table(results, untuned=False)]
    if untuned := _benchmark_table(results, untuned=True):
        tables += ["Without the frames that were tuned on:", untuned]
        tables.append(_obstacle_table(results, untuned=True))
    return (
        "\n\n".join(
            filter(
                None,
                [*tables, _normal_table(results), _false_table(results), _approach_table(results)],
            )
        )
        + "\n"
    )


def _benchmark_table(results: Results, untuned: bool) -> str:
    parts = {
        variant: {name: _part(entry, untuned) for name, entry in sets.items()}
        for variant, sets in results.items()
    }
    first = {
        name: entry for name, entry in next(iter(parts.values())).items() if entry.ap is not None
    }
    if not first:
        return ""
    if len(results) == 1:
        keys = [
            key for key in BENCHMARK_COLUMNS if getattr(next(iter(first.values())), key) is not None
        ]
        rows = [[name, *(_cell(entry, key) for key in keys)] for name, entry in first.items()]
        return markdown(["Set", *(BENCHMARK_COLUMNS[key] for key in keys)], rows)
    last = AVERAGE if AVERAGE in first else list(first)[-1]
    rows = [
        [
            variant,
            *(f"{_cell(sets[name], 'ap')} / {_cell(sets[name], 'fpr95')}" for name in first),
            _cell(sets[last], "auroc"),
            _cell(sets[last], "f1"),
        ]
        for variant, sets in parts.items()
    ]
    return markdown(["AP / FPR95", *first, "AUROC", "F1"], rows)


def _obstacle_table(results: Results, untuned: bool) -> str:
    entries = {title: _part(entry, untuned) for title, entry in _by_title(results).items()}
    rows = [
        [title, _share(entry.large_found, entry.large), _share(entry.small_found, entry.small)]
        for title, entry in entries.items()
        if entry.large is not None
    ]
    return markdown(["Obstacles found", f"{LARGE} px or more", "Smaller"], rows) if rows else ""


def _normal_table(results: Results) -> str:
    rows = [
        [
            title,
            _share(entry.on_road_frames, entry.frames),
            *(_cell(entry, key) for key in ("on_road_per_1000", "regions_per_1000")),
            "" if entry.miou is None else _cell(entry, "miou"),
        ]
        for title, entry in _by_title(results).items()
        if entry.on_road_frames is not None
    ]
    columns = [
        "Frames with an on-road region",
        "On-road regions per 1,000 frames",
        "All regions per 1,000 frames",
        "mIoU",
    ]
    return markdown(["Normal scenes", *columns], rows) if rows else ""


def _false_table(results: Results) -> str:
    rows = [
        [
            title,
            f"{entry.false_objects:g}",
            *map(_figure, (entry.minutes, entry.false_per_minute)),
            *map(_figure, (entry.kilometres, entry.false_per_kilometre)),
        ]
        for title, entry in _by_title(results).items()
        if entry.false_objects is not None
    ]
    columns = ["Drives", "False objects", "Minutes", "A minute", "Kilometres", "A kilometre"]
    return markdown(columns, rows) if rows else ""


def _approach_table(results: Results) -> str:
    rows = []
    for title, entry in _by_title(results).items():
        for approach in entry.approaches or ():
            figures, is_found = approach.as_json(), bool(approach.ids)
            rows.append(
                [
                    f"{title}: {approach.title}",
                    _figure(approach.first, 1) or ("no range" if is_found else "missed"),
                    _figure(approach.steady, 1) or "never" * (approach.first is not None),
                    str(figures["ids"]),
                    {True: "yes", False: "no", None: ""}[approach.is_remembered],
                    _share(figures["within_range_error"], figures["sightings"]),
                ]
            )
    columns = ["First, m", "Steady from, m", "Ids", "Kept under the edge", "Within range_error"]
    return markdown(["Obstacles", *columns], rows) if rows else ""


def _figure(value: float | None, digits: int = 2) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _by_title(results: Results) -> dict[str, Metrics]:
    return {
        f"{name}, {variant}" if len(results) > 1 else name: entry
        for variant, sets in results.items()
        for name, entry in sets.items()
    }


def _share(part: float | None, whole: float | None) -> str:
    return f"{part:g} of {whole:g} ({part / whole:.0%})" if whole and part is not None else ""


def _part(entry: Metrics, untuned: bool) -> Metrics:
    if not untuned:
        return entry
    return (entry.untuned or Metrics()) | Metrics(spread=entry.spread and entry.spread.untuned)


def _cell(entry: Metrics, key: str) -> str:
    spread = getattr(entry.spread, key, None)
    return f"{getattr(entry, key):.1f}" + ("" if spread is None else f"±{spread:.1f}")
