"""Working folders that are removed afterwards, or else by the next run."""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

PARTIAL = ".partial-"  # The prefix for results that are not yet whole.


class Scratch:
    """A new folder in `parent`. Making it removes any with that prefix that a killed process left.

    The folder is locked for as long as it is in use, and the kernel unlocks it however we end.
    """

    def __init__(self, parent: Path, prefix: str) -> None:
        for left in parent.glob(f"{prefix}*"):
            _remove_if_abandoned(left)
        self.path = Path(tempfile.mkdtemp(dir=parent, prefix=prefix))
        lock = os.open(self.path, os.O_RDONLY)
        self.close = weakref.finalize(self, _remove, self.path, lock)
        # Where a network disk has no locks, nothing is taken for abandoned.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def _remove(folder: Path, lock: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os.close(lock)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # It is in use, or someone else's.
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            # An empty one may be new, and about to be locked.
            if os.listdir(lock):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
        finally:
            os.close(lock)
