"""Translate several of the reorderer's best orders, so that a wrong move can be taken back."""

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
    sentences = [
        split_tokens(preparation.encode([words[position] for position in order]))
        for words, found in zip(map(preparation.recase, text.words), orders, strict=True)
        for _, order in found
    ]
    best = (entries[0] for entries in decode(sentences, None, 1))
    return [[next(best).with_features({ORDER: [s.score]}) for s in found] for found in orders]


def _orders(text: Text, model: Reorderer, count: int) -> list[list[Scored]]:
    """The best orders of each sentence, the model's own first. An over-long one has no other."""
    firsts = model.orders(*text)
    orders = [[Scored(0.0, tuple(order))] for order in firsts.rows()]
    rows = np.flatnonzero((text.lengths > 1) & (text.lengths <= MAX_TOKENS)).tolist()
    for row, problem in zip(rows, model.problems(text.take(rows)), strict=True):
        orders[row] = best_orders(problem, firsts.row(row), count)
    return orders
