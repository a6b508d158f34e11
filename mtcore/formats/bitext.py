"""Parallel text and references, from plain files or from any format of `corpora`.

A format is known by its content. Only a table needs its suffix, since plain text may have tabs.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from mtcore.errors import LopsideError, log, require_same_length
from mtcore.formats import treebank
from mtcore.formats.corpora.columns import Column, Side, choose_columns
from mtcore.formats.corpora.delimited import read_delimited
from mtcore.formats.corpora.giza import giza_columns, is_giza
from mtcore.formats.corpora.json_lines import is_json_lines, read_json_lines
from mtcore.formats.corpora.xml_corpora import read_markup, root_of
from mtcore.io.locations import COMPRESSIONS
from mtcore.io.reading import name_of, read_batches, read_lines

Languages = tuple[str | None, str | None]

_LINES_TO_TELL_BY = 50


def read_bitext(
    source: Path, target: Path | None, encoding: str = "utf-8", languages: Languages = (None, None)
) -> tuple[list[str], list[str]]:
    """Both sides' lines. With no `target`, `source` holds both."""
    if target is not None:
        first = read_side(source, "source", encoding, languages[0])
        second = read_side(target, "target", encoding, languages[1])
        require_same_length((source, len(first)), (target, len(second)))
        return first, second
    lines, named = read_lines(source, encoding), list(filter(None, languages))
    columns = _columns(lines, source, named) or read_delimited(lines, source, named)
    _warn_of_decomposed_letters(lines, source)
    if len(columns) < 2:
        raise LopsideError(f"{source} has only one side. Give the other in a second file.")
    sides: list[tuple[Side, str | None]] = [("source", languages[0]), ("target", languages[1])]
    chosen: dict[Side, Column] = {}
    for side, language in sorted(sides, key=lambda pair: not pair[1]):
        left = [column for column in columns if all(column is not c for c in chosen.values())]
        has_names = any(column.language for column in columns)
        chosen[side] = choose_columns(left if has_names else columns, side, language, source)[0]
    if not named and chosen["source"].language:
        message = "Reading %s from %s to %s. For another direction, give --source-lang."
        log.info(message, source, chosen["source"].language, chosen["target"].language)
    return chosen["source"].lines, chosen["target"].lines


def read_side(
    path: Path, side: Side, encoding: str = "utf-8", language: str | None = None
) -> list[str]:
    """A plain file's lines, or one side of any other."""
    return side_of_lines(read_lines(path, encoding), path, side, language)


def side_of_lines(
    lines: list[str], path: Path, side: Side, language: str | None = None
) -> list[str]:
    return _all_of_side(lines, path, side, language)[0]


def is_plain(path: Path, encoding: str = "utf-8") -> bool:
    return not any(_has_columns(first, path) for first in islice(read_batches(path, encoding), 1))


def read_translations(
    paths: Sequence[Path], encoding: str = "utf-8", language: str | None = None
) -> list[list[str]]:
    """The references in some files, each of which may hold several."""
    if not paths:
        raise LopsideError("No file is named. Give one or more.")
    found = [
        (path, lines)
        for path in paths
        for lines in _all_of_side(read_lines(path, encoding), path, "target", language)
    ]
    require_same_length(*((path, len(lines)) for path, lines in found))
    return [lines for _, lines in found]


def stream_side(path: Path | None, side: Side, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(side_in_batches(path, side, encoding))


def side_in_batches(
    path: Path | None, side: Side, encoding: str = "utf-8", language: str | None = None
) -> Iterator[list[str]]:
    """Plain text as it arrives. Any other format is read whole."""
    batches, name = read_batches(path, encoding), Path(name_of(path))
    done, has_warned = 0, False
    for lines in batches:
        if not done and _has_columns(lines, name):
            yield side_of_lines([*lines, *chain(*batches)], name, side, language)
        else:
            has_warned = has_warned or _warn_of_decomposed_letters(lines, name, done + 1)
            done += len(lines)
            yield lines


def require_sentences(first_lines: list[str], name: str, is_raw: bool) -> None:
    """For a filter, which could not write such a corpus back. SGML is markup to it, unless raw."""
    is_table = _table_suffix(first_lines, Path(name))
    if _is_structured(first_lines) or is_table or (is_raw and _root(first_lines)):
        problem = f"{name} is a structured corpus, and not a sentence on each line"
        raise LopsideError(f"{problem}. Give the text of one side, or --plain to take it as text.")


def _has_columns(lines: list[str], path: Path) -> bool:
    return bool(_is_structured(lines) or _root(lines) or _table_suffix(lines, path))


def _is_structured(lines: list[str]) -> bool:
    is_corpus = is_json_lines(lines) or is_giza(_first(lines)) or treebank.is_treebank(lines)
    return is_corpus or _root(lines) in ("tmx", "dataset")


def _all_of_side(lines: list[str], path: Path, side: Side, language: str | None) -> list[list[str]]:
    columns = _columns(lines, path, [language] if language else [])
    _warn_of_decomposed_letters(lines, path)
    return [c.lines for c in choose_columns(columns or [Column(lines)], side, language, path)]


def _columns(lines: list[str], path: Path, languages: list[str]) -> list[Column] | None:
    """None for plain text."""
    if root := _root(lines):
        return read_markup(lines, root, path)
    if is_json_lines(lines):
        return read_json_lines(lines, path)
    if is_giza(_first(lines)):
        return giza_columns(lines, path)
    if treebank.is_treebank(lines):
        return [Column([" ".join(tree.forms) for tree in treebank.read_trees(lines, path)])]
    if suffix := _table_suffix(lines, path):
        return read_delimited(lines, path, languages, is_csv=suffix == ".csv")
    return None


def _warn_of_decomposed_letters(lines: list[str], path: Path, first: int = 1) -> bool:
    """Text keeps its form, so that scores are sacrebleu's and tables serve Moses."""
    for number, line in enumerate(lines, first):
        if len(unicodedata.normalize("NFC", line)) < len(line):
            problem = "its letters are decomposed (NFD), which tables and scores take for others"
            log.warning("%s, line %d: %s. Convert it with: uconv -x nfc", path, number, problem)
            return True
    return False


def _table_suffix(lines: list[str], path: Path) -> str | None:
    suffix = Path(path.stem if path.suffix in COMPRESSIONS else path.name).suffix.lower()
    marks = set("".join(lines[:_LINES_TO_TELL_BY]))
    if suffix == ".csv" and "\t" in _first(lines):
        return ".tsv"
    return suffix if marks.intersection({".tsv": "\t", ".csv": ",;"}.get(suffix, "")) else None


def _first(lines: list[str]) -> str:
    return next(filter(str.strip, lines), "")


def _root(lines: Sequence[str]) -> str | None:
    return root_of("\n".join([*lines[:_LINES_TO_TELL_BY], ""]))
