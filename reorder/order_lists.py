"""Translate several of the reorderer's best orders, so that a wrong move can be taken back."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from mtcore.engine.engine_protocol import Decoding
from mtcore.formats.nbest import NbestList
from mtcore.text.tokens import MAX_TOKENS, split_tokens
from reorder.examples import Text
from reorder.lop.kbest import Scored, best_orders
from reorder.reorderer import Reorderer
from third_party.preparation import Preparation

ORDER = "Order0"
"""The feature that is the reorderer's score of an order."""


def translate_orders(
    text: Text, model: Reorderer, count: int, preparation: Preparation, decode: Decoding
) -> list[NbestList]:
    """For each sentence, the best translation of each order."""
    orders = _orders(text, model, count)
    found = _translate(text, orders, preparation, decode, 1)
    return [[entry for entries in lists for entry in entries] for lists in found]


def translate_next_orders(
    text: Text, model: Reorderer, count: int, preparation: Preparation, decode: Decoding, size: int
) -> list[NbestList]:
    """For each sentence, a list of about `size` from all those orders but the best, best first."""
    orders = [
        [Scored(score - best.score, order) for score, order in others]
        for best, *others in _orders(text, model, count)
    ]
    found = _translate(text, orders, preparation, decode, math.ceil(size / (count - 1)))
    return [sorted(chain(*lists), key=lambda entry: -entry.total) for lists in found]


def _translate(
    text: Text, orders: list[list[Scored]], preparation: Preparation, decode: Decoding, size: int
) -> Iterator[list[NbestList]]:
    """For each sentence, the list of each of its orders, with that order's score."""
    sentences = [
        split_tokens(preparation.encode([words[position] for position in order]))
        for words, found in zip(map(preparation.recase, text.words), orders, strict=True)
        for _, order in found
    ]
    lists = iter(decode(sentences, None, size))
    for row, found in enumerate(orders):
        yield [
            [entry._replace(sentence=row).with_features({ORDER: [score]}) for entry in next(lists)]
            for score, _ in found
        ]


def _orders(text: Text, model: Reorderer, count: int) -> list[list[Scored]]:
    """The best orders of each sentence, the model's own first. An over-long one has no other."""
    firsts = model.orders(*text)
    orders = [[Scored(0.0, tuple(order))] for order in firsts.rows()]
    rows = np.flatnonzero((text.lengths > 1) & (text.lengths <= MAX_TOKENS)).tolist()
    for row, problem in zip(rows, model.problems(text.take(rows)), strict=True):
        orders[row] = best_orders(problem, firsts.row(row), count)
    return orders
