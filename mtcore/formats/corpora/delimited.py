"""Pairs on one line each: separated by `|||`, or as a table with any header and quoting."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import correlation

from mtcore.errors import LopsideError, line_error, log
from mtcore.formats.corpora.columns import Column, one_line, side_of
from mtcore.io.reading import MAX_LINE_LENGTH
from mtcore.text.languages import find_language, is_same_language

_BARS = re.compile(r"(?:^|(?<=[ \t]))\|\|\|(?=[ \t]|$)")
_TAB = re.compile("\t")
_QUOTED = r'"(?:[^"]|"")*+"'
_ID_OR_ADDRESS = re.compile(r"[0-9]|\w[./]\w++[./]")
_LONG_HEADING = re.compile(r"([^\W\d_]{4,})[ _](\(.*\)|[^\W\d_]+)")  # German (Austria)
_PARTS_OF_HEADING = re.compile(r"[\s_.:/()-]+")
_COLUMN_WORD = re.compile(
    r"(?i)(sentence|sent|text|segment|seg|string|line|content|column|col|field|side|language|lang"
    r"|input|output|utterance|phrase|l)s?[0-9]*"
)
_ROWS_TO_TELL_BY = 100

Row = tuple[int, list[str]]
"""The number of its first line, and its cells."""


def read_delimited(
    lines: Sequence[str], name: object, languages: Sequence[str], is_csv: bool = False
) -> list[Column]:
    """The columns of a TSV or CSV file.

    With no header, the two sides are the first two columns that hold parallel text.
    """
    if has_bars(lines):
        return read_bars(lines, name)
    rows, is_quoted = table_rows(lines, name, is_csv)
    return table_columns(rows, name, languages, is_quoted)


def table_rows(lines: Sequence[str], name: object, is_csv: bool = False) -> tuple[list[Row], bool]:
    """The rows of a TSV or CSV file, and whether it is quoted as a spreadsheet would quote it."""
    is_csv = is_csv or _is_csv(lines)
    is_quoted = is_csv or _is_quoted(lines)
    delimiter = max(",;", key=lines[0].count) if is_csv else "\t"
    return _unquoted(lines, name, delimiter) if is_quoted else _split(lines, _TAB), is_quoted


def has_bars(lines: Sequence[str]) -> bool:
    return sum(1 for line in lines if _BARS.search(line)) > sum("\t" in line for line in lines)


def read_bars(lines: Sequence[str], name: object, first_line: int = 1) -> list[Column]:
    return list(map(Column, _cells(_split(lines, _BARS, first_line), [0, 1], 2, name)))


def table_columns(
    rows: list[Row], name: object, languages: Sequence[str], is_spreadsheet: bool
) -> list[Column]:
    width = max([2, *(size for size, _ in Counter(len(r) for _, r in rows if r).most_common(1))])
    labels, rows = _without_header(rows, name, languages)
    places = list(labels) or _text_columns(rows, width, name)
    if labels or is_spreadsheet:  # a spreadsheet's empty rows are no sentences
        rows = [
            row for row in rows if any(cell.strip() for k, cell in enumerate(row[1]) if k in places)
        ]
    texts = _cells(rows, places, max(width, places[-1] + 1), name)
    return list(map(Column.labelled, texts, labels.values()) if labels else map(Column, texts))


def _is_csv(lines: Sequence[str]) -> bool:
    """Whether it has no tabs, and its first rows have equally many commas or semicolons."""
    start = [re.sub(_QUOTED, "", line) for line in lines[:_ROWS_TO_TELL_BY] if line.strip()]
    if not start or any("\t" in line for line in start):
        return False
    delimiter = max(",;", key=start[0].count)
    counts = [line.count(delimiter) for line in start if '"' not in line]
    return len(set(counts)) == 1 and counts[0] > 0


def _split(lines: Sequence[str], separator: re.Pattern[str], first_line: int = 1) -> list[Row]:
    return [
        (k, separator.split(line) if line.strip(" ") else [])
        for k, line in enumerate(lines, first_line)
    ]


def _cells(rows: list[Row], places: list[int], width: int, name: object) -> list[list[str]]:
    for number, cells in rows:
        if cells and not places[-1] < len(cells) <= width:
            problem = f"expected {width} fields, with a source and a target, but found {len(cells)}"
            remedy = (
                "Separate them by one tab or one ' ||| ', name a CSV file .csv, or give two files"
            )
            raise line_error(name, number, f"{problem}. {remedy}.")
    return [[cells[place] if cells else "" for _, cells in rows] for place in places]


def _is_quoted(lines: Sequence[str]) -> bool:
    """Whether a spreadsheet wrote the quotation marks: none is astray, and each has a reason."""
    if not any('"' in line for line in lines):
        return False
    text = "\n".join(lines)
    cell = re.compile(rf"(?<![^\t\n]){_QUOTED}(?![^\t\n])")
    quoted = [found[1:-1] for found in cell.findall(text)]
    rest = cell.sub("", text)
    if '"' in rest or any("\t" in inside and "\n" in inside for inside in quoted):
        return False
    has_reasons = all(re.search(r'["\t\n]|^\S.*[,;]', inside) for inside in quoted)
    return (
        has_reasons or any('""' in inside for inside in quoted) or not any(map(str.isalpha, rest))
    )


def _unquoted(lines: Sequence[str], name: object, delimiter: str) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, strict=True)
    rows = list[Row]()
    start = 1
    try:
        for cells in reader:
            rows.append((start, list(map(one_line, cells))))
            start = reader.line_num + 1
    except csv.Error as error:
        raise line_error(name, start, f"{error}. Fix the row's quotation marks.") from None
    return rows


def _without_header(
    rows: list[Row], name: object, languages: Sequence[str]
) -> tuple[dict[int, str], list[Row]]:
    """Any headings by their places, and the rows below them. Titles may stand above them."""
    filled = (sum(bool(cell.strip()) for cell in cells) for _, cells in rows)
    start = next((k for k, count in enumerate(filled) if count > 1), 0)
    cells = rows[start][1] if rows else []
    if labels := _labels(cells, rows[start + 1 :], languages):
        return labels, rows[start + 1 :]
    if _are_headings(cells):
        log.info("%s, line %d: %r is read as a header", name, rows[start][0], " ".join(cells))
        return {}, rows[start + 1 :]
    if _could_be_headings(cells, rows[start + 1 :]):
        problem = f"{' '.join(cells)!r} could be a header or a pair"
        remedy = "Make the first line a header of the columns' languages, such as de and en"
        raise line_error(name, rows[start][0], f"{problem}. {remedy}.")
    return {}, rows


def _are_headings(cells: list[str]) -> bool:
    """Whether the cells name columns, as `Sentence A` and `col_2` do, but not their languages."""
    parts = [_PARTS_OF_HEADING.split(cell.strip()) for cell in cells if cell.strip()]
    named = sum(any(map(_COLUMN_WORD.fullmatch, words)) for words in parts)
    is_lettered = [words[-1].upper() for words in parts[:2]] in (["A", "B"], ["1", "2"])
    is_short = all(len(words) <= 3 and words[-1] for words in parts)
    return is_short and (named > 1 or (is_lettered and parts[0][:-1] == parts[1][:-1]))


def _could_be_headings(cells: list[str], below: list[Row]) -> bool:
    """Whether single words stand above sentences that never use them."""
    texts = [" ".join(row).lower() for _, row in below[:_ROWS_TO_TELL_BY]]
    phrases = [" " in "".join(row).strip() for _, row in below[:_ROWS_TO_TELL_BY]]
    words = set(re.findall(r"[\w-]+", " ".join(texts)))
    is_named = all(
        re.fullmatch(r"|[\w-]{3,}", c, re.ASCII) and c.lower() not in words for c in cells
    )
    return len(set(filter(None, cells))) > 1 and is_named and 2 * sum(phrases) > len(phrases)


def _name_in(heading: str) -> str:
    """The language or the side that a heading such as `text_en` or `German (Austria)` names."""
    parts = _PARTS_OF_HEADING.split(heading)
    others = [part for part in parts if part and not _COLUMN_WORD.fullmatch(part)]
    names = [part for part in others if not side_of(part)] or others
    if len(names) == 1 and len(parts) > 1 and (len(others) < len(parts) or "_" in heading):
        return names[0]
    return match[1] if (match := _LONG_HEADING.fullmatch(heading)) else heading


def _labels(cells: list[str], below: list[Row], languages: Sequence[str]) -> dict[int, str]:
    """The cells that name a language or a side, if they make the row a header."""

    def is_expected(label: str) -> bool:
        return bool(side_of(label)) or any(is_same_language(label, code) for code in languages)

    if any(cell.count(" ") > 2 for cell in cells):
        return {}
    names = [_name_in(cell.strip()) for cell in cells]
    longer = [name != cell.strip() for name, cell in zip(names, cells, strict=True)]
    labels = {
        place: name
        for place, name in enumerate(names)
        if (is_expected(name) or len(find_language(name) or "") == 2)
        and not any(row[place : place + 1] == [cells[place]] for _, row in below[:1])
        and (len(cells) == 2 or _has_text(below, place))
    }
    # A first pair may begin with the name of one language, in both of its own.
    meanings = {find_language(name) or name if any(longer) else name for name in labels.values()}
    is_header = not languages or any(map(is_expected, labels.values()))
    return labels if is_header and len(meanings) > 1 else {}


def _has_text(rows: Sequence[Row], place: int) -> bool:
    """Whether a column holds neither ids, scores and URLs, nor one label over and over."""
    cells = [row[place] for _, row in rows[:1000] if place < len(row) and row[place].strip()]
    is_label = len(cells) > 1 and len(set(cells)) == 1 and " " not in cells[0]
    starts = {tuple(cell.split()[:2]) for cell in cells}
    is_label |= len(cells) > 1 and len(starts) == 1 and place > 1  # a credit
    return not is_label and 2 * sum(map(_is_text, cells)) >= max(len(cells), 1)


def _is_text(cell: str) -> bool:
    return len(cell.split(maxsplit=1)) > 1 or not _ID_OR_ADDRESS.search(cell)


def _text_columns(rows: Sequence[Row], width: int, name: object) -> list[int]:
    places = [place for place in range(width) if width > 2 and _has_text(rows, place)]
    if len(places) < 3:
        return places if len(places) == 2 else [0, 1]
    parallel = next((pair for pair in combinations(places, 2) if _are_parallel(rows, *pair)), None)
    if parallel is None:
        problem = f"{name} has text in columns {', '.join(str(place + 1) for place in places)}"
        raise LopsideError(f"{problem}. Add a header of languages, to say which are the sides.")
    message = "%s: the sides are columns %d and %d. A header of languages can choose others."
    log.info(message, name, parallel[0] + 1, parallel[1] + 1)
    return list(parallel)


def _are_parallel(rows: Sequence[Row], first: int, second: int) -> bool:
    """A sentence's length follows its translation's, and not that of a credit or a note."""
    sample = [cells for _, cells in rows[:: len(rows) // 1000 + 1] if len(cells) > second]
    lengths = [[len(cells[place]) for cells in sample] for place in (first, second)]
    can_tell = len(sample) >= 20 and all(len(set(column)) > 1 for column in lengths)
    return can_tell and correlation(*lengths) > 0.6
