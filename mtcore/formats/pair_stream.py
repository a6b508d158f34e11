"""A parallel corpus a batch at a time. Two plain files, or one with `|||`, are never held whole."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from mtcore.errors import require_same_length
from mtcore.formats.bitext import Languages, is_plain, read_bitext, side_in_batches
from mtcore.formats.corpora.delimited import has_bars, read_bars
from mtcore.io.reading import is_piped, read_batches, stream_lines
from mtcore.kernels.threads import batched

Lines = tuple[list[str], list[str]]

_PAIRS_AT_ONCE = 20_000


def pairs_in_batches(
    source: Path, target: Path | None, encoding: str, languages: Languages
) -> Iterator[Lines]:
    if target:
        yield from _of_two_files(source, target, encoding, languages)
    elif _has_bars(source, encoding):
        for number, lines in enumerate(batched(stream_lines(source, encoding), _PAIRS_AT_ONCE)):
            left, right = read_bars(lines, source, number * _PAIRS_AT_ONCE + 1)
            yield left.lines, right.lines
    else:
        whole = read_bitext(source, None, encoding, languages)
        yield whole.source.lines, whole.targets[0].lines


def _has_bars(path: Path, encoding: str) -> bool:
    is_text_file = not is_piped(path) and is_plain(path, encoding)
    return is_text_file and has_bars(next(read_batches(path, encoding), []))


def _of_two_files(
    source: Path, target: Path, encoding: str, languages: Languages
) -> Iterator[Lines]:
    """Only empty lines may outrun the other file."""
    sources = chain.from_iterable(side_in_batches(source, "source", encoding, languages[0]))
    targets = chain.from_iterable(side_in_batches(target, "target", encoding, languages[1]))
    sizes = [0, 0]
    while True:
        first, second = (list(islice(lines, _PAIRS_AT_ONCE)) for lines in (sources, targets))
        sizes = [sizes[0] + len(first), sizes[1] + len(second)]
        if any(map(str.strip, chain(first[len(second) :], second[len(first) :]))):
            rests = (sum(1 for _ in lines) for lines in (sources, targets))
            require_same_length((source, sizes[0] + next(rests)), (target, sizes[1] + next(rests)))
        if not (first or second):
            return
        yield first[: len(second)], second[: len(first)]
