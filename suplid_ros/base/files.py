"""Writing files so that a failure or a Ctrl-C leaves nothing half written."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from suplid_ros.base.errors import SuplidError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which takes `path`'s place if the block ends well."""
    draft = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        yield draft
        os.replace(draft, path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        if draft.exists():
            draft.unlink()


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(
            content if isinstance(content, bytes) else content.encode(errors="replace")
        )


def move_in(draft: Path, output: Path, names: Iterable[str]) -> None:
    """These finished files and folders take the place of any earlier ones."""
    for name in names:
        if (output / name).exists():
            (output / name).rename(draft / f"earlier-{name}")  # Deleted with the draft.
        if (draft / name).exists():
            (draft / name).rename(output / name)


def refuse_foreign(paths: Iterable[Path], command: str) -> None:
    """Stop if any of these exists, in a folder that the command has not marked as its own."""
    for path in paths:
        if path.exists():
            raise SuplidError(f"{path} exists, and is not from `{command}`. Choose another output.")


def claim(outputs: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Check, before the work starts, that these files or folders can be written with no loss."""
    sources = [path.resolve() for path in inputs]
    for output in outputs:
        if any(source.is_relative_to(output.resolve()) for source in sources):
            raise SuplidError(f"Writing {output} would replace an input. Choose another output.")
        if output.exists() and not overwrite:
            raise SuplidError(
                f"{output} exists already. Choose another output, or add --overwrite."
            )
        output.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(output.parent, os.W_OK):
            raise SuplidError(f"{output.parent} is read-only. Choose another output.")
