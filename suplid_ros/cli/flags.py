"""Commands and flags, made from the settings groups."""

import argparse
import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.params_file import read_params_file
from suplid_ros.settings.schema import AnyGroup, Setting, SettingsGroup

T = TypeVar("T")
Command = Callable[[argparse.Namespace], int | None]


def add_command(commands: Any, command: Command, example: str) -> argparse.ArgumentParser:
    """The command takes its name and its help from the function."""
    parser: argparse.ArgumentParser = commands.add_parser(
        command.__name__.rstrip("_"),
        help=command.__doc__,
        description=command.__doc__,
        epilog=f"example: {example}",
        allow_abbrev=False,
    )
    parser.set_defaults(command=command)
    return parser


def add_output(
    parser: argparse.ArgumentParser, metavar: str, about: str, required: bool = True
) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, metavar=metavar, help=about)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results there")


def add_settings(
    parser: argparse.ArgumentParser, group: type[SettingsGroup], only: Collection[str] = ()
) -> None:
    section = parser.add_argument_group((group.__doc__ or "").rstrip(".").lower())
    if group is Settings:
        section.add_argument(
            "--params-file",
            type=Path,
            metavar="YAML",
            help="A ROS parameter file. Flags override it.",
        )
    for row in group.rows():
        if row.name in only or not only:
            takes: dict[str, Any] = (
                {"action": argparse.BooleanOptionalAction}
                if row.kind is bool
                else {"type": _parser_for(row), "metavar": row.name.upper()}
            )
            section.add_argument(
                "--" + row.name.replace("_", "-"),
                *([f"-{row.name}"] if len(row.name) == 1 else []),
                default=argparse.SUPPRESS,
                help=row.help,
                **takes,
            )


def settings_from(options: argparse.Namespace, group: type[AnyGroup]) -> AnyGroup:
    """The group's settings from the flags, over those of the parameter file."""
    file = getattr(options, "params_file", None)
    return group.pick((read_params_file(file) if file else {}) | vars(options))


def progress_bar(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    from tqdm import tqdm

    return tqdm(items, label, total, mininterval=0.2 if sys.stderr.isatty() else 15)


def _parser_for(row: Setting) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return row.parsed(text)
        except SuplidError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse
