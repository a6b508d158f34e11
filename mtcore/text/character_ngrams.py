"""Compare texts by their character n-grams, which serve where few whole words recur."""

from collections.abc import Sequence

import numpy as np

from mtcore.kernels.arrays import Array, offsets_of

_BITS = 19
_SCRAMBLE = np.uint32(2_654_435_761)
_LIKENESS_ORDER = 4
_NEUTRAL_NGRAMS = 10
"""Added to each line, so that a short one is not extreme by chance."""
_SHARE_TO_KEEP = 1 / 3


def profile(text: str, order: int) -> Array:
    """The share of the text's n-grams that falls in each hash bucket."""
    counts = _counts(text, order)
    return counts.astype(np.float32) / max(int(counts.sum()), 1)


def resembling(lines: Sequence[str], dev: Sequence[str]) -> list[int]:
    """The rows of the third of the lines that is most like dev, or all if they are of dev's kind.

    Half of dev sets the measure (after Moore and Lewis 2010). The other half shows what it gives
    for text of that kind.
    """
    own, wanted = (_counts(_joined(text), _LIKENESS_ORDER) for text in (lines, dev[::2]))
    log_odds = np.log((wanted + 1) / (own * wanted.sum() / max(own.sum(), 1) + 1))
    scores = _mean_scores(lines, log_odds)
    least = np.quantile(scores, 1 - _SHARE_TO_KEEP)
    differs = len(dev) > 1 and np.median(_mean_scores(dev[1::2], log_odds)) > least
    return np.flatnonzero((scores >= least) | (not differs)).tolist()


def _mean_scores(lines: Sequence[str], by_bucket: Array) -> Array:
    lengths = np.array([len(line.lower()) + 1 for line in lines])
    scores = by_bucket[_buckets(_joined(lines), _LIKENESS_ORDER)]
    return np.add.reduceat(scores, offsets_of(lengths)[:-1]) / (lengths + _NEUTRAL_NGRAMS)


def _joined(lines: Sequence[str]) -> str:
    """The lines as one text, in which an n-gram starts at each of their characters."""
    return "".join(f" {line.lower()}" for line in lines) + " " * (_LIKENESS_ORDER - 1)


def _counts(text: str, order: int) -> Array:
    return np.bincount(_buckets(text, order), minlength=1 << _BITS)


def _buckets(text: str, order: int) -> Array:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    hashes = codes * _SCRAMBLE
    for place in range(1, order):
        hashes = (hashes[:-1] + codes[place:]) * _SCRAMBLE
    return hashes >> (32 - _BITS)
