"""The features of the lists that a rescorer was fitted on, and the check of other lists by them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mtcore.errors import LopsideError
from mtcore.formats.moses_ini import UNKNOWN_PENALTY
from mtcore.formats.nbest import NbestList, Notation, systems_of
from rescoring.lists.feature_matrix import may_lack

_POOL = "a pool's systems"


class ListFeatures(NamedTuple):
    """Each feature stands with its number of values, as in `TranslationModel0[4]`."""

    always: list[str]
    ever: list[str]

    @classmethod
    def of(cls, lists: Iterable[NbestList]) -> "ListFeatures":
        """The features of some lists.

        A pool's features count as one, since its weights match its systems by their names.
        """
        counts = Counter[tuple[str, int]]()
        size = 0
        for entries in filter(None, lists):
            if systems_of(entries):
                return cls([_POOL], [_POOL])
            counts.update((n, len(v)) for entry in entries for n, v in entry.features.items())
            size += len(entries)
        shares = {f"{name}[{width}]": count / size for (name, width), count in counts.items()}
        return cls([label for label, share in shares.items() if share == 1], list(shares))

    def check(self, lists: list[NbestList], name: str) -> None:
        """Refuse lists that lack one of these features, or that have a dense one more."""
        notations: set[Notation] = {entries[0].layout.notation for entries in lists if entries}
        given = ListFeatures.of(lists)
        missing = (label for label in self.always if label not in given.ever)
        surplus = (label for label in given.always if label not in self.ever)
        faults = [f"lacks {label}" for label in missing if _name(label) != UNKNOWN_PENALTY]
        faults += [f"has {label}" for label in surplus if not may_lack(_name(label), notations)]
        if faults and notations:
            fitted = ", ".join(self.always) or "no features"
            raise LopsideError(
                f"{name} {faults[0]}, but the rescorer was fitted on lists with {fitted}. "
                "Give lists of the same system, or fit a rescorer for this one."
            )


def _name(label: str) -> str:
    return label.rpartition("[")[0]
