"""The commands that make models and coresets."""

import argparse
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError
from suplid_ros.base.files import claim
from suplid_ros.cli.flags import add_command, add_output, add_settings, progress_bar, settings_from
from suplid_ros.settings.commands import BuildSettings, FitSettings, FrameRange
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.stream import READING, StreamSettings

SHAPING = ("k", "m", "N", "backbone", "superpixels", "input_size", "device")


def add_commands(commands: Any) -> None:
    parser = add_command(commands, coreset, "suplid coreset my_drive -o mine.safetensors")
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="labelled sets, or recordings of normal operation",
    )
    add_output(parser, "FILE", "the coreset to write")
    parser.add_argument(
        "--from-scratch",
        action="store_true",
        help="for recordings: use no head and none of the bundled rows",
    )
    add_settings(parser, BuildSettings)
    add_settings(parser, FrameRange)
    add_settings(parser, StreamSettings, READING)
    add_settings(
        parser,
        Settings,
        (*SHAPING, "model", "coreset_file", "guidance", "threshold", "ignore_mask"),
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
    """Build a coreset from labelled sets, or teach it recordings of normal operation."""
    from suplid_ros.datasets.scenes import is_labelled
    from suplid_ros.learning.gathering import build_coreset
    from suplid_ros.learning.teach import teach
    from suplid_ros.models.loading import load_model

    settings, recipe = settings_from(options, Settings), settings_from(options, BuildSettings)
    sources = [*options.inputs, *settings.paths().values()]
    labelled = {is_labelled(path) for path in options.inputs}
    if len(labelled) > 1:
        raise SuplidError(
            "Give labelled sets or recordings, not both. "
            "Build from the sets first, then teach that file."
        )
    if True in labelled and not options.from_scratch:
        claim([options.output], sources, options.overwrite)
        build_coreset(options.inputs, load_model(settings), settings, recipe, progress_bar).save(
            options.output
        )
    else:
        preview = options.output.with_name(f"{options.output.stem}-learnt.jpg")
        claim([options.output, preview], sources, options.overwrite)
        frame_range = settings_from(options, FrameRange)
        teach(
            options.inputs,
            frame_range,
            options.from_scratch,
            settings,
            settings_from(options, StreamSettings),
            recipe,
            preview,
            progress_bar,
        ).save(options.output)
        print(f"Look at {preview}: these are the strangest things that now count as normal.")
    print(f"Wrote {options.output}. Use it as coreset_file.")


def fit(options: argparse.Namespace) -> None:
    """Train the small head on the frozen backbone, and build its coreset."""
    from suplid_ros.learning.fit import MODEL_FILES, fit_model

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
    from suplid_ros.base.files import write_whole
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
