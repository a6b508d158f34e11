"""Read a square matrix as LOLIB or a spreadsheet writes it."""

import re
from itertools import dropwhile
from pathlib import Path

import numpy as np

from mtcore.errors import LopsideError, line_error, log
from mtcore.io.reading import stream_lines
from mtcore.kernels.arrays import Array
from reorder.lop.solver import MAX_ITEMS

_SEPARATOR = re.compile(r" *[,;\t] *| +")
_NUMBER = re.compile(r"[-+]?([0-9.]+(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE)


def read_matrix(path: Path, encoding: str = "utf-8") -> Array:
    """n and then n² numbers, or just n rows, after any title or labels. An empty cell is 0."""
    rows = _read_rows(path, encoding)
    filled = [row[~np.isnan(row)] for row in rows]
    numbers = np.concatenate([np.zeros(0), *filled])
    size = numbers[0] if len(numbers) else 0.0
    is_counted = size >= 1 and size.is_integer() and len(numbers) == size**2 + 1
    has_gaps = any(np.isnan(row[: len(part)]).any() for row, part in zip(rows, filled, strict=True))
    if is_counted and (len(rows[0]) == 1 or not has_gaps):
        return numbers[1:].reshape(int(size), -1)
    if has_gaps or len(set(map(len, rows))) == 1:  # a spreadsheet may drop a row's last empty cells
        cells = _as_grid(rows)
        if _is_numbered(cells):
            log.warning("%s: the first row and column are read as the numbers of the items", path)
            cells = cells[1:, 1:]
        if len(cells) == len(cells[0]):
            return np.nan_to_num(cells)
    problem = f"{path} has {len(numbers)} numbers, which is no square"
    raise LopsideError(f"{problem}. Give n, then n×n numbers.")


def _as_grid(rows: list[Array]) -> Array:
    """The rows, less any first row that has only n, or any column that a last separator made."""
    width = max(map(len, rows))
    grid = np.array([np.pad(row, (0, width - len(row)), constant_values=np.nan) for row in rows])
    if grid[0, 0] == width == len(grid) - 1 and np.isnan(grid[0, 1:]).all():
        grid = grid[1:]
    elif width == len(grid) + 1 and np.isnan(grid[:, -1]).all():
        grid = grid[:, :-1]
    return grid


def _is_numbered(grid: Array) -> bool:
    """As pandas writes a table. A blank corner is no sign of that in a blank diagonal."""
    is_blank = np.isnan(grid.diagonal())
    steps = np.arange(len(grid) - 1)
    edges = [grid[0, 1:].tolist(), grid[1:, 0].tolist()]
    counts = ([(steps + first).tolist()] * 2 for first in (0, 1))
    return bool(is_blank[0] and not is_blank.all() and edges in counts)


def _read_rows(path: Path, encoding: str) -> list[Array]:
    """The numbers in each row of the file. An empty cell is NaN."""
    rows = list[Array]()
    count = 0
    headings = set[str]()
    for number, line in enumerate(stream_lines(path, encoding), 1):
        cells = _SEPARATOR.split(line.strip(" ").replace('"', ""))
        cells = list(dropwhile(headings.__contains__, cells))  # the label of a row
        if not (cells and line.strip(" ")):
            continue
        if not rows and _is_title(cells):
            headings = {cell for cell in cells if cell and not _NUMBER.fullmatch(cell)}
            continue
        try:
            row = np.array([cell or "nan" for cell in cells], float)
        except ValueError:
            row = np.zeros(0)
        if (np.abs(row) < 1e100).sum() != sum(map(bool, cells)):
            raise line_error(path, number, "expected finite numbers. Give n, then the n×n matrix.")
        rows.append(row)
        count += len(row)
        declared = rows[0][0] if len(rows) > 1 and len(rows[0]) == 1 else 0
        if declared > MAX_ITEMS or count > (MAX_ITEMS + 1) ** 2:
            problem = f"the matrix has over {MAX_ITEMS} rows"
            raise line_error(path, number, f"{problem}. Give a smaller one.")
    return rows


def _is_title(cells: list[str]) -> bool:
    """Whether half of what the line has, or more, is words, or it starts with a long one."""
    words = [not _NUMBER.fullmatch(cell) for cell in cells if cell]
    return any(words) and (2 * sum(words) >= len(words) or (words[0] and len(cells[0]) > 6))
