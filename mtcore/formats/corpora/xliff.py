"""XLIFF 1.2 and 2, as CAT tools and localisation frameworks write them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from mtcore.errors import LopsideError
from mtcore.formats.corpora.columns import Column, one_line

_FORMATTING = ("bpt", "ept", "it", "ut", "sc", "ec")
_PLACEHOLDERS = ("ph", "x")
_UNTRANSLATED = ("new", "needs-translation")

_Pair = tuple[Element | None, Element | None]


def xliff_columns(root: Element, name: object) -> list[Column]:
    """Each segment's two sides. Placeholders stay, and formatting, notes and suggestions go."""
    files = list(root.iter("file"))
    sources = {file.get("source-language", root.get("srcLang")) for file in files}
    targets = {file.get("target-language", root.get("trgLang")) for file in files} - {None}
    if len(sources) > 1 or len(targets) > 1:
        languages = ", ".join(sorted(filter(None, sources | targets)))
        raise LopsideError(f"{name} has text in {languages}. Give one pair of languages in a file.")
    units = (unit for unit in root.iter() if unit.tag in ("trans-unit", "unit"))
    pairs = [pair for unit in units if unit.get("translate") != "no" for pair in _pairs(unit)]
    if not pairs:
        return []
    return [
        Column([_line(source) for source, _ in pairs], next(iter(sources), None), "source"),
        Column([_line(target) for _, target in pairs], next(iter(targets), None), "target"),
    ]


def _pairs(unit: Element) -> Iterator[_Pair]:
    if unit.tag == "unit":
        yield from ((part.find("source"), part.find("target")) for part in unit.findall("segment"))
        return
    target = unit.find("target")
    is_open = target is not None and target.get("state") in _UNTRANSLATED
    if is_open and _line(target) == _line(unit.find("source")):  # a copy, to be overwritten
        target = None
    ours, theirs = _segments(unit.find("seg-source")), _segments(target)
    if ours and theirs:
        yield from ((segment, theirs.get(key)) for key, segment in ours.items())
    else:
        yield unit.find("source"), target


def _segments(side: Element | None) -> dict[str | None, Element]:
    marks = () if side is None else side.iter("mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _line(side: Element | None) -> str:
    return "" if side is None else one_line("".join(_texts(side)))


def _texts(element: Element) -> Iterator[str]:
    if element.tag in _PLACEHOLDERS:
        shown = element.get("equiv-text") or element.get("disp") or element.text or ""
        yield "" if shown.startswith("<") else shown
    elif element.tag not in _FORMATTING:
        yield element.text or ""
        for child in element:
            yield from _texts(child)
            yield child.tail or ""
