"""Read and write files of n-best lists, whichever tool they are from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Literal

from mtcore.errors import LopsideError, line_error, log
from mtcore.formats.nbest import Hypothesis, NbestList
from mtcore.formats.nbest_lines import (
    BARS,
    UNLABELLED,
    format_line,
    parse_line,
    parse_number,
    parse_sockeye,
)
from mtcore.io.reading import name_of, stream_lines
from mtcore.io.writing import write_batches

LoneScore = Literal["cost", "score"] | None
"""What the numbers are in lists of only three fields, as Nematus writes. None is to infer it."""

_MAX_ID_GAP = 1_000_000
_LINES_TO_INFER_FROM = 1000
_LIST_LINE = re.compile(r'\s*([0-9]+ *\|\|\|.*\|\|\||\{(?=(?>.*\})\s*+$).*"(sentence_)?id")')
_FAIRSEQ = re.compile(r"([HDP])-([0-9]{1,7})\t(.*)")


def read_nbest(
    path: Path | None, encoding: str = "utf-8", lone_score: LoneScore = None
) -> Iterator[NbestList]:
    """The list of each sentence from 0 on. A sentence that the file skips gets an empty one."""
    return parse_nbest(stream_lines(path, encoding), name_of(path), lone_score)


def parse_nbest(
    lines: Iterable[str], name: object, lone_score: LoneScore = None
) -> Iterator[NbestList]:
    current: NbestList = []
    sentence = 0
    for entry in _with_totals(_entries(lines, name), name, lone_score):
        while sentence < entry.sentence:
            yield current
            current = []
            sentence = sentence + 1
        current.append(entry)
    if current:
        yield current


def write_nbest(path: Path | None, lists: Iterable[Iterable[Hypothesis]]) -> None:
    write_batches(path, (map(format_line, hypotheses) for hypotheses in lists))


def peek_for_lists(lines: Iterable[str]) -> tuple[bool, Iterator[str]]:
    """Whether a system's output is lists, and not a translation on each line. And its lines."""
    remaining = iter(lines)
    start = list(islice(remaining, _LINES_TO_INFER_FROM))
    has_lists = bool(start and _LIST_LINE.match(start[0])) or any(map(_FAIRSEQ.match, start))
    return has_lists, chain(start, remaining)


def _entries(lines: Iterable[str], name: object) -> Iterator[Hypothesis]:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    previous = None
    for number, line in numbered:
        try:
            found = parse_sockeye(line) or [parse_line(line)]
        except ValueError as error:
            if previous is None and (found := _fairseq(chain([(number, line)], numbered), name)):
                yield from found
                return
            raise line_error(name, number, str(error)) from None
        entry = found[0]
        if not 0 <= entry.sentence - (previous or 0) <= _MAX_ID_GAP:
            problem = f"id {entry.sentence} follows id {previous or 0}"
            raise line_error(name, number, f"{problem}. Sort the list with: sort -s -n -k1,1")
        previous = entry.sentence
        yield from found


def _fairseq(lines: Iterable[tuple[int, str]], name: object) -> list[Hypothesis]:
    """The hypotheses that `fairseq-generate` prints, in any order and among its log.

    An `H` line has a hypothesis, a `D` line its detokenised form, and a `P` line its words' scores.
    """
    lists = defaultdict[int, list[Hypothesis]](list)
    for number, line in lines:
        if not (match := _FAIRSEQ.match(line)):
            continue
        sentence = int(match[2])
        score, _, text = match[3].partition("\t")
        entries = lists[sentence]
        try:
            if match[1] == "H" or (match[1] == "D" and entries):
                entries[len(entries) - (match[1] == "D") :] = [
                    Hypothesis.of_text(sentence, text, {}, parse_number(score))
                ]
            elif entries:
                total = sum(map(parse_number, score.split()))
                entries[-1] = entries[-1].with_features({"LogProbability0": [total]})
        except ValueError as error:
            raise line_error(name, number, str(error)) from None
    return [entry for sentence in sorted(lists) for entry in lists[sentence]]


def _with_totals(
    entries: Iterator[Hypothesis], name: object, lone_score: LoneScore
) -> Iterator[Hypothesis]:
    """Give a total to hypotheses that have nothing but nameless numbers."""
    start = list(islice(entries, 1))
    if not (start and _lone_sum(start[0]) is not None):
        yield from chain(start, entries)
        return
    start += islice(entries, _LINES_TO_INFER_FROM)
    sign = -1 if (lone_score or _infer(start, name)) == "cost" else 1
    for entry in chain(start, entries):
        if (total := _lone_sum(entry)) is not None:
            entry = parse_line(f"{format_line(entry).rstrip()} {BARS} {sign * total + 0.0!r}")
        yield entry


def _lone_sum(entry: Hypothesis) -> float | None:
    """The sum of a line's nameless numbers, if they are its third and last field."""
    is_lone = entry.layout.names == (UNLABELLED,) and (entry.layout.line or "").count(BARS) == 2
    return sum(entry.features[UNLABELLED]) if is_lone else None


def _infer(entries: list[Hypothesis], name: object) -> LoneScore:
    """Whether lone numbers are costs or scores, by their sign and by the order of the lists."""
    pairs = (pair for pair in pairwise(entries) if pair[0].sentence == pair[1].sentence)
    steps = [(_lone_sum(second) or 0) - (_lone_sum(first) or 0) for first, second in pairs]
    rises = any(step > 0 for step in steps)
    falls = any(step < 0 for step in steps)
    sums = [_lone_sum(entry) or 0 for entry in entries]
    kind: LoneScore = None
    if min(sums) >= 0:
        kind = None if falls else "cost"
    elif max(sums) <= 0:
        kind = "score" if falls or not rises else None
    elif rises != falls:
        kind = "cost" if rises else "score"
    if kind is None:
        problem = f"{name}: the third field could be a cost or a score, since its sign and the "
        raise LopsideError(
            f"{problem}order of the lists disagree. Give --lone-score cost or score."
        )
    log.info("%s: the third field is read as a %s. --lone-score says otherwise.", name, kind)
    return kind
