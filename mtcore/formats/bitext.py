"""Parallel text, from two files or from one with both sides on each line."""

import re
from pathlib import Path

from mtcore.errors import line_error, require_same_length
from mtcore.io.reading import read_lines

_BARS = re.compile(r"(?:^|(?<=[ \t]))\|\|\|(?=[ \t]|$)")
_TAB = re.compile("\t")


def read_bitext(
    source: Path, target: Path | None, encoding: str = "utf-8"
) -> tuple[list[str], list[str]]:
    """Both sides' lines. With no `target`, lines are `source ||| target` or `source TAB target`."""
    lines = read_lines(source, encoding)
    if target is not None:
        others = read_lines(target, encoding)
        require_same_length((source, len(lines)), (target, len(others)))
        return lines, others
    with_bars = sum(1 for line in lines if _BARS.search(line))
    separator = _BARS if with_bars > sum("\t" in line for line in lines) else _TAB
    pairs = [separator.split(line) if line.strip(" ") else ["", ""] for line in lines]
    for number, pair in enumerate(pairs, 1):
        if len(pair) != 2:
            raise line_error(
                source,
                number,
                f"expected a source and a target, but found {len(pair)} fields. "
                "Part them by one tab or one ' ||| ', or give two files.",
            )
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
