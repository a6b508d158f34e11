"""Parallel text and references, from plain files or from any format of `corpora`.

A format is known by its content. Only a table that is read for one side needs its suffix, since
plain text may have tabs.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mtcore.errors import LopsideError, log, match_lengths
from mtcore.formats import treebank
from mtcore.formats.corpora.columns import Column, Side, choose_columns
from mtcore.formats.corpora.delimited import has_bars, read_delimited
from mtcore.formats.corpora.foreign import refuse_foreign
from mtcore.formats.corpora.gettext import is_po, read_po
from mtcore.formats.corpora.giza import giza_columns, is_giza
from mtcore.formats.corpora.json_lines import (
    is_json_array,
    is_json_lines,
    read_json_array,
    read_json_lines,
)
from mtcore.formats.corpora.spreadsheets import is_spreadsheet, read_spreadsheet
from mtcore.formats.corpora.xml_corpora import read_markup, root_of, system_output
from mtcore.io.locations import COMPRESSIONS
from mtcore.io.reading import is_piped, name_of, read_batches, read_lines
from mtcore.text.languages import language_of_file

Languages = tuple[str | None, str | None]

_LINES_TO_TELL_BY = 50
_LINES_BEFORE_ROOT = 2000


class Bitext(NamedTuple):
    source: Column
    targets: list[Column]
    """Several are several references."""


def read_bitext(
    source: Path, target: Path | None, encoding: str = "utf-8", languages: Languages = (None, None)
) -> Bitext:
    """The sides of a parallel corpus. With no `target`, `source` holds both."""
    if target is None:
        return _both_sides(source, encoding, languages)
    first = read_column(source, "source", encoding, languages[0])
    others = _read_side(target, "target", encoding, languages[1])
    match_lengths((source, first.lines), *((target, column.lines) for column in others))
    return Bitext(first, others)


def languages_in(path: Path, encoding: str = "utf-8") -> list[str]:
    """The languages that a file with both sides names, in its own order."""
    columns = _all_columns(path, encoding, [])
    return list(dict.fromkeys(column.language for column in columns if column.language))


def read_column(
    path: Path, side: Side, encoding: str = "utf-8", language: str | None = None
) -> Column:
    """A plain file's lines, or one side of any other, with any language that the file shows."""
    return _read_side(path, side, encoding, language)[0]


def read_side(
    path: Path, side: Side, encoding: str = "utf-8", language: str | None = None
) -> list[str]:
    return read_column(path, side, encoding, language).lines


def side_of_lines(
    lines: list[str], path: Path, side: Side, language: str | None = None
) -> list[str]:
    return _all_of_side(lines, path, side, language)[0].lines


def is_plain(path: Path, encoding: str = "utf-8") -> bool:
    return not (is_spreadsheet(path) or _has_columns(next(read_batches(path, encoding), []), path))


def read_translations(
    paths: Sequence[Path], encoding: str = "utf-8", language: str | None = None
) -> list[Column]:
    """The references in some files, each of which may hold several."""
    if not paths:
        raise LopsideError("No file is named. Give one or more.")
    found = [
        (path, column)
        for path in paths
        for column in _read_side(path, "target", encoding, language)
    ]
    match_lengths(*((path, column.lines) for path, column in found))
    return [column for _, column in found]


def stream_side(path: Path | None, side: Side, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(side_in_batches(path, side, encoding))


def side_in_batches(
    path: Path | None, side: Side, encoding: str = "utf-8", language: str | None = None
) -> Iterator[list[str]]:
    """One side's lines in batches: plain text as it arrives, and any other format whole."""
    if path and is_spreadsheet(path):
        yield read_side(path, side, encoding, language)
        return
    batches = read_batches(path, encoding)
    name = Path(name_of(path))
    for number, lines in enumerate(batches):
        if number == 0 and _has_columns(lines, name):
            yield side_of_lines([*lines, *chain(*batches)], name, side, language)
        else:
            yield lines


def lines_to_translate(
    path: Path | None, encoding: str, language: str | None
) -> Iterator[list[str]]:
    """As `side_in_batches`. Lines from a pipe are plain text, as each is answered at once."""
    if is_piped(path):
        return read_batches(path, encoding)
    return side_in_batches(path, "source", encoding, language)


def is_table(path: Path, encoding: str) -> bool:
    """Whether a file that has two sides can only be TSV or CSV."""
    first = [] if is_spreadsheet(path) else next(read_batches(path, encoding), [])
    return bool(first) and not (_is_structured(first) or _root(first) or has_bars(first))


def require_sentences(first_lines: list[str], name: str, is_raw: bool) -> None:
    """Refuse a structured corpus as the input of a filter.

    For a filter, which could not write such a corpus back. SGML is markup to it, unless raw.
    """
    if not _root(first_lines):
        refuse_foreign(first_lines, name)
    has_cells = _table_suffix(first_lines, Path(name))
    if _is_structured(first_lines) or has_cells or (is_raw and _root(first_lines)):
        problem = f"{name} is a structured corpus, and not a sentence on each line"
        raise LopsideError(f"{problem}. Give the text of one side, or --plain to take it as text.")


def _has_columns(lines: list[str], path: Path) -> bool:
    if _is_structured(lines) or _root(lines) or _table_suffix(lines, path):
        return True
    refuse_foreign(lines, path)
    return False


def _is_structured(lines: list[str]) -> bool:
    tests = is_json_lines, is_json_array, is_po, treebank.is_treebank
    is_corpus = any(test(lines) for test in tests) or is_giza(_first(lines))
    return is_corpus or _root(lines) in ("tmx", "xliff", "dataset")


def _both_sides(path: Path, encoding: str, languages: Languages) -> Bitext:
    named = list(filter(None, languages))
    columns = _all_columns(path, encoding, named)
    if len(columns) < 2:
        raise LopsideError(f"{path} has only one side. Give the other in a second file.")
    has_names = any(column.language for column in columns)
    sides: list[tuple[Side, str | None]] = [("source", languages[0]), ("target", languages[1])]
    chosen: dict[Side, list[Column]] = {}
    for side, language in sorted(sides, key=lambda pair: not pair[1]):
        taken = {id(column) for found in chosen.values() for column in found}
        left = [column for column in columns if not (has_names and id(column) in taken)]
        chosen[side] = choose_columns(left, side, language, path)
    bitext = Bitext(chosen["source"][0], chosen["target"])
    if not named and bitext.source.language:
        message = "Reading %s from %s to %s. For another direction, give --source-lang."
        log.info(message, path, bitext.source.language, bitext.targets[0].language)
    return bitext


def _all_columns(path: Path, encoding: str, languages: list[str]) -> list[Column]:
    if is_spreadsheet(path):
        return read_spreadsheet(path, languages)
    lines = read_lines(path, encoding)
    return _columns(lines, path, languages) or read_delimited(lines, path, languages)


def _read_side(path: Path, side: Side, encoding: str, language: str | None) -> list[Column]:
    if is_spreadsheet(path):
        return _chosen(read_spreadsheet(path, [language] if language else []), path, side, language)
    return _all_of_side(read_lines(path, encoding), path, side, language)


def _all_of_side(lines: list[str], path: Path, side: Side, language: str | None) -> list[Column]:
    columns = _columns(lines, path, [language] if language else []) or [Column(lines)]
    if side == "output" and _root(lines) == "dataset":
        return [system_output(columns, path)]
    return _chosen(columns, path, side, language)


def _chosen(columns: list[Column], path: Path, side: Side, language: str | None) -> list[Column]:
    chosen = choose_columns(columns, side, language, path)
    by_suffix = language_of_file(path) if len(columns) == len(chosen) else None
    return [column._replace(language=column.language or by_suffix) for column in chosen]


def _columns(lines: list[str], path: Path, languages: list[str]) -> list[Column] | None:
    """The columns of a structured file, or None for plain text."""
    if root := _root(lines):
        return read_markup(lines, root, path)
    if is_json_lines(lines):
        return read_json_lines(lines, path)
    if is_json_array(lines):
        return read_json_array(lines, path)
    if is_po(lines):
        return read_po(lines, path)
    if is_giza(_first(lines)):
        return giza_columns(lines, path)
    if treebank.is_treebank(lines):
        return [Column([" ".join(tree.forms) for tree in treebank.read_trees(lines, path)])]
    if suffix := _table_suffix(lines, path):
        return read_delimited(lines, path, languages, is_csv=suffix == ".csv")
    refuse_foreign(lines, path)
    return None


def _table_suffix(lines: list[str], path: Path) -> str | None:
    suffix = Path(path.stem if path.suffix in COMPRESSIONS else path.name).suffix.lower()
    marks = set("".join(lines[:_LINES_TO_TELL_BY]))
    if suffix == ".csv" and "\t" in _first(lines):
        return ".tsv"
    return suffix if marks.intersection({".tsv": "\t", ".csv": ",;"}.get(suffix, "")) else None


def _first(lines: Sequence[str]) -> str:
    return next(filter(str.strip, lines), "")


def _root(lines: Sequence[str]) -> str | None:
    return (
        root_of("\n".join([*lines[:_LINES_BEFORE_ROOT], ""]))
        if "<" in _first(lines)[:100]
        else None
    )
