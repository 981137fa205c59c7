"""The commands that look at recordings."""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import Any

from suplid_ros.base.interpreter import require, require_ros
from suplid_ros.cli.flags import add_command, add_output, add_settings, progress_bar, settings_from
from suplid_ros.settings.commands import FrameRange, PlaybackSettings
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.node import NodeSettings
from suplid_ros.settings.stream import StreamSettings

INPUT_HELP = "a bag, a video, a photo, a folder of photos, or `demo` for the built-in drive"


def add_commands(commands: Any) -> None:
    parser = add_command(commands, run, "suplid run my_drive -o results --stride 5")
    parser.add_argument("input", type=Path, metavar="INPUT", help=INPUT_HELP)
    add_output(parser, "DIR", "where masks/, frames.jsonl, the overlays and report.html go")
    parser.add_argument(
        "--mcap",
        nargs="*",
        metavar="TOPIC",
        help="also write these of the node's topics, or `all`, to suplid.mcap (default: "
        "mask heatmap overlay)",
    )
    parser.add_argument(
        "--no-overlays", action="store_true", help="write no overlays, which is quicker"
    )
    for group in (FrameRange, Settings, StreamSettings):
        add_settings(parser, group)

    parser = add_command(
        commands, replay, "suplid replay my_drive --rate 0.5 --ros-args -r image:=/front/image"
    )
    parser.add_argument("input", type=Path, metavar="INPUT", help=INPUT_HELP)
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    add_settings(parser, PlaybackSettings)
    add_settings(parser, FrameRange)

    parser = add_command(commands, scan, "suplid scan fleet_logs -o ranked --stride 10")
    parser.add_argument(
        "input", type=Path, metavar="DIR", help="searched for bags, videos and folders of photos"
    )
    add_output(parser, "OUT", "where events.parquet and index.html go; run again to resume")
    parser.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster's address, or `auto`")
    for group in (FrameRange, Settings, StreamSettings):
        add_settings(parser, group)

    parser = add_command(commands, export, "suplid export marks.json -o finds")
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="MARKS", help="saved from a scan's page"
    )
    add_output(parser, "DIR", "where images/ and annotations/ go")

    parser = add_command(commands, demo, "suplid demo -o output/demo")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("output/demo"),
        metavar="DIR",
        help="for the video and a still",
    )
    add_settings(parser, FrameRange, ["stride"])


def run(options: argparse.Namespace) -> int:
    """Score a photo, folder, video or bag: masks, objects, overlays and a report."""
    from suplid_ros.recordings.opening import open_recording

    settings = settings_from(options, Settings)
    # Opened first, so that a wrong path is reported without the wait for torch.
    recording = open_recording(options.input, settings_from(options, FrameRange))
    from suplid_ros.outputs.table import OUTPUTS
    from suplid_ros.run.results import run_recording

    topics = ["mask", "heatmap", "overlay"] if options.mcap == [] else options.mcap or []
    topics = list(OUTPUTS) if topics == ["all"] else topics
    summary = run_recording(
        recording,
        options.output,
        settings,
        settings_from(options, StreamSettings),
        options.overwrite,
        not options.no_overlays,
        topics,
        progress_bar,
        obstacle_height=settings_from(options, NodeSettings).obstacle_height,
    )
    for problem in summary.problems:
        print(problem, file=sys.stderr)
    print(
        f"{summary.flagged} of {summary.scored} frames have something flagged. "
        f"See {options.output / 'report.html'}."
    )
    return 1 if summary.unscored else 0


def replay(options: argparse.Namespace) -> None:
    """Publish a bag, video or folder as a camera on `image`."""
    require_ros()
    with contextlib.suppress(KeyboardInterrupt):  # The usual way to end a replay.
        from suplid_ros.recordings.opening import open_recording
        from suplid_ros.ros.replay.player import play

        recording = open_recording(options.input, settings_from(options, FrameRange))
        playback = settings_from(options, PlaybackSettings)
        play(recording, playback, options.loop, options.ros_arguments)


def scan(options: argparse.Namespace) -> int:
    """Rank the strangest moments in many recordings."""
    if options.ray:
        require("ray", "Install it with `pip install ray`.")
    from suplid_ros.scan.events import ScanSettings
    from suplid_ros.scan.scanning import scan_folder

    settings = ScanSettings(
        settings_from(options, Settings),
        settings_from(options, StreamSettings),
        settings_from(options, FrameRange),
    )
    outcomes = scan_folder(
        options.input,
        options.output,
        settings,
        options.ray,
        options.overwrite,
        progress_bar,
    )
    for outcome in outcomes:
        for problem in outcome.problems:
            print(f"{outcome.recording}: {problem}", file=sys.stderr)
    events = sum(len(outcome.events) for outcome in outcomes)
    print(f"{events} events in {len(outcomes)} recordings. See {options.output / 'index.html'}.")
    return 0 if all(outcome.complete for outcome in outcomes) else 1


def export(options: argparse.Namespace) -> None:
    """Write the events that were marked as real as a COCO data set."""
    from suplid_ros.scan.export import export_coco
    from suplid_ros.scan.marks import Marks

    data = export_coco(Marks.read(options.inputs), options.output, options.overwrite, progress_bar)
    images, masks = len(data["images"]), len(data["annotations"])
    print(f"Wrote {images} frames with {masks} masks to {options.output}.")


def demo(options: argparse.Namespace) -> None:
    """Send the built-in drive through the real node, and save the overlays."""
    require_ros()
    from suplid_ros.ros.replay.demo import run_demo

    print(
        "Wrote",
        " and ".join(
            map(str, run_demo(options.output, settings_from(options, FrameRange), progress_bar))
        ),
    )
