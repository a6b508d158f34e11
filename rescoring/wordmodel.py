"""The protocol of a word-ordering model. All scores are natural logs."""

from collections.abc import Sequence
from typing import Protocol

from mtcore.arrays import Array
from mtcore.text import Sentence


class Prefixes(Protocol):
    """A model's state for some partial orders of each bag in a batch."""

    def next_scores(self) -> Array:
        """[bag, prefix, slot]: the score of the slot's word coming next, if it is unused."""

    def extend(self, parents: Array, slots: Array) -> "Prefixes":
        """New prefix [bag, k] is the old prefix `parents[bag, k]` and then `slots[bag, k]`."""

    def end_scores(self) -> Array:
        """[bag, prefix]: the score of ending here."""


class WordModel(Protocol):
    def score(self, sentences: Sequence[Sentence]) -> Array:
        """Each sentence's score, which is the sum of its step scores."""

    def begin(self, bags: Sequence[Sentence]) -> Prefixes:
        """One empty prefix for each bag. The bags have one size, and their order says nothing."""
