"""The models that guide the search over a list's bag, and the weights that it starts from."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from mtcore.errors import LopsideError
from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import NotedWeights, Weights, notes_of
from mtcore.text.tokens import Sentence
from rescoring.lists.added_features import (
    CHOSEN,
    COVERED,
    DRAFTED,
    LENGTH,
    POSTERIOR,
    REPEATED,
    UNLISTED,
)
from rescoring.lists.list_batches import Batch
from rescoring.lists.pooling import count_decoders, decoder_of
from rescoring.models.model_table import feature_names
from rescoring.search.list_bags import LONGER, ORDER
from rescoring.wordmodel import BagChooser, Drafter, Linker, WordModel, kinds_of

_SPREAD = 0.6
"""The standard deviation of the sharpened totals in a typical list."""
_TIED = 1e-9
_UNNOTED: dict[str, Any] = {"drafts": 8, "sharpness": 1.0, "heuristic": 0.0}
"""What a file of weights means if it has no notes."""
_OPTIONAL = (REPEATED, COVERED)
"""Features that a file of weights may lack."""


def drafts_of(weights: Weights) -> int:
    """How many drafts the search had when these weights were tuned."""
    return (_UNNOTED | notes_of(weights))["drafts"] if DRAFTED in weights else 0


class Guides(NamedTuple):
    """All that a search weighs."""

    models: dict[str, WordModel]
    """By the names of their features."""
    drafts: int = 0
    """How many translations the first `Drafter` adds."""
    decoders: int = 1
    """How many pooled decoders have posteriors of their own."""
    chooser: WordModel | None = None
    """The first `BagChooser`, as a model that reads the list's likely words."""
    sharpness: float = 1.0
    """What the totals are multiplied by, before their softmax gives the posteriors."""
    heuristic: float = 1.2
    """The weight of what a prefix can expect of the words that it has not used."""

    @classmethod
    def among(cls, models: Sequence[WordModel], drafts: int = 0) -> "Guides":
        """The models that can guide a search: not one that reads a bag, and must use it all."""
        named = zip(feature_names(kinds_of(models)), models, strict=True)
        usable = {n: m for n, m in named if m.traits.goes_left_to_right and m.traits.reads != "bag"}
        choosers = (cast(BagChooser, m).choosing() for m in models if m.traits.can_choose)
        return cls(usable, drafts, chooser=next(choosers, None))

    @property
    def linker(self) -> Linker | None:
        """The first model that can say how much of the source a sentence covers."""
        return next((cast(Linker, m) for m in self.models.values() if m.traits.can_link), None)

    def for_lists(self, lists: Sequence[NbestList]) -> "Guides":
        """The guides for lists like these, whatever the scale of their totals."""
        own = ([e.total for e in entries if not decoder_of(e)] for entries in lists)
        spreads = [spread for totals in own if totals and (spread := np.std(totals)) > _TIED]
        sharpness = _SPREAD / float(np.median(spreads)) if spreads else 1.0
        return self._replace(decoders=count_decoders(lists), sharpness=sharpness)

    def noted(self, weights: Weights) -> Weights:
        """The weights, with what a search by them must repeat of their tuning."""
        return NotedWeights(
            weights,
            {"drafts": self.drafts, "sharpness": self.sharpness, "heuristic": self.heuristic},
        )

    def for_weights(self, weights: Weights) -> "Guides":
        """The guides as they were when the weights were tuned."""
        decoders = len(weights.get(POSTERIOR, ())) // ORDER or 1
        notes = _UNNOTED | notes_of(weights)
        return self._replace(
            decoders=decoders, sharpness=notes["sharpness"], heuristic=notes["heuristic"]
        )

    def drafts_for(self, batch: Batch) -> Sequence[list[Sentence]] | None:
        if not (self.drafts and batch.sources):
            return None
        model = next(model for model in self.models.values() if model.traits.can_draft)
        drafts = batch.drafts or cast(Drafter, model).drafts(batch.sources, self.drafts)
        if not batch.kept:
            return drafts
        return [
            list(map(kept.without_foreign, own))
            for kept, own in zip(batch.kept, drafts, strict=True)
        ]

    def start_weights(self) -> Weights:
        """Where tuning starts. The models that read the source count for most, and share that."""
        readers = sum(model.traits.reads == "source" for model in self.models.values())
        models: Weights = {
            name: (1 / readers if model.traits.reads == "source" else 0.2,)
            for name, model in self.models.items()
        }
        models |= {CHOSEN: (0.2,)} if self.chooser else {}
        models |= self._against_omissions(4.0) | {REPEATED: (-2.0,)}
        if not self.drafts:
            return models | self._of_lists(0.5, 0.5, -0.3) | {LENGTH: (0.5,)}
        drafts: Weights = {DRAFTED: (1.0, 0.3, 0.3, 0.3), LENGTH: (0.3,)}
        return models | self._of_lists(1.5, 0.4, 0.0) | drafts

    def starts(self) -> list[Weights]:
        """Those that tuning tries, for models that are better than the decoder, as good, or worse.

        The last hardly leaves the list's n-grams, so it only splices their phrases.
        """
        first = self.start_weights()
        even = self._of_lists(1.5, 0.2, -0.3) | {LENGTH: (1.7,)}
        even |= {DRAFTED: (0.2,) * ORDER} if self.drafts else {}
        splicing = self._of_lists(2.0, 1.0, -4.0) | {LENGTH: (1.0,)}
        wary = first | self._against_omissions(1.5)
        return [first, wary | even, wary | splicing]

    def _against_omissions(self, weight: float) -> Weights:
        return {COVERED: (weight,)} if self.linker else {}

    def _of_lists(self, word: float, longer: float, unlisted: float) -> Weights:
        """The weights of the list's own features, of which each decoder has an equal share."""
        shares = tuple(weight / self.decoders for weight in (word, *[longer] * LONGER))
        return {POSTERIOR: shares * self.decoders, UNLISTED: (unlisted,) * LONGER}

    def completed(self, weights: Weights) -> Weights:
        """Stored weights, with 0 for the features that they may lack. They must suit the guides."""
        expected = self.start_weights()
        weights = {name: (0.0,) for name in _OPTIONAL if name in expected} | weights
        if {n: len(v) for n, v in weights.items()} != {n: len(v) for n, v in expected.items()}:
            raise LopsideError(
                f"The weights are for {', '.join(weights)}, but this search has "
                f"{', '.join(expected)}. Give what `lopside nbest tune-search` wrote for the same "
                "models and --drafts."
            )
        return weights
