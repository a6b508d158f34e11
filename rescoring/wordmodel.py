"""The protocol of a word-ordering model. All scores are natural logs.

A bag is a list of units: words, or several words with spaces between that move as one. Whatever
pieces a model cuts a unit into, the search sees it whole.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from mtcore.kernels.arrays import Array
from mtcore.text.tokens import Sentence

Sources = Sequence[Sentence] | None


class Traits(NamedTuple):
    """What a search needs to know about a word model."""

    kind: str
    reads: Literal["nothing", "bag", "source"]
    """What it sees beside the words so far."""
    history: int
    """How many last words stand for its state, when hypotheses recombine."""
    capacity: int = 16_384
    """How many prefixes it should hold at once."""
    goes_left_to_right: bool = True
    """Whether it can score a prefix. If not, it serves for rescoring and not in a search."""
    can_draft: bool = False
    """Whether it is a `Drafter`."""
    can_choose: bool = False
    """Whether it is a `BagChooser`."""
    can_link: bool = False
    """Whether it is a `Linker`."""


class Prefixes(Protocol):
    """A model's state for some partial orders of each bag in a batch."""

    def next_scores(self) -> Array:
        """[bag, prefix, slot]: the score of the slot's unit coming next, if it is unused.

        The part for a unit's later pieces may be an estimate, which `extend` corrects.
        """

    def extend(self, parents: Array, slots: Array) -> tuple["Prefixes", Array | float]:
        """New prefix [bag, k] is the old prefix `parents[bag, k]` and then `slots[bag, k]`.

        Bags past the end of `parents` are finished, and drop out. Also returns what to add to the
        scores that `next_scores` gave for those steps.
        """

    def end_scores(self) -> Array:
        """[bag, prefix]: the score of ending here."""


class WordModel(Protocol):
    """A model that scores sentences, and extends prefixes with the words of a bag."""

    @property
    def traits(self) -> Traits: ...

    def score(self, sentences: Sequence[Sentence], sources: Sources = None) -> Array:
        """Each sentence's score, which is the sum of its step scores."""

    def unigrams(self, units: Sequence[str]) -> Array:
        """Each unit's score out of context."""

    def begin(self, bags: Sequence[Sentence], sources: Sources = None) -> Prefixes:
        """One empty prefix for each bag. The order of a bag says nothing."""


class Drafter(WordModel, Protocol):
    """A word model that can also translate a source by itself."""

    def drafts(self, sources: Sequence[Sentence], count: int) -> list[list[Sentence]]:
        """For each source, its greedy translation and then samples, less any unknown words."""


class Linker(WordModel, Protocol):
    """A word model that can say which source words a translation's words come from."""

    def links(
        self, lists: Sequence[Sequence[Sentence]], sources: Sequence[Sentence]
    ) -> list[Array]:
        """For each source, its translations' soft links: [translation, word, source word]."""

    def bag_links(
        self, bags: Sequence[Sentence], sources: Sequence[Sentence]
    ) -> tuple[Array, Array]:
        """The soft links of units that have no place yet, as [bag, slot, source word].

        Also returns [bag, source word]: how much each one needs a translation, from 0 to 1.
        """


class BagChooser(WordModel, Protocol):
    """A word model that has also learnt from bags with words to spare and words missing."""

    def choosing(self) -> WordModel:
        """The model of a sentence given such a bag, which it takes in place of a source."""


def kinds_of(models: Sequence[WordModel]) -> list[str]:
    return [model.traits.kind for model in models]


def padded_bags(bags: Sequence[Sentence]) -> list[Sentence]:
    """Bags of one size. The search never chooses a slot that was added."""
    size = max(map(len, bags))
    return [bag + [""] * (size - len(bag)) for bag in bags]


Mix = Sequence[tuple[WordModel, float]]
"""Models and their weights in a log-linear combination."""
