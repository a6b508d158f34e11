"""The models that guide the search over a list's bag, and the weights that it starts from."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from mtcore.errors import LopsideError
from mtcore.formats.weights import Weights
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import Sentence
from rescoring.lists.added_features import DRAFTED, LENGTH, POSTERIOR, UNLISTED
from rescoring.models.model_table import feature_names
from rescoring.search.list_bags import ORDER
from rescoring.wordmodel import Drafter, WordModel, kinds_of


class Guides(NamedTuple):
    """The models of a search, by feature name, and how many drafts the first `Drafter` adds."""

    models: dict[str, WordModel]
    drafts: int = 0

    @classmethod
    def among(cls, models: Sequence[WordModel], drafts: int = 0) -> "Guides":
        """The models that can guide a search: not one that reads a bag, and must use it all."""
        named = zip(feature_names(kinds_of(models)), models, strict=True)
        usable = {n: m for n, m in named if m.traits.goes_left_to_right and m.traits.reads != "bag"}
        return cls(usable, drafts)

    def draft(self, sources: Sequence[Sentence]) -> list[list[Sentence]]:
        model = next(model for model in self.models.values() if model.traits.can_draft)
        drafts = cast(Drafter, model).drafts(sources, self.drafts)
        return [list(map(whole_words, sentences)) for sentences in drafts]

    def start_weights(self) -> Weights:
        """Where tuning starts. A model that reads the source counts for more."""
        models = {n: (1.0 if m.traits.reads == "source" else 0.2,) for n, m in self.models.items()}
        if not self.drafts:
            lists = {POSTERIOR: (0.5,) * ORDER, UNLISTED: (-0.3,) * (ORDER - 1)}
            return models | lists | {LENGTH: (0.5,)}
        lists = {POSTERIOR: (1.5, 0.4, 0.4, 0.4), UNLISTED: (0.0,) * (ORDER - 1)}
        return models | lists | {DRAFTED: (1.0, 0.3, 0.3, 0.3), LENGTH: (0.3,)}

    def starts(self) -> list[Weights]:
        """Those that tuning tries, for models that are better than the decoder, as good, or worse.

        The last hardly leaves the list's n-grams, so it only splices their phrases.
        """
        first = self.start_weights()
        longer = ORDER - 1
        even: Weights = {POSTERIOR: (1.5,) + (0.2,) * longer, UNLISTED: (-0.3,) * longer}
        even |= {LENGTH: (1.7,)} | ({DRAFTED: (0.2,) * ORDER} if self.drafts else {})
        splicing: Weights = {POSTERIOR: (2.0,) + (1.0,) * longer, UNLISTED: (-4.0,) * longer}
        return [first, first | even, first | splicing | {LENGTH: (1.0,)}]

    def check(self, weights: Weights) -> None:
        expected = self.start_weights()
        if {n: len(v) for n, v in weights.items()} != {n: len(v) for n, v in expected.items()}:
            raise LopsideError(
                f"The weights are for {', '.join(weights)}, but this search has "
                f"{', '.join(expected)}. Give what `lopside nbest tune-search` wrote for the same "
                "models and --drafts."
            )
