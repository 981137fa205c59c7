"""List a folder as people expect it."""

import re
from pathlib import Path


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"(\d+)", str(path).lower())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)]


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The folder's files of these kinds in natural order, less hidden ones such as `._a.jpg`."""
    found = (path for path in folder.iterdir() if path.name.lower().endswith(suffixes))
    return sorted((p for p in found if p.is_file() and p.name[0] != "."), key=natural_order)
