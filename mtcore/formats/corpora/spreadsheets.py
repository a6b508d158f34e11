"""Excel and OpenDocument spreadsheets, through python-calamine."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mtcore.errors import LopsideError, log
from mtcore.formats.corpora.columns import Column, one_line
from mtcore.formats.corpora.delimited import Row, table_columns

_MOST_BYTES = 1 << 30
_MOST_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^<>/]*>')


def is_spreadsheet(path: Path | None) -> bool:
    if path and path.is_file():
        with suppress(zipfile.BadZipFile, OSError, KeyError), zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist() or b"sheet" in archive.read("mimetype")
    return False


def read_spreadsheet(path: Path, languages: Sequence[str]) -> list[Column]:
    """The columns of its fullest sheet, and of any others that begin with the same row."""
    sheets = _sheets(path)
    if not sheets:
        raise LopsideError(f"{path} has no text. Check that it is the right file.")
    fullest = max(sheets.values(), key=len)
    rows = fullest[:1]
    for title, own in sheets.items():
        if own[0][1] == fullest[0][1]:
            rows += own[1:]
        else:
            log.warning("%s: the sheet %r has another first row, and is left out", path, title)
    if len(rows[0][1]) == 1:
        return [Column([cells[0] for _, cells in rows])]
    return table_columns(rows, path, languages, is_spreadsheet=True)


def _sheets(path: Path) -> dict[str, list[Row]]:
    """The rows of each sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        tables = {title: book.get_sheet_by_name(title).to_python() for title in book.sheet_names}
    except (CalamineError, zipfile.BadZipFile, OSError, ValueError) as error:
        raise LopsideError(f"{path} is a damaged spreadsheet ({error}). Save it again.") from None
    return {
        title: [(number, list(map(_text, cells))) for number, cells in enumerate(table, 1)]
        for title, table in tables.items()
        if table
    }


def _check_size(path: Path) -> None:
    """A sheet is read as a full grid, so one stray cell far away could take all the memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise LopsideError(f"{path} unpacks to over 1 GB. Save it as CSV, and give that.")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            cells = _FILLED_CELL.findall(archive.read(name))
            last = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
            width = sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(last[::-1]))
            if width * max((int(row) for _, row in cells), default=0) > _MOST_CELLS:
                problem = f"{path} spans over {_MOST_CELLS:,} cells, up to column {last.decode()}"
                raise LopsideError(f"{problem}. Delete any stray cell, or save it as CSV.")


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else one_line(str(cell))
