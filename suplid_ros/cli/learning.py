"""The commands that make models and coresets."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim, write_whole
from suplid_ros.cli.flags import add_command, add_output, add_settings, progress_bar, settings_from
from suplid_ros.settings.commands import BuildSettings, FitSettings, FrameRange, TeachSettings
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import READING, StreamSettings

SHAPING = ("preset", "k", "m", "N", "backbone", "superpixels", "input_size", "device")


def add_commands(commands: Any) -> None:
    parser = add_command(commands, coreset, "suplid coreset my_drive -o mine.safetensors")
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="labelled sets, recordings of normal operation, or marks saved from a scan's page",
    )
    add_output(parser, "FILE", "the coreset to write")
    add_settings(parser, TeachSettings)
    add_settings(parser, BuildSettings)
    add_settings(parser, FrameRange)
    add_settings(parser, StreamSettings, READING)
    add_settings(
        parser,
        Settings,
        (*SHAPING, "model", "coreset_file", "guidance", "threshold", "ignore_mask", "road_polygon"),
    )

    parser = add_command(commands, fit, "suplid fit data_semantics my_drive --drawn-things -o mine")
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="labelled sets, and any unlabelled photos or recordings of normal driving",
    )
    add_output(parser, "DIR", "the model folder to write")
    parser.add_argument(
        "--cutouts",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="paste these pictures, which have transparent backgrounds, as outliers",
    )
    add_settings(parser, FitSettings)
    add_settings(parser, BuildSettings)
    add_settings(parser, Settings, (*SHAPING, "threshold"))

    parser = add_command(commands, download, "suplid download -o dinov2")
    add_output(parser, "DIR", "also copy it here, to carry to another machine", required=False)
    add_settings(parser, Settings, ("model", "coreset_file"))


def coreset(options: argparse.Namespace) -> None:
    """Build a coreset from labelled sets, or teach it recordings or a scan's marks."""
    from suplid_ros.datasets.scenes import is_labelled

    settings = settings_from(options, Settings)
    is_bare = settings_from(options, TeachSettings).from_scratch

    def builder(path: Path) -> Callable[[argparse.Namespace, Settings], None]:
        if path.suffix.lower() == ".json":
            return _from_marks
        return _from_sets if is_labelled(path) and not is_bare else _from_recordings

    build, *others = {builder(path) for path in options.inputs}
    if others:
        raise SuplidError(
            "Give labelled sets, recordings or marks, and not a mixture. "
            "Build from one kind, then teach that file the next as --coreset-file."
        )
    claim([options.output], [*options.inputs, *settings.paths().values()], options.overwrite)
    build(options, settings)
    print(f"Wrote {options.output}. Use it as coreset_file.")


def _from_sets(options: argparse.Namespace, settings: Settings) -> None:
    from suplid_ros.fit.gathering import build_coreset
    from suplid_ros.models.loading import load_model

    model, recipe = load_model(settings), settings_from(options, BuildSettings)
    build_coreset(options.inputs, model, settings, recipe, progress_bar).save(options.output)


def _from_recordings(options: argparse.Namespace, settings: Settings) -> None:
    from suplid_ros.teach.preview import contact_sheet
    from suplid_ros.teach.teaching import teach

    learnt, left_out = sheets = [
        options.output.with_name(f"{options.output.stem}-{part}.jpg")
        for part in ("learnt", "left-out")
    ]
    claim(sheets, [*options.inputs, *settings.paths().values()], options.overwrite)
    lesson = teach(
        options.inputs,
        settings_from(options, FrameRange),
        settings,
        settings_from(options, StreamSettings),
        settings_from(options, BuildSettings),
        settings_from(options, TeachSettings),
        progress_bar,
    )
    lesson.coreset.save(options.output)
    for path, spots in zip(sheets, (lesson.learnt, lesson.left_out), strict=True):
        path.unlink(missing_ok=True)
        if sheet := contact_sheet(spots):
            write_whole(path, sheet)
    if learnt.exists():
        print(f"Look at {learnt}: these are the strangest things that now count as normal.")
    else:
        print("Nothing was learnt.")
    if left_out.exists():
        print(
            f"Look at {left_out}: these looked like obstacles, and were left out. "
            "If they are normal, add --learn-obstacles."
        )


def _from_marks(options: argparse.Namespace, settings: Settings) -> None:
    from suplid_ros.detection.loading import load_parts
    from suplid_ros.scan.marks import NORMAL, REAL, Marks
    from suplid_ros.teach.extend import with_examples

    marks = Marks.read(options.inputs)
    normal = marks.require(NORMAL)
    # By default it adds to the coreset that the scan used, so that earlier teaching is kept.
    if not (settings.model or settings.coreset_file):
        settings = settings.changed(**normal[0].scan.model_settings)
        claim([options.output], settings.paths().values(), options.overwrite)
    base = load_parts(settings, None, None).coreset
    provenance = settings_from(options, BuildSettings).provenance(options.inputs, 0)
    examples, spared = (marks.examples(kind, base) for kind in (NORMAL, REAL))
    taught = with_examples(base, examples, spared, provenance)
    taught.save(options.output)
    events = sum(len(part.ids) for part in normal)
    print(f"Learnt {len(taught.examples) - len(base.examples)} examples from {events} events.")


def fit(options: argparse.Namespace) -> None:
    """Train the small head on the frozen backbone, and build its coreset."""
    from suplid_ros.fit.fitting import MODEL_FILES, fit_model

    claim([options.output / name for name in MODEL_FILES], options.inputs, options.overwrite)
    fit_model(
        options.inputs,
        options.cutouts,
        options.output,
        settings_from(options, Settings),
        settings_from(options, BuildSettings),
        settings_from(options, FitSettings),
        progress_bar,
    )
    print(f"Wrote {options.output}. Use it as model.")


def download(options: argparse.Namespace) -> None:
    """Store a model's backbone, so that nothing needs a network afterwards."""
    from suplid_ros.detection.loading import named_coreset, with_model_for
    from suplid_ros.models.dinov2 import WEIGHTS_FILE
    from suplid_ros.models.hub import model_file
    from suplid_ros.models.loading import backbone_name

    settings = settings_from(options, Settings).changed(backbone="")
    name = backbone_name(with_model_for(named_coreset(settings), settings))
    stored = model_file(name, WEIGHTS_FILE, download_again=options.overwrite and not options.output)
    print(f"{name} is stored at {stored}.")
    if options.output:
        claim([options.output / WEIGHTS_FILE], [], options.overwrite)
        write_whole(options.output / WEIGHTS_FILE, stored.read_bytes())
        print(f"Copied it to {options.output}. Use that folder as backbone.")
