"""What one check has to say."""

from typing import NamedTuple


class Finding(NamedTuple):
    text: str
    fix: str = ""
    is_fault: bool = False  # Otherwise things work, and the fix would make them better.


def fault(text: str, fix: str) -> Finding:
    return Finding(text, fix, is_fault=True)
