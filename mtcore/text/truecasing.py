"""Truecasing as in Moses: a sentence's first word gets the spelling that it has elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.languages import capitalised, lower
from mtcore.text.tokens import Sentence

_SENTENCE_ENDS = {".", ":", "?", "!"}


def train_truecaser(sentences: Iterable[Sentence], path: Path, language: str | None) -> None:
    """Save each word's commonest spelling, one on a line. A capital at a start is no evidence."""
    counts = Counter(
        token
        for tokens in sentences
        for token, is_start in zip(tokens, _starts(tokens), strict=True)
        if not is_start or token[0].islower()
    )
    spellings = defaultdict[str, list[str]](list)
    for token, _ in counts.most_common():
        spellings[lower(token, language)].append(token)
    write_lines(path, (best for best, *_ in spellings.values() if best.lower() != best.upper()))


def load_truecaser(path: Path, language: str | None) -> Callable[[Sentence], Sentence]:
    best = {lower(word, language): word for word in read_lines(path)}
    return lambda tokens: at_starts(tokens, lambda token: best.get(lower(token, language), token))


def detruecase(tokens: Sentence, language: str | None) -> Sentence:
    return at_starts(tokens, lambda token: capitalised(token, language))


def at_starts(tokens: Sentence, recase: Callable[[str], str]) -> Sentence:
    """Recase the first word of each sentence."""
    pairs = zip(tokens, _starts(tokens), strict=True)
    return [recase(token) if is_start else token for token, is_start in pairs]


def _starts(tokens: Sentence) -> list[bool]:
    starts = [True]
    for token in tokens:
        starts.append(token in _SENTENCE_ENDS or (starts[-1] and not any(map(str.isalnum, token))))
    return starts[:-1]
