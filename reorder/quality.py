"""Reordering quality against the target order that word links imply, in percentages."""

from collections.abc import Sequence, Sized
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.formats.bitext import read_side
from mtcore.formats.links import check_links, parse_links, read_user_links, tokens_needed
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import kernel
from mtcore.metrics.bleu import corpus_bleu
from mtcore.text.tokens import counting_split, normal_form, split_lines, split_words
from mtcore.text.unicode_forms import standard_token
from mtcore.text.vocabulary import encode
from reorder.oracle import UNLINKED, oracle_orders, target_keys
from reorder.permutations import counted_rows, identity, permute_values, read_orders


class Quality(NamedTuple):
    """How near an order is to the target's.

    Only linked words count, each at its median link. Words that tie may be in any order.
    """

    uncrossed: float  # the net share of crossing pairs removed, over the corpus
    tau: float  # Kendall's tau as the share of uncrossed pairs, averaged over sentences
    fuzzy: float  # fuzzy reordering score: the mean share of neighbours in target sequence
    precision: float  # of the swapped pairs
    recall: float


def order_quality(orders: Ragged, links: Ragged) -> Quality:
    return quality_by_keys(orders, target_keys(orders.lengths, links))


def quality_by_keys(orders: Ragged, keys: Ragged) -> Quality:
    (crossed, fixed, broken), (taus, fuzzies, sentences) = _count(orders, keys.values)
    tau = taus / max(sentences, 1)
    fuzzy = fuzzies / max(sentences, 1)
    precision = fixed / max(fixed + broken, 1)
    recall = fixed / max(crossed, 1)
    shares = (fixed - broken) / max(crossed, 1), tau, fuzzy, precision, recall
    return Quality(*(100 * share for share in shares))


def order_bleu(words: Ragged, orders: Ragged, links: Ragged, rule: str = "paper") -> float:
    """BLEU of the reordered word ids against German′."""
    oracle = oracle_orders(orders.lengths, links, rule)
    return corpus_bleu(permute_values(words, orders), permute_values(words, oracle))


def evaluate_files(
    links: Path,
    orders: Path | None,
    source: Path | None,
    rule: str,
    encoding: str,
    one_based: bool | None = None,
) -> dict[str, float]:
    """The quality of a file of orders, or of the unchanged order, and `bleu` against German′.

    Without the source text, BLEU takes all the words of a sentence to differ.
    """
    moves = read_orders(orders) if orders else None
    lines = read_side(source, "source", encoding) if source else None
    rows: Sequence[Sized] | None = (
        list(moves.rows()) if moves else lines and split_lines(lines, split_words)
    )
    linked = parse_links(read_user_links(links, encoding, one_based, [rows] if rows else []), links)
    if moves is None:
        lengths = tokens_needed(linked)[0]
        if lines is not None:
            lengths = list(map(len, split_lines(lines, counting_split(lines, lengths))))
        moves = identity(lengths)
    check_links(linked, links, orders or source, list(moves.rows()))
    words = identity(moves.lengths)
    if lines is not None:
        text = counted_rows(lines, source, moves, orders)
        words, _ = encode(text, lambda token: normal_form(standard_token(token)))
    return order_quality(moves, linked)._asdict() | {"bleu": order_bleu(words, moves, linked, rule)}


@kernel
def _count(orders: Ragged, keys: Array) -> tuple[tuple[int, int, int], tuple[float, float, int]]:
    crossed = fixed = broken = sentences = 0
    taus = fuzzies = 0.0
    for sentence in range(len(orders.offsets) - 1):
        start = orders.offsets[sentence]
        end = orders.offsets[sentence + 1]
        words = [word for word in orders.values[start:end] if keys[start + word] != UNLINKED]
        walk = [keys[start + word] for word in words]
        if len(words) < 2:
            continue
        wrong = 0
        for second in range(len(words)):
            for first in range(second):
                is_wrong = walk[first] > walk[second]
                swapped = words[first] > words[second]
                is_fixed = swapped and walk[first] < walk[second]
                wrong += is_wrong
                fixed += is_fixed
                broken += swapped and is_wrong
                crossed += is_fixed or (is_wrong and not swapped)
        taus += 1 - 2 * wrong / (len(words) * (len(words) - 1))
        fuzzies += _in_sequence(walk) / (len(words) + 1)
        sentences += 1
    return (crossed, fixed, broken), (taus, fuzzies, sentences)


@kernel
def _in_sequence(walk: list[float]) -> int:
    """The number of adjacent keys, sentence edges included, that are also adjacent when sorted."""
    count = 0
    previous = -np.inf
    for step in range(len(walk) + 1):
        key = walk[step] if step < len(walk) else np.inf
        skips = key < previous
        for other in walk:
            skips |= previous < other < key
        count = count + (not skips)
        previous = key
    return count
