"""The commands that measure accuracy and speed."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from suplid_ros.base.files import claim, write_whole
from suplid_ros.cli.flags import add_command, add_output, add_settings, progress_bar, settings_from
from suplid_ros.evaluation.variants import TABLES, Variant, Variants, sweep
from suplid_ros.settings.commands import BuildSettings, FrameRange, MeasureSettings
from suplid_ros.settings.detector import MAX_SIDE, Settings
from suplid_ros.settings.stream import StreamSettings

RESULT_FILES = ("results.json", "results.md", "results.png", "approaches.png")
SIZES = [(1280, 720), (2048, 1024)]


def add_commands(commands: Any) -> None:
    parser = add_command(
        commands, eval_, "suplid eval RoadAnomaly fs_static --vary k=100,400 -o sweep"
    )
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="DATASET",
        help="benchmarks, labelled normal scenes, or recordings of ordinary driving",
    )
    _add_results_flags(parser)
    parser.add_argument(
        "--table",
        choices=TABLES,
        nargs="+",
        default=[],
        help="compare the rows of the paper's tables",
    )
    parser.add_argument(
        "--vary",
        nargs="+",
        action="append",
        default=[],
        metavar="NAME=A,B",
        help="compare every combination of these values",
    )
    parser.add_argument(
        "--train",
        type=Path,
        nargs="+",
        default=[],
        metavar="DATASET",
        help="build the coresets from these labelled sets",
    )
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="evaluate only the frames whose names match"
    )
    parser.add_argument(
        "--tuned-on",
        nargs="+",
        default=[],
        metavar="SET/PATTERN",
        help="also report without these frames",
    )
    parser.add_argument(
        "--export",
        type=Path,
        metavar="DIR",
        help="write SegmentMeIfYouCan's HDF5 files, in place of evaluating",
    )
    parser.add_argument(
        "--obstacles",
        type=Path,
        nargs="+",
        default=[],
        metavar="JSON",
        help="the real obstacles on these drives, as saved from a run's report",
    )
    parser.add_argument(
        "--paste",
        type=_cutout,
        nargs="+",
        default=[],
        metavar="PNG=METRES",
        help="also drive up to these cut-outs, of these heights, pasted on the road",
    )
    add_settings(parser, MeasureSettings, ["seeds", "speed"])
    add_settings(parser, BuildSettings, ["selection", "frames", "hold_out", "seed"])
    add_settings(parser, FrameRange)
    add_settings(parser, StreamSettings)
    add_settings(parser, Settings)

    parser = add_command(commands, bench, "suplid bench --sizes 1280x720 --json")
    _add_results_flags(parser)
    parser.add_argument(
        "--sizes",
        type=_size,
        nargs="+",
        metavar="WxH",
        help="frame sizes (default: 1280x720, and 2048x1024 with no baselines)",
    )
    parser.add_argument("--no-baselines", action="store_true", help="time only our own stages")
    parser.add_argument("--no-node", action="store_true", help="do not time the node over DDS")
    parser.add_argument(
        "--random-weights",
        nargs="?",
        const="bundled",
        choices=("bundled", "wideresnet"),
        help="time this network with no download",
    )
    add_settings(parser, MeasureSettings, ["seconds"])
    add_settings(parser, Settings)


def eval_(options: argparse.Namespace) -> None:
    """Measure accuracy and false alarms, under one setting or many."""
    from suplid_ros.datasets.benchmarks import Benchmark
    from suplid_ros.evaluation import comparison
    from suplid_ros.evaluation.export import export_folder, export_scores
    from suplid_ros.evaluation.pasting import Thing
    from suplid_ros.evaluation.plots import accuracy_plot, approach_plot
    from suplid_ros.evaluation.tables import results_tables
    from suplid_ros.run.obstacle_marks import read_obstacles

    variants: Variants = {}
    for rows in [*(TABLES[name] for name in options.table), *map(sweep, options.vary)]:
        variants |= rows
    variants = variants or {"Default": Variant()}
    sets = comparison.open_sets(
        options.inputs,
        options.only,
        settings_from(options, FrameRange),
        settings_from(options, StreamSettings),
    )
    sets = comparison.with_obstacles(
        sets,
        [each for file in options.obstacles for each in read_obstacles(file)],
        [Thing.read(*cutout) for cutout in options.paste],
        settings_from(options, MeasureSettings).speed,
    )
    benchmarks = [data for data in sets.values() if isinstance(data, Benchmark)]
    _claim_results(options, [*options.obstacles, *(path for path, _ in options.paste)])
    if options.export:
        claim(
            [export_folder(options.export, benchmark) for benchmark in benchmarks],
            options.inputs,
            options.overwrite,
        )
    recipe, seeds = (
        settings_from(options, BuildSettings),
        settings_from(options, MeasureSettings).seeds,
    )
    detectors = comparison.make_detectors(
        variants, settings_from(options, Settings), options.train, recipe, seeds, progress_bar
    )
    if options.export:
        for benchmark in benchmarks:
            export_scores(
                benchmark, next(iter(detectors.values()))[0], options.export, progress_bar
            )
        print(f"Wrote the scores under {options.export}.")
        return
    results = comparison.compare(sets, detectors, options.tuned_on, progress_bar)
    as_json = {
        variant: {name: metrics.as_json() for name, metrics in by_set.items()}
        for variant, by_set in results.items()
    }
    data = as_json if options.table or options.vary else as_json["Default"]
    _deliver(
        options,
        data,
        results_tables(results),
        lambda: accuracy_plot(results, variants) if benchmarks else None,
        lambda: approach_plot(results),
    )


def bench(options: argparse.Namespace) -> None:
    """Time each stage beside the paper's recipe and stock libraries."""
    from suplid_ros.bench import speed
    from suplid_ros.bench.random_weights import random_detector
    from suplid_ros.bench.report import speed_plot, speed_table
    from suplid_ros.detection.detector import Detector

    _claim_results(options)
    settings = settings_from(options, Settings)
    detector = (
        random_detector(options.random_weights, settings)
        if options.random_weights
        else Detector(settings)
    )
    plan = speed.Plan(
        sizes=options.sizes or SIZES,
        seconds=settings_from(options, MeasureSettings).seconds,
        baselines_at=[] if options.no_baselines else options.sizes or SIZES[:1],
        with_node=not options.no_node,
    )
    report = speed.bench(detector, plan, progress_bar)
    _deliver(options, report.as_json(), speed_table(report), lambda: speed_plot(report))


def _add_results_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_output(parser, "DIR", "also write them here, as JSON, Markdown and plots", required=False)


def _claim_results(options: argparse.Namespace, inputs: Sequence[Path] = ()) -> None:
    if options.output:
        claim([options.output / name for name in RESULT_FILES], inputs, options.overwrite)


def _deliver(
    options: argparse.Namespace, data: Any, table: str, *plots: Callable[[], bytes | None]
) -> None:
    text = json.dumps(data, indent=1)
    print(text if options.json else table)
    if options.output:
        contents: list[bytes | str | None] = [text, table, *(plot() for plot in plots)]
        for name, content in zip(RESULT_FILES, contents, strict=False):
            if content is None:  # An earlier run's plot would pass for this one's.
                (options.output / name).unlink(missing_ok=True)
            else:
                write_whole(options.output / name, content)


def _cutout(text: str) -> tuple[Path, float]:
    found = re.fullmatch(r"(.+)=(\d*\.?\d+)", text)
    if not found or not 0.01 <= float(found[2]) <= 10:
        raise argparse.ArgumentTypeError(
            "give a picture and its height from 0.01 to 10 metres, such as dog.png=0.6"
        )
    return Path(found[1]).expanduser(), float(found[2])


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)x(\d+)", text)
    if not found or not all(32 <= int(side) <= MAX_SIDE for side in found.groups()):
        raise argparse.ArgumentTypeError(
            f"give a size such as 1280x720, from 32 to {MAX_SIDE} a side"
        )
    return int(found[1]), int(found[2])
