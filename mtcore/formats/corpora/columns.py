"""Every format is read into columns of text, which may know their side or language."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mtcore.errors import LopsideError
from mtcore.text.languages import find_language, is_same_language

Side = Literal["source", "target"]

_SIDE_OF_LABEL: dict[str, Side] = {
    **dict.fromkeys(("source", "src", "original"), "source"),
    **dict.fromkeys(("target", "tgt", "trg", "reference", "ref", "translation"), "target"),
}


class Column(NamedTuple):
    lines: list[str]
    language: str | None = None  # as the file spells it
    side: Side | None = None

    @classmethod
    def labelled(cls, lines: list[str], label: str) -> "Column":
        """By a heading or a key, which names a side or a language."""
        side = side_of(label)
        return cls(lines, label if find_language(label) and not side else None, side)


def side_of(label: str) -> Side | None:
    return _SIDE_OF_LABEL.get(label.strip().lower())


def one_line(text: str) -> str:
    """A segment of a structured file may have line breaks, which count as spaces."""
    return " ".join(part.strip(" \t\r") for part in text.split("\n")).strip(" ")


def choose_columns(
    columns: Sequence[Column], side: Side, language: str | None, name: object
) -> list[Column]:
    """Those in the language, or else those of the side. Several are several references."""
    named = [column for column in columns if column.language]
    if language and named:
        if spelt := [column for column in named if column.language == language]:
            return spelt
        if same := [c for c in named if is_same_language(c.language or "", language)]:
            return same[:1] if same[0].side is None else same
    if (marked := [c for c in columns if c.side == side]) and not (language and marked[0].language):
        return marked
    if len(columns) == 1 and not (language and named):
        return list(columns)
    if not (language and named) and (len(columns) == 2 or not named):
        return [columns[side == "target"]]
    languages = ", ".join(dict.fromkeys(column.language or "" for column in named))
    problem = f"{name} has text in {languages}{f', but none in {language}' if language else ''}"
    raise LopsideError(f"{problem}. Name the {side}'s language with --{side}-lang.")
