"""The second half of rescoring: choose one hypothesis from each list, by tuned weights."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import Weights
from mtcore.tuning.mert import best_in_groups
from rescoring.lists.feature_matrix import Table
from rescoring.lists.references import AS_IT_IS
from rescoring.selection.bayes_risk import features_of, final_scores


class Chooser(NamedTuple):
    """Final weights, with the notes of how they were tuned."""

    weights: Weights
    left_out: Sequence[str] = ()
    """Features that did not help on dev. The hypotheses that they mark as new go with them."""

    def choose(self, lists: Iterable[NbestList]) -> list[str]:
        """The text of each list's best hypothesis."""
        return self.choose_in(self.table_of(lists))

    def table_of(self, lists: Iterable[NbestList]) -> Table:
        return Table.of(lists, sparse=features_of(self.weights))

    def choose_in(self, table: Table) -> list[str]:
        """As `choose`. A feature that none of these hypotheses has is 0, as it was on dev."""
        return [text for text, _ in self.best_in(table)]

    def best_in(self, table: Table) -> list[tuple[str, float]]:
        """The text and the score of each list's best hypothesis."""
        table = table.without(self.left_out).with_zeros(features_of(self.weights))
        scores = final_scores(table, self.weights, AS_IT_IS.rules_for(self.weights, table.texts))
        return [(table.texts[k], scores.item(k)) for k in best_in_groups(scores, table.offsets)]
