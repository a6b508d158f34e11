"""The translation systems that `FullExperiment` compares."""

from typing import NamedTuple

from mtcore.errors import LopsideError


class SystemDesign(NamedTuple):
    name: str
    subject: str  # what the report's verdict calls it
    reordered: bool = False  # the source is reordered before translation
    msd: bool = True  # the decoder has lexicalised reordering: monotone, swap or discontinuous
    lop_feature: bool = False  # the reorderer's matrix is a feature of the decoder
    rescored: bool = False
    is_default: bool = True  # it is built when no system is named

    @property
    def verdict_rank(self) -> tuple[bool, ...]:
        """The report leads with plain reordering, and ends with the systems that lack MSD."""
        return not self.msd, not self.reordered, self.rescored

    @property
    def uses_reorderer(self) -> bool:
        return self.reordered or self.lop_feature


_IN_PLACE_OF_MSD = "Reordering in place of MSD (reordered-distance)"
_INSIDE_DECODER = "The reordering model inside the decoder (lop-feature)"
_RESCORING_ALONE = "Rescoring with no reordering"
BASELINE = SystemDesign("original-msd", "The baseline")
SYSTEMS = (
    BASELINE,
    SystemDesign("original-distance", "Dropping MSD (original-distance)", msd=False),
    SystemDesign("reordered-distance", _IN_PLACE_OF_MSD, reordered=True, msd=False),
    SystemDesign("reordered-msd", "Reordering", reordered=True),
    SystemDesign("lop-feature", _INSIDE_DECODER, lop_feature=True),
    SystemDesign("original-rescored", _RESCORING_ALONE, rescored=True, is_default=False),
    SystemDesign("rescored", "Reordering with rescoring", reordered=True, rescored=True),
)


def choose_systems(names: str, has_lop_feature: bool) -> list[SystemDesign]:
    """The baseline and the named systems, or with no names the default ones."""
    possible = {s.name: s for s in SYSTEMS if has_lop_feature or not s.lop_feature}
    asked = names.replace(",", " ").split() or [n for n in possible if possible[n].is_default]
    if impossible := [name for name in asked if name not in possible]:
        problem = f"Cannot build the system {impossible[0]!r}"
        raise LopsideError(f"{problem}. Choose from {', '.join(possible)}.")
    return [system for name, system in possible.items() if name in (BASELINE.name, *asked)]
