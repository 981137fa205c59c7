"""Choose a command, run it, and turn its failures into one clear message."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence

from suplid_ros import __version__
from suplid_ros.base.errors import SuplidError
from suplid_ros.base.interpreter import FURTHER_LIBRARIES, enter_active_venv, require_libraries
from suplid_ros.base.process import tune_process
from suplid_ros.base.threads import STOPPING
from suplid_ros.cli import checking, detecting, learning, measuring

INTERRUPTED = 130
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="suplid",
        description="Find what a segmentation model does not know: animals, debris, lost cargo.",
        epilog="example: suplid run my_drive -o results",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for group in (detecting, learning, measuring, checking):
        group.add_commands(commands)
    return parser


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    arguments = list(arguments)
    split = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    options = make_parser().parse_args(
        arguments[:split], argparse.Namespace(ros_arguments=arguments[split:])
    )
    try:
        enter_active_venv()
        if options.command is not checking.doctor:
            require_libraries()
        return options.command(options) or 0
    except SuplidError as error:
        print(f"suplid: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        lean = ", which a lean install leaves out" * (library in FURTHER_LIBRARIES)
        print(f"suplid: This needs {library}{lean}. Install requirements.txt.", file=sys.stderr)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(
            f"suplid: {place}{error.strerror or error}. "
            "Check the path, its permissions and the free space.",
            file=sys.stderr,
        )
    except MemoryError:
        print(
            "suplid: Out of memory. Lower input_size or N, or use smaller frames.", file=sys.stderr
        )
    except KeyboardInterrupt:
        print("suplid: Interrupted.", file=sys.stderr)
        return INTERRUPTED
    return 1


def _interrupt(*_: object) -> None:
    # Under `ros2 launch` one Ctrl-C arrives twice, and the second must not break the clean-up.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    STOPPING.set()
    raise KeyboardInterrupt


def main() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    logging.getLogger("suplid_ros").setLevel(logging.INFO)
    tune_process()
    sys.exit(run(sys.argv[1:]))
