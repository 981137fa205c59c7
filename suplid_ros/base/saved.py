"""The JSON files that users save from our pages."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from suplid_ros.base.errors import SuplidError

MOST_BYTES = 2**28


@contextmanager
def reading_saved(file: Path, kind: str, version: int, problem: str) -> Iterator[Any]:
    """Its content. If that is of another form than the block expects, the error is `problem`."""
    if file.stat().st_size > MOST_BYTES:
        raise SuplidError(problem)
    try:
        content = json.loads(file.read_bytes())
        if content["kind"] != kind:
            raise SuplidError(problem)
        if content["version"] > version:
            raise SuplidError(f"{file} is from a later release. Upgrade suplid_ros.")
        yield content
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise SuplidError(problem) from None
