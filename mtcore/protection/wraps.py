"""Put pairs of tags and quotation marks around the words that translate theirs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtcore.protection.word_links import Links

_FOREIGN = -0.75
_UNLINKED = -0.01  # so that a word with no link is taken in only between two that have one


class Wrap(NamedTuple):
    """A pair of tags or quotation marks, around some words and any other pairs."""

    opening: str
    closing: str
    words: range
    inner: Sequence["Wrap"] = ()

    def shifted(self, by: int) -> "Wrap":
        words = range(self.words.start + by, self.words.stop + by)
        return self._replace(words=words, inner=[wrap.shifted(by) for wrap in self.inner])


class Mark(NamedTuple):
    """One half of a wrap, at the gap before a word."""

    gap: int
    text: str
    opens: bool


def place_wraps(wraps: Sequence[Wrap], source: range, target: range, links: Links) -> list[Mark]:
    """The marks of some wraps in order, well nested, given the words that they lie within."""
    return list(_marks(wraps, source, target, {column: row for row, column in links}))


def _marks(
    wraps: Sequence[Wrap], source: range, target: range, origins: dict[int, int]
) -> Iterator[Mark]:
    free = [target]
    placed = []
    for wrap in wraps:
        run = target if wrap.words == source else _best_run(wrap.words, source, free, origins)
        placed.append((run, wrap))
        around = next(part for part in free if part.start <= run.start and run.stop <= part.stop)
        free.remove(around)
        free += range(around.start, run.start), range(run.stop, around.stop)
    for run, wrap in sorted(placed, key=lambda pair: (pair[0].start, pair[0].stop)):
        yield Mark(run.start, wrap.opening, True)
        yield from _marks(wrap.inner, wrap.words, run, origins)
        yield Mark(run.stop, wrap.closing, False)


def _best_run(words: range, source: range, free: list[range], origins: dict[int, int]) -> range:
    """The free target words with most links to these, and fewest to others."""
    best, most = None, 0.0
    for part in free:
        start, total = part.start, 0.0
        for place in part:
            if total <= 0:
                start, total = place, 0.0
            origin = origins.get(place)
            total += _UNLINKED if origin is None else 1 if origin in words else _FOREIGN
            if total > most:
                best, most = range(start, place + 1), total
    return best or _guess(words, source, free, origins)


def _guess(words: range, source: range, free: list[range], origins: dict[int, int]) -> range:
    """For words with no link, the free word that is nearest to their place and has none either."""
    first, last = min(part.start for part in free), max(part.stop for part in free)
    expected = first + (last - first) * (words.start - source.start) / len(source)
    places = (place for part in free for place in part)
    nearest = min(places, key=lambda k: abs(k - expected) + 3 * (k in origins), default=None)
    return free[-1] if nearest is None else range(nearest, nearest + 1)


def kept_together(order: list[int], wraps: Sequence[Wrap]) -> list[int]:
    """The order with each wrap's words side by side, where their middle one was."""
    for wrap in wraps:
        places = [place for place, word in enumerate(order) if word in wrap.words]
        middle = places[len(places) // 2]
        inside = kept_together([order[place] for place in places], wrap.inner)
        before, after = (
            [word for word in part if word not in wrap.words]
            for part in (order[:middle], order[middle:])
        )
        order = before + inside + after
    return order
