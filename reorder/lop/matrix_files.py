"""Read a square matrix as LOLIB or a spreadsheet writes it."""

import re
from pathlib import Path

import numpy as np

from mtcore.errors import LopsideError, line_error
from mtcore.io.reading import stream_lines
from mtcore.kernels.arrays import Array
from reorder.lop.solver import MAX_ITEMS

_SEPARATOR = re.compile(r" *[,;\t] *| +")
_NUMBER = re.compile(r"[-+]?([0-9.]+(e[-+]?[0-9]+)?|nan|inf)", re.IGNORECASE)


def read_matrix(path: Path, encoding: str = "utf-8") -> Array:
    """n and then n² numbers, or just n rows, after any title. An empty cell of a row is 0."""
    rows = _read_rows(path, encoding)
    filled = [row[~np.isnan(row)] for row in rows]
    numbers = np.concatenate([np.zeros(0), *filled])
    has_size = bool(rows) and len(filled[0]) == 1
    width = max(map(len, rows), default=0)
    has_gaps = any(np.isnan(row[: len(part)]).any() for row, part in zip(rows, filled, strict=True))
    if rows and len(rows[0]) > 1 and len(numbers) < sum(map(len, rows)):
        grid = np.nan_to_num([np.pad(row, (0, width - len(row))) for row in rows])
        if width == len(grid) + 1 and all(np.isnan(row[-1]) for row in rows):  # a last separator
            return grid[:, :-1]
        if has_size and grid[0, 0] == width == len(grid) - 1:
            return grid[1:]
        if len(grid) == width and not (has_size and not has_gaps and _is_counted(numbers)):
            return grid
    if _is_counted(numbers) and (has_size or not has_gaps):
        return numbers[1:].reshape(int(numbers[0]), -1)
    if rows and not has_gaps and all(len(row) == len(rows) for row in filled):
        return np.array(filled)
    problem = f"{path} has {len(numbers)} numbers, which is no square"
    raise LopsideError(f"{problem}. Give n, then n×n numbers.")


def _is_counted(numbers: Array) -> bool:
    size = numbers[0] if len(numbers) else 0.0
    return size >= 1 and size.is_integer() and len(numbers) == size**2 + 1


def _read_rows(path: Path, encoding: str) -> list[Array]:
    """An empty cell is NaN."""
    rows, count = list[Array](), 0
    for number, line in enumerate(stream_lines(path, encoding), 1):
        cells = _SEPARATOR.split(line.strip(" ").replace('"', ""))
        if not line.strip(" ") or (not rows and _is_title(cells)):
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
