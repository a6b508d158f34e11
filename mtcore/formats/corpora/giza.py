"""GIZA++'s A3 files. Each pair is a comment, the target, and the source with each word's links."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mtcore.errors import line_error
from mtcore.formats.corpora.columns import Column

_COMMENT = re.compile(r"# Sentence pair \(([0-9]{1,12})\)")
_WORD = re.compile(r"([^ ]+) \(\{((?: [0-9]{1,6})*) \}\)(?: +|$)")


class AlignedPair(NamedTuple):
    source: list[str]
    target: str
    links: list[tuple[int, int]]  # counted from 0


def is_giza(first_line: str) -> bool:
    return bool(_COMMENT.match(first_line))


def read_giza(lines: Sequence[str], name: object) -> list[AlignedPair]:
    """The pairs of an A3 file.

    In the order of the pairs' numbers, which MGIZA's joined parts are not in.
    """
    pairs = {}
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    for start in range(0, len(filled), 3):
        (number, comment), *rest = filled[start : start + 3]
        target, source = (line for _, line in rest) if rest[1:] else ("", "")
        words = _WORD.findall(source.strip())
        found = _COMMENT.match(comment)
        if not (found and words) or _WORD.sub("", source.strip()):
            problem = "expected a pair's three lines, as GIZA++ writes them"
            raise line_error(name, number, f"{problem}. Give the whole A3 file.")
        links = [(i, int(j) - 1) for i, (_, row) in enumerate(words[1:]) for j in row.split()]
        pairs[int(found[1]), number] = AlignedPair([w for w, _ in words[1:]], target.strip(), links)
    return [pairs[key] for key in sorted(pairs)]


def giza_columns(lines: Sequence[str], name: object) -> list[Column]:
    pairs = read_giza(lines, name)
    return [Column([" ".join(p.source) for p in pairs]), Column([p.target for p in pairs])]
