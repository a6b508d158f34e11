"""Merge the links of two directions (Koehn et al. 2003), visiting them in the order of atools."""

from typing import NamedTuple

import numpy as np

from mtcore.errors import LopsideError
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel

HEURISTICS = ("intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and")
_INTERSECT, _UNION, _GROW, _FINAL, _FINAL_AND = range(len(HEURISTICS))
_FORWARD = 1
_REVERSE = 2
_CHOSEN = 4


class _Grid(NamedTuple):
    """Flags for each link of a sentence. Indices are shifted by 1, which leaves a border."""

    cells: Array
    source_linked: Array
    target_linked: Array


def symmetrize(forward: Ragged, reverse: Ragged, heuristic: str) -> Ragged:
    if heuristic not in HEURISTICS:
        raise LopsideError(f"Unknown heuristic {heuristic!r}. Choose from {', '.join(HEURISTICS)}.")
    side = int(max(forward.values.max(initial=0), reverse.values.max(initial=0))) + 3
    grid = _Grid(np.zeros((side, side), np.int8), np.zeros(side, bool), np.zeros(side, bool))
    return _symmetrize(forward, reverse, HEURISTICS.index(heuristic), grid)


@kernel
def _symmetrize(forward: Ragged, reverse: Ragged, heuristic: int, grid: _Grid) -> Ragged:
    links = np.empty((len(forward.values) + len(reverse.values), 2), np.int32)
    offsets = np.zeros_like(forward.offsets)
    for sentence in range(len(offsets) - 1):
        start = offsets[sentence]
        rows, columns = _mark(grid, forward, sentence, _FORWARD, 0, 0)
        rows, columns = _mark(grid, reverse, sentence, _REVERSE, rows, columns)
        union = _list_marked(grid, rows, columns, links[start:])
        _merge(grid, links[start : start + union], heuristic)
        offsets[sentence + 1] = start + _keep_chosen(grid, links[start : start + union])
    return Ragged(links[: offsets[-1]].copy(), offsets)


@inline_kernel
def _mark(
    grid: _Grid, links: Ragged, sentence: int, flag: int, rows: int, columns: int
) -> tuple[int, int]:
    for link in range(links.offsets[sentence], links.offsets[sentence + 1]):
        i = links.values[link, 0] + 1
        j = links.values[link, 1] + 1
        grid.cells[i, j] |= flag
        rows = max(rows, i)
        columns = max(columns, j)
    return rows, columns


@inline_kernel
def _list_marked(grid: _Grid, rows: int, columns: int, out: Array) -> int:
    count = 0
    for i in range(1, rows + 1):
        for j in range(1, columns + 1):
            if grid.cells[i, j]:
                out[count, 0] = i
                out[count, 1] = j
                count += 1
    return count


@inline_kernel
def _merge(grid: _Grid, union: Array, heuristic: int) -> None:
    for k in range(len(union)):
        i = union[k, 0]
        j = union[k, 1]
        if heuristic == _UNION or grid.cells[i, j] == _FORWARD | _REVERSE:
            _choose(grid, i, j)
    while heuristic >= _GROW and _grow(grid, union):
        pass
    if heuristic >= _FINAL:
        for direction in (_FORWARD, _REVERSE):
            for k in range(len(union)):
                i = union[k, 0]
                j = union[k, 1]
                needed = 2 if heuristic == _FINAL_AND else 1
                if grid.cells[i, j] == direction and _free_ends(grid, i, j) >= needed:
                    _choose(grid, i, j)


@inline_kernel
def _grow(grid: _Grid, union: Array) -> bool:
    grew = False
    for k in range(len(union)):
        i = union[k, 0]
        j = union[k, 1]
        if _free_ends(grid, i, j) and _touches_chosen(grid, i, j):
            _choose(grid, i, j)
            grew = True
    return grew


@inline_kernel
def _touches_chosen(grid: _Grid, i: int, j: int) -> bool:
    flags = 0
    for row in range(i - 1, i + 2):
        for column in range(j - 1, j + 2):
            flags |= grid.cells[row, column]
    return flags >= _CHOSEN


@inline_kernel
def _free_ends(grid: _Grid, i: int, j: int) -> int:
    return 2 - int(grid.source_linked[i]) - int(grid.target_linked[j])


@inline_kernel
def _choose(grid: _Grid, i: int, j: int) -> None:
    grid.cells[i, j] |= _CHOSEN
    grid.source_linked[i] = grid.target_linked[j] = True


@inline_kernel
def _keep_chosen(grid: _Grid, union: Array) -> int:
    """Move the chosen links to the front of `union`, unshifted, and wipe the grid."""
    count = 0
    for k in range(len(union)):
        i = union[k, 0]
        j = union[k, 1]
        if grid.cells[i, j] & _CHOSEN:
            union[count, 0] = i - 1
            union[count, 1] = j - 1
            count += 1
        grid.cells[i, j] = 0
        grid.source_linked[i] = grid.target_linked[j] = False
    return count
