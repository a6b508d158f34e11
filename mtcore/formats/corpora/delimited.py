"""Pairs on one line each: separated by `|||`, or as a table with any header and quoting."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from mtcore.errors import line_error, log
from mtcore.formats.corpora.columns import Column, one_line, side_of
from mtcore.text.languages import find_language, is_same_language

_BARS = re.compile(r"(?:^|(?<=[ \t]))\|\|\|(?=[ \t]|$)")
_QUOTED = r'"(?:[^"]|"")*+"'
_NO_TEXT = re.compile(r"\s*([-+]?[0-9.]+(e[-+]?[0-9]+)?|https?://\S+)?\s*")  # an id, score or URL

_Row = tuple[int, list[str]]
"""The number of its first line, and its cells."""


def read_delimited(
    lines: Sequence[str], name: object, languages: Sequence[str], is_csv: bool = False
) -> list[Column]:
    """With no header, the two sides are the first two columns that hold text."""
    has_bars = sum(1 for line in lines if _BARS.search(line)) > sum("\t" in line for line in lines)
    is_quoted = not has_bars and (is_csv or _is_quoted(lines))
    if is_quoted:
        rows = _unquoted(lines, name, "," if is_csv else "\t")
    else:
        split = _BARS.split if has_bars else lambda line: line.split("\t")
        rows = [(k, split(line) if line.strip(" ") else []) for k, line in enumerate(lines, 1)]
    labels = {} if has_bars or not rows else _header(rows, name, languages)
    if labels or is_quoted:  # a spreadsheet's empty rows are no sentences
        rows = [row for row in rows[bool(labels) :] if any(map(str.strip, row[1]))]
    sizes = Counter(len(cells) for _, cells in rows if cells)
    width = 2 if has_bars else max([2, *(size for size, _ in sizes.most_common(1))])
    places = list(labels) or _text_columns(rows, width)
    for number, cells in rows:
        if cells and not places[-1] < len(cells) <= max(width, places[-1] + 1):
            problem = f"expected {width} fields, as on the other lines, but found {len(cells)}"
            remedy = "Separate a source and a target by one tab or one ' ||| ', or give two files"
            raise line_error(name, number, f"{problem}. {remedy}.")
    texts = {place: [cells[place] if cells else "" for _, cells in rows] for place in places}
    return [Column.labelled(texts[k], labels[k]) if labels else Column(texts[k]) for k in places]


def _is_quoted(lines: Sequence[str]) -> bool:
    """Whether a spreadsheet wrote the quotation marks: none is astray, and each has a reason."""
    if not any('"' in line for line in lines):
        return False
    text = "\n".join(lines)
    cell = re.compile(rf"(?<![^\t\n]){_QUOTED}(?![^\t\n])")
    quoted, rest = [found[1:-1] for found in cell.findall(text)], cell.sub("", text)
    if '"' in rest or any("\t" in inside and "\n" in inside for inside in quoted):
        return False
    has_reasons = all(re.search(r'["\t\n]|^\S.*[,;]', inside) for inside in quoted)
    return has_reasons or not any(map(str.isalpha, rest))


def _unquoted(lines: Sequence[str], name: object, delimiter: str) -> list[_Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, strict=True)
    rows, start = list[_Row](), 1
    try:
        for cells in reader:
            rows.append((start, list(map(one_line, cells))))
            start = reader.line_num + 1
    except csv.Error as error:
        raise line_error(name, start, f"{error}. Fix the row's quotation marks.") from None
    return rows


def _header(rows: Sequence[_Row], name: object, languages: Sequence[str]) -> dict[int, str]:
    """The headings that name a language or a side, by their places."""

    def is_expected(cell: str) -> bool:
        return bool(side_of(cell)) or any(is_same_language(cell, code) for code in languages)

    def is_label(cell: str) -> bool:
        return is_expected(cell) or len(find_language(cell) or "") == 2

    cells = rows[0][1]
    if not cells or any(" " in cell.strip() for cell in cells[:2]):
        return {}
    labels = {place: cell.strip() for place, cell in enumerate(cells) if is_label(cell)}
    if len(labels) > 2:  # `id` is also the code of Indonesian
        labels = {
            k: cell for k, cell in labels.items() if cell.lower() != "id" or is_expected(cell)
        }
    if len(set(labels.values())) > 1 and (not languages or any(map(is_expected, labels.values()))):
        return labels
    others = [" " in "".join(cells).strip() for _, cells in rows[1:100]]
    if 2 * sum(others) > len(others) and all(re.fullmatch(r"[\w-]*", cell) for cell in cells):
        message = "%s, line 1: %r is read as text. If it is a header, name the languages in it."
        log.warning(message, name, " ".join(cells))
    return {}


def _text_columns(rows: Sequence[_Row], width: int) -> list[int]:
    def has_text(place: int) -> bool:
        return any(not _NO_TEXT.fullmatch(row[place]) for _, row in rows[1:] or rows if row[place:])

    places = list(filter(has_text, range(width)))[:2] if width > 2 else []
    return places if len(places) == 2 else [0, 1]
