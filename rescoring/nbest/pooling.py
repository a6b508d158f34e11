"""Make one n-best list for each sentence from several systems' outputs or lists."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Entry, Hypothesis, JsonHypothesis, NbestList, parse_nbest
from mtcore.io.reading import stream_lines

_LIST_LINE = re.compile(r"\s*([0-9]+ *\|\|\|.*\|\|\||\{\s*\".*\}\s*$)")

_Scored = list[tuple[str, float]]
"""One system's texts for a sentence, each with how far its score is below the best's."""


def pool(paths: Sequence[Path], encoding: str = "utf-8") -> Iterator[NbestList]:
    """Feature `SystemK` is 1 for the hypotheses of file K, counted from 0.

    Systems' scores are not comparable, so a hypothesis' total is its distance from its own list's
    best. For a file of lists, that distance is also the feature's second value.
    """
    are_lists, systems = zip(*(_read_system(path, encoding) for path in paths), strict=True)
    zeros = {f"System{k}": [0.0] * (1 + has_lists) for k, has_lists in enumerate(are_lists)}
    for sentence, parts in enumerate(zip_longest(*systems)):
        if None in parts:
            short, long = paths[parts.index(None)], paths[[p is None for p in parts].index(False)]
            problem = f"{short} ends after {sentence} sentences, but {long} goes on"
            raise LopsideError(f"{problem}. Give each system's output for the same text.")
        entries = (
            _entry(sentence, text, zeros | {name: [1.0, gap][: len(zeros[name])]}, gap)
            for name, part in zip(zeros, parts, strict=True)
            for text, gap in part
        )
        yield list(entries)


def _read_system(path: Path, encoding: str) -> tuple[bool, Iterator[_Scored]]:
    """Whether the file has lists, which its first line tells, and its texts."""
    lines = stream_lines(path, encoding)
    first = next(lines, None)
    if first is None:
        raise LopsideError(f"{path} is empty. Give a line or a list for each sentence.")
    if _LIST_LINE.match(first):
        return True, map(_with_gaps, parse_nbest(chain([first], lines), path))
    return False, ([(line.strip(" \t"), 0.0)] for line in chain([first], lines))


def _with_gaps(entries: NbestList) -> _Scored:
    best = max((entry.total for entry in entries), default=0.0)
    return [(entry.text, entry.total - best) for entry in entries]


def _entry(sentence: int, text: str, features: dict[str, list[float]], total: float) -> Entry:
    if "|||" in text:  # which Moses' format cannot hold
        return JsonHypothesis({"id": sentence, "text": text, "score": total}).with_features(
            features
        )
    return Hypothesis.of(sentence, [text], features, total)
