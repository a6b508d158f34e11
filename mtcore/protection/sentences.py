"""Where one sentence of a line ends and the next begins."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import regex

from mtcore.text.tokens import Sentence

_ENDS = frozenset(".!?。！？؟।۔։።")
_CLOSERS = frozenset(")]）」』") | _ENDS
_CAN_START = regex.compile(r"[\p{L}\p{N}¿¡(\[（「『]")
_FEWEST_RUN_ONS = 5


def sentence_ends(words: Sentence, run_ons: Collection[str] = ()) -> list[int]:
    """The first word of each sentence but the first. It has a capital, if any word has."""
    return [start for start, ending in _ends(words) if ending not in run_ons]


def learn_run_ons(source: Sequence[Sentence], target: Sequence[Sentence]) -> list[str]:
    """The endings after which a translation mostly goes on, as after `Herr Präsident !`."""
    ends = Counter[str]()
    joins = Counter[str]()
    for words, translation in zip(source, target, strict=True):
        if endings := [ending for _, ending in _ends(words)]:
            if not any(_ends(translation)):
                joins.update(endings)
            elif len(endings) == 1:
                ends.update(endings)
    return sorted(e for e, count in joins.items() if count >= max(_FEWEST_RUN_ONS, ends[e] + 1))


def _ends(words: Sentence) -> Iterator[tuple[int, str]]:
    """Where each later sentence starts, and the last word and mark of the one before."""
    if _ENDS.isdisjoint(words[1:-1]):
        return
    has_capitals = any(word[0].isupper() for word in words)
    ending = ""
    for place in range(1, len(words)):
        word = words[place]
        if word not in _CLOSERS:
            if ending and _CAN_START.match(word) and not (has_capitals and word[0].islower()):
                yield place, ending
            ending = ""
        elif word in _ENDS and not ending:
            before = words[place - 1].lower()
            ending = f"{'0' if before.isdecimal() else before} {word}"
