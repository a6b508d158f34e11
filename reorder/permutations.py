"""Permutations, as rows in which item k is the source index placed at position k."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from mtcore.errors import line_error, match_lengths
from mtcore.formats.links import check_links, parse_links, read_user_links, write_links
from mtcore.io.reading import name_of, read_lines
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence, check_lengths, read_sentences, write_sentences
from third_party.preparation import Preparation

Item = TypeVar("Item")

_AS_GIVEN = Preparation(form="given")


def identity(lengths: Sequence[int] | Array) -> Ragged:
    rows = Ragged.from_lengths(np.empty(int(np.sum(lengths)), np.int32), lengths)
    return rows.with_values(rows.positions().astype(np.int32))


def sort_rows(keys: Ragged) -> Ragged:
    """The orders that sort each row, stably."""
    rows = keys.row_numbers()
    order = np.lexsort((keys.values, rows)) - keys.offsets[rows]
    return keys.with_values(order.astype(np.int32))


def invert(orders: Ragged) -> Ragged:
    """Each source index's new position: the orders that undo these."""
    return sort_rows(orders)


def permute(rows: Sequence[Sequence[Item]], orders: Ragged) -> list[list[Item]]:
    return [[row[index] for index in order] for row, order in zip(rows, orders.rows(), strict=True)]


def permute_values(rows: Ragged, orders: Ragged) -> Ragged:
    return rows.with_values(rows.values[orders.values + orders.offsets[orders.row_numbers()]])


def permute_links(links: Ragged, orders: Ragged) -> Ragged:
    """The links of the reordered source, sorted."""
    rows = links.row_numbers()
    moved = invert(orders).values[orders.offsets[rows] + links.values[:, 0]]
    order = np.lexsort((links.values[:, 1], moved, rows))
    return links.with_values(np.column_stack([moved, links.values[:, 1:]])[order])


def read_orders(path: Path) -> Ragged:
    rows = []
    for number, items in enumerate(read_sentences(path), 1):
        if set(items) != set(map(str, range(len(items)))):
            remedy = "Give the output of `lopside apply --format order`."
            raise line_error(path, number, f"not a permutation of 0 to {len(items) - 1}. {remedy}")
        rows.append(list(map(int, items)))
    return Ragged.from_rows(rows)


def write_orders(path: Path | None, orders: Ragged) -> None:
    write_sentences(path, (map(str, order) for order in orders.rows()))


def permute_file(
    orders: Path,
    source: Path | None,
    output: Path | None,
    is_links: bool = False,
    inverse: bool = False,
    encoding: str = "utf-8",
    one_based: bool | None = None,
) -> None:
    """Apply a file of orders, or their inverses, to links or to any file of tokens."""
    moves = invert(read_orders(orders)) if inverse else read_orders(orders)
    if is_links:
        lines = read_user_links(source, encoding, one_based, [list(moves.rows())])
        links = parse_links(lines, name_of(source), keep_possible=True)
        check_links(links, name_of(source), orders, list(moves.rows()))
        write_links(output, permute_links(links, moves))
    else:
        rows = counted_rows(read_lines(source, encoding), name_of(source), moves, orders)
        write_sentences(output, permute(rows, moves))


def counted_rows(lines: list[str], name: object, orders: Ragged, origin: object) -> list[Sentence]:
    """The tokens of a file that must have one for each item of the orders."""
    lengths = orders.lengths.tolist()
    match_lengths((origin, list(orders.rows())), (name, lines))
    lines += [""] * (len(lengths) - len(lines))
    rows = list(map(_AS_GIVEN.labelled_tokens, lines, lengths))
    check_lengths(rows, name, lengths, origin)
    return rows
