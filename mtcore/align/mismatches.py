"""Find the pairs whose sides do not translate each other, by how little of them is linked."""

import numpy as np

from mtcore.kernels.arrays import Array, Ragged

_LEAST_OF_MEDIAN = 0.65
_FEWEST_TOKENS = 8
"""On both sides together. A shorter pair may lack links only because its words are rare."""


def mismatched(links: Ragged, tokens: Array) -> Array:
    """Whether each pair, of so many tokens, has a far smaller share linked than most pairs."""
    linked = [len({f for f, _ in row}) + len({e for _, e in row}) for row in links.rows()]
    shares = linked / np.maximum(tokens, 1)
    return (shares < _LEAST_OF_MEDIAN * np.median(shares)) & (tokens >= _FEWEST_TOKENS)
