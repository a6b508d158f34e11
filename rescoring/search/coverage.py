"""How much of its source a sentence translates, as a reward against omissions.

Each unit has a chance of translating each source word, wherever it stands. A sentence is paid for a
source word, by that word's importance, as far as any of its units translates it. So a second
translation of the same word earns almost nothing.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged


class Coverage(NamedTuple):
    """The search's `Prefixes` for the sources of some bags."""

    links: Array  # [bag, slot, source word]
    unpaid: Array  # [bag, prefix, source word]: the importance of what is still untranslated

    def next_scores(self) -> Array:
        return self.unpaid @ self.links.mT

    def extend(self, parents: Array, slots: Array) -> tuple["Coverage", float]:
        bags = np.arange(len(parents))[:, None]
        unpaid = self.unpaid[bags, parents] * (1 - self.links[bags, slots])
        return Coverage(self.links[: len(parents)], unpaid), 0.0

    def end_scores(self) -> Array:
        return np.zeros(self.unpaid.shape[:2])

    def totals(self, bag: int, paths: Ragged) -> Array:
        """[path, 1]: what the empty prefix gains by each path. Units outside the bag earn none."""
        slots = paths.grid(-1)
        missed = (1 - self.links[bag, slots]).prod(axis=1, where=slots[..., None] >= 0)
        return (1 - missed) @ self.unpaid[bag].T
