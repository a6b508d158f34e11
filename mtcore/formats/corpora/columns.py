"""Every format is read into columns of text, which may know their side or language."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from mtcore.errors import LopsideError
from mtcore.text.languages import find_language, is_same_language

Side = Literal["source", "target", "output"]
"""`output` is a system's translation. It and `target` stand in for each other."""

_SIDE_OF_LABEL: dict[str, Side] = {
    **dict.fromkeys(("source", "src", "original"), "source"),
    **dict.fromkeys(("target", "tgt", "trg", "reference", "ref"), "target"),
    **dict.fromkeys(("translation", "hypothesis", "output"), "output"),
}


class Column(NamedTuple):
    lines: list[str]
    language: str | None = None  # as the file spells it
    side: Side | None = None
    system: str | None = None  # whose output it is

    @classmethod
    def labelled(cls, lines: list[str], label: str) -> "Column":
        """A column with a heading or a key, which names a side or a language."""
        side = side_of(label)
        return cls(lines, label if find_language(label) and not side else None, side)


def side_of(label: str) -> Side | None:
    return _SIDE_OF_LABEL.get(label.strip().lower())


def one_line(text: str) -> str:
    """A structured file's segment, with spaces for its line breaks."""
    return " ".join(part.strip(" \t\r") for part in text.split("\n")).strip(" ")


def choose_columns(
    columns: Sequence[Column], side: Side, language: str | None, name: object
) -> list[Column]:
    """Those in the language, or else those of the side. Several are several references."""
    languages = dict.fromkeys(column.language for column in columns if column.language)
    if language and languages:
        if found := _in_language(columns, language):
            return _of_side(found, side) or found[:1]
        if unnamed := [c for c in columns if c.side == side and not c.language]:
            return unnamed
    elif found := _of_side(columns, side):
        return found
    elif len(columns) == 1:
        if columns[0].side == "source" and not language:
            remedy = "Give a translation, or name this text's language with --target-lang"
            raise LopsideError(f"{name} holds only a source. {remedy}.")
        return list(columns)
    elif len(columns) == 2 or not languages:
        return [columns[side != "source"]]
    problem = f"{name} has text in {', '.join(languages)}"
    problem += f", but none in {language}" if language else ""
    role = "source" if side == "source" else "target"
    raise LopsideError(f"{problem}. Name the {role}'s language with --{role}-lang.")


def _in_language(columns: Sequence[Column], language: str) -> list[Column]:
    """Those of its region too, if there are any."""
    same = [c for c in columns if c.language and is_same_language(c.language, language)]
    code = language.lower().replace("_", "-")
    return [c for c in same if (c.language or "").lower().replace("_", "-") == code] or same


def _of_side(columns: Sequence[Column], side: Side) -> list[Column]:
    stand_ins = (c for c in columns if side != "source" and c.side in ("target", "output"))
    return [column for column in columns if column.side == side] or list(stand_ins)[:1]
