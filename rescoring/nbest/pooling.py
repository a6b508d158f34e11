"""Make one n-best list for each sentence from several systems' outputs or lists."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from mtcore.errors import EMPTY_LINES_COUNT, LopsideError
from mtcore.formats.bitext import side_of_lines
from mtcore.formats.nbest import NbestList, entry_of
from mtcore.formats.nbest_files import LoneScore, parse_nbest, peek_for_lists
from mtcore.io.reading import stream_lines

_Scored = list[tuple[str, float]]
"""One system's texts for a sentence, each with how far its score is below the best's."""


def pool(
    paths: Sequence[Path], encoding: str = "utf-8", lone_score: LoneScore = None
) -> Iterator[NbestList]:
    """Feature `SystemK` is 1 for the hypotheses of file K, counted from 0.

    Systems' scores are not comparable, so a hypothesis' total is its distance from its own list's
    best. For a file of lists, that distance is also the feature's second value.
    """
    are_lists, systems = zip(
        *(_read_system(path, encoding, lone_score) for path in paths), strict=True
    )
    zeros = {f"System{k}": [0.0] * (1 + has_lists) for k, has_lists in enumerate(are_lists)}
    for sentence, parts in enumerate(zip_longest(*systems)):
        if None in parts:
            short, long = paths[parts.index(None)], paths[[p is None for p in parts].index(False)]
            problem = f"{short} ends after {sentence} sentences, but {long} goes on"
            remedy = "Give each system's output for the same text."
            raise LopsideError(f"{problem}. {EMPTY_LINES_COUNT} {remedy}")
        entries = (
            entry_of(sentence, text, zeros | {name: [1.0, gap][: len(zeros[name])]}, gap)
            for name, part in zip(zeros, parts, strict=True)
            for text, gap in part
        )
        yield list(entries)


def _read_system(
    path: Path, encoding: str, lone_score: LoneScore
) -> tuple[bool, Iterator[_Scored]]:
    """Whether the file has lists, and its texts."""
    has_lists, lines = peek_for_lists(stream_lines(path, encoding))
    if has_lists:
        return True, map(_with_gaps, parse_nbest(lines, path, lone_score))
    if not (texts := side_of_lines(list(lines), path, "output")):
        raise LopsideError(f"{path} is empty. Give a line or a list for each sentence.")
    return False, ([(text.strip(" \t"), 0.0)] for text in texts)


def _with_gaps(entries: NbestList) -> _Scored:
    best = max((entry.total for entry in entries), default=0.0)
    return [(entry.text, entry.total - best) for entry in entries]
