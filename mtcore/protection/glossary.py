"""A user's terms, each of which is translated in one way wherever it occurs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import regex

from mtcore.errors import LopsideError, line_error
from mtcore.formats.bitext import Languages, is_table, read_bitext
from mtcore.formats.corpora.columns import side_of
from mtcore.formats.corpora.delimited import Row, table_rows
from mtcore.io.reading import read_lines
from mtcore.protection.markup import Span
from mtcore.text.languages import is_same_language
from mtcore.text.tokens import cache_words, normal_form
from mtcore.text.unicode_forms import standard_form

Terms = str | Path | Mapping[str, str] | None
"""A glossary as a Python caller gives it: a file, or a translation for each term."""

_ROWS_WITH_HEADER = 5
_LETTER = r"[[\w\p{Cf}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_UNIT = regex.compile(rf"{_LETTER}++(?:-{_LETTER}++)*+|\S\p{{M}}*+", regex.V1)
"""A word or a mark. In a script with no spaces, it is one character."""


class Glossary:
    """Terms match whole words in any letter case. The longest wins, then one spelt alike."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._entries = defaultdict[tuple[str, ...], dict[str, str]](dict)
        self._lengths = defaultdict[str, set[int]](set)  # of the terms that start with each unit
        for term, translation in terms.items():
            key = tuple(map(_folded, _UNIT.findall(term)))
            if not (key and translation.strip()) or "\n" in translation:
                problem = f"The glossary has {term!r} for {translation!r}"
                raise LopsideError(f"{problem}. Give one line of text for each.")
            self._entries[key][standard_form(term.strip())] = translation.strip()
            self._lengths[key[0]].add(len(key))

    @classmethod
    def of(cls, terms: Terms, languages: Languages, encoding: str = "utf-8") -> "Glossary | None":
        if terms is None:
            return None
        return cls(terms if isinstance(terms, Mapping) else _read(Path(terms), languages, encoding))

    def find(self, text: str) -> Iterator[Span]:
        units = list(_UNIT.finditer(text))
        keys = [_folded(unit[0]) for unit in units]
        first = 0
        while first < len(units):
            runs = (tuple(keys[first : first + n]) for n in self._lengths.get(keys[first], ()))
            key = max(filter(self._entries.__contains__, runs), key=len, default=())
            if key:
                start, end = units[first].start(), units[first + len(key) - 1].end()
                entries = self._entries[key]
                alike = entries.get(standard_form(text[start:end]))
                yield Span(start, end, "verbatim", alike or next(iter(entries.values())))
            first += len(key) or 1


@cache_words
def _folded(unit: str) -> str:
    return normal_form(standard_form(unit))


def _read(path: Path, languages: Languages, encoding: str) -> dict[str, str]:
    """The terms of a table, or of any other corpus format."""
    if is_table(path, encoding):
        rows, _ = table_rows(read_lines(path, encoding), path, ".csv" in path.suffixes)
        rows = _below_header(rows, languages)
    else:
        source, (target, *_) = read_bitext(path, None, encoding, languages)
        rows = list(enumerate(map(list, zip(source.lines, target.lines, strict=True)), 1))
    terms: dict[str, str] = {}
    for number, cells in rows:
        term, translation, *_ = (*map(str.strip, cells), "", "")
        if bool(term) != bool(translation):
            raise line_error(path, number, "expected a term, a tab and its translation. Fix it.")
        if term and terms.setdefault(term, translation) != translation:
            problem = f"{term!r} is already translated as {terms[term]!r}"
            raise line_error(path, number, f"{problem}. Keep one of the two.")
    return terms


def _below_header(rows: list[Row], languages: Languages) -> list[Row]:
    """The two columns that a header names by their languages or sides, or else all the rows.

    Any other first row is a pair, since terms are as short as headings.
    """
    for skipped, (_, cells) in enumerate(rows[:_ROWS_WITH_HEADER], 1):
        places = [
            next((k for k, cell in enumerate(cells) if _names(cell, side, language)), None)
            for side, language in zip(("source", "target"), languages, strict=True)
        ]
        if None not in places and places[0] != places[1]:
            below = ((number, dict(enumerate(row))) for number, row in rows[skipped:])
            return [(number, [row.get(k or 0, "") for k in places]) for number, row in below]
    return rows


def _names(heading: str, side: str, language: str | None) -> bool:
    return side_of(heading) == side or bool(language and is_same_language(heading, language))
