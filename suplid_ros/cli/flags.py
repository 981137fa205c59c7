"""Commands and flags, made from the settings tables."""

import argparse
import sys
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.params_file import read_params_file
from suplid_ros.settings.schema import Setting, SettingsGroup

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
    parser: argparse.ArgumentParser, table: type[SettingsGroup], only: Collection[str] = ()
) -> None:
    group = parser.add_argument_group((table.__doc__ or "").rstrip(".").lower())
    if table is Settings:
        group.add_argument(
            "--params-file",
            type=Path,
            metavar="YAML",
            help="A ROS parameter file. Flags override it.",
        )
    for row in table.rows():
        if row.name in only or not only:
            group.add_argument(
                "--" + row.name.replace("_", "-"),
                *([f"-{row.name}"] if len(row.name) == 1 else []),
                type=_parser_for(row),
                default=argparse.SUPPRESS,
                metavar=row.name.upper(),
                help=row.help,
            )


def settings_from(options: argparse.Namespace) -> Settings:
    from_file = read_params_file(options.params_file) if options.params_file else {}
    return Settings.pick(from_file | vars(options))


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
