"""Markdown tables, which read well in a terminal too."""

import re
from collections.abc import Sequence


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    # Names of sets are users' text, and must not become markup.
    lines = [
        [re.sub(r"([|<>*`\[\]\\])", r"\\\1", " ".join(cell.split())) for cell in row]
        for row in (header, *rows)
    ]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    aligned = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in aligned)
