"""Links as the NAACL 2003 task has them: a sentence's number and one link on each line."""

import re
from collections import defaultdict
from collections.abc import Sequence

from mtcore.errors import line_error

_LINK = re.compile(r"\s*([0-9]{1,9})\s+([0-9]{1,6})\s+([0-9]{1,6})(?:\s+([SP]))?(?:\s+[0-9.]+)?\s*")


def is_naacl(lines: Sequence[str]) -> bool:
    first = next(filter(str.strip, lines), "")
    found = _LINK.fullmatch(first)
    return bool(found) and len(first.split()) <= 4 + bool(found and found[4])


def from_naacl(lines: Sequence[str], name: object) -> list[str]:
    """A Pharaoh line for each sentence that occurs. Words count from 1, and 0 is no word."""
    links = defaultdict[int, list[str]](list)
    for number, line in enumerate(lines, 1):
        if found := _LINK.fullmatch(line):
            sentence, source, target = map(int, found.group(1, 2, 3))
            link = f"{source - 1}{'?' if found[4] == 'P' else '-'}{target - 1}"
            links[sentence] += [link] if source and target else []
        elif line.strip():
            problem = "expected a sentence's number, two words' numbers, and perhaps S or P"
            raise line_error(name, number, f"{problem}. Fix the line.")
    return [" ".join(links[sentence]) for sentence in sorted(links)]
