"""Typed groups of settings, from which the flags, ROS parameters and launch arguments are made."""

import dataclasses
import difflib
import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from suplid_ros.base.errors import SuplidError

T = TypeVar("T")
AnyGroup = TypeVar("AnyGroup", bound="SettingsGroup")

NEAR_MISS = 0.82  # Takes in two slips in a word of nine letters.
KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Setting:
    name: str
    default: Any
    about: str
    between: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = True  # Whether the node takes a new value while it runs.
    is_path: bool = False  # Whether its value may name a file or a folder.

    @property
    def kind(self) -> type:
        return type(self.default)

    @property
    def allowed(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        limits = f" from {self.between[0]} to {self.between[1]}" if self.between else ""
        return KINDS[self.kind] + limits

    @property
    def help(self) -> str:
        choices = f" Choose from {', '.join(self.choices)}." if self.choices else ""
        default = str(self.default).lower() if self.kind is bool else self.default
        return self.about + choices + (f" Default: {default}." if default != "" else "")

    def checked(self, value: Any) -> Any:
        """`value` as this setting's type: 1 serves for 1.0, 400.0 for 400, and a Path for text."""
        if self.kind is str and isinstance(value, os.PathLike):
            value = os.fspath(value)
        if self.between:
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            if (
                is_number
                and self.between[0] <= value <= self.between[1]
                and self.kind(value) == value
            ):
                return self.kind(value)
        elif isinstance(value, self.kind) and (not self.choices or value in self.choices):
            return value
        raise SuplidError(f"{self.name} must be {self.allowed}, not {value!r}.")

    def parsed(self, text: str) -> Any:
        """The value that `text`, typed on a command line, stands for."""
        try:
            if self.kind is bool:
                return {"true": True, "false": False}[text.lower()]
            return self.checked(
                text if self.kind is str else int(text) if text.isdigit() else float(text)
            )
        except (KeyError, ValueError):
            return self.checked(text)


def setting(
    default: T,
    about: str,
    between: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = True,
    is_path: bool = False,
) -> T:
    """A field of a SettingsGroup. Numbers need `between`."""
    row = Setting("", default, about, between, choices, live, is_path)
    return dataclasses.field(default=default, metadata={"row": row})


@dataclass(frozen=True)
class SettingsGroup:
    """A frozen dataclass of `setting` rows, which never holds a value that its rows refuse."""

    def __post_init__(self) -> None:
        for row in self.rows():
            object.__setattr__(self, row.name, row.checked(getattr(self, row.name)))

    @classmethod
    def rows(cls) -> list[Setting]:
        return [
            dataclasses.replace(f.metadata["row"], name=f.name) for f in dataclasses.fields(cls)
        ]

    @classmethod
    def pick(cls: type[AnyGroup], values: Mapping[str, Any]) -> AnyGroup:
        """A group from those of `values` that are its own."""
        return cls(**{row.name: values[row.name] for row in cls.rows() if row.name in values})

    def values(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def changed(self: AnyGroup, **changes: Any) -> AnyGroup:
        refuse_unknown(changes, self.values())
        return dataclasses.replace(self, **changes)

    def differences(self: AnyGroup, other: AnyGroup) -> set[str]:
        """The names of the settings that have another value in `other`."""
        return {name for name, value in self.values().items() if value != getattr(other, name)}

    def paths(self) -> dict[str, Path]:
        """By setting, the absolute path of each file or folder that is named here and exists."""
        named = {row.name: getattr(self, row.name) for row in self.rows() if row.is_path}
        paths = {name: Path(value).expanduser() for name, value in named.items() if value}
        return {name: path.resolve() for name, path in paths.items() if path.exists()}


def refuse_misspelt(names: Iterable[str], known: Iterable[str]) -> None:
    """For names that may be meant for someone else: only a near miss is an error."""
    known = list(known)
    lowered = [name.lower() for name in known]

    def is_near(name: str) -> bool:
        is_shuffled = sorted(name) in map(sorted, lowered)
        return is_shuffled or bool(difflib.get_close_matches(name, lowered, cutoff=NEAR_MISS))

    refuse_unknown([name for name in names if is_near(name.lower())], known)


def refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            lowered = {other.lower(): other for other in known}
            close = difflib.get_close_matches(name.lower(), lowered, 1)
            hint = (
                f"Did you mean {lowered[close[0]]}?" if close else f"There are: {', '.join(known)}."
            )
            raise SuplidError(f"There is no setting {name!r}. {hint}")
