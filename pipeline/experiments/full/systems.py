"""The translation systems that `FullExperiment` compares."""

from collections.abc import Sequence
from typing import NamedTuple

from mtcore.errors import LopsideError


class SystemDesign(NamedTuple):
    """What a system is made of."""

    name: str
    subject: str  # what the report's verdict calls it
    reordered: bool = False  # the source is reordered before translation
    msd: bool = True  # the decoder has lexicalised reordering: monotone, swap or discontinuous
    lop_feature: bool = False  # the reorderer's matrix is a feature of the decoder
    rescored: bool = False
    is_default: bool = True  # it is built when no system is named

    @property
    def verdict_rank(self) -> tuple[bool, ...]:
        """Its place among the verdicts: plain reordering first, and systems with no MSD last."""
        return not self.msd, not self.reordered, self.rescored

    @property
    def uses_reorderer(self) -> bool:
        return self.reordered or self.lop_feature

    def trained_again(self) -> "SystemDesign":
        return self._replace(name=f"{self.name}-final", subject="Training on dev too")


NEXT_ORDERS = "next-orders"
"""In a pool, what the reordered system makes of the reorderer's next best orders."""
OTHER_SUBWORDS = "other-subwords"
"""In a pool, the baseline with each number of subwords that was tried and not chosen."""
USUAL_POOL = ("original-msd", "lop-feature", OTHER_SUBWORDS)

_IN_PLACE_OF_MSD = "Reordering in place of MSD (reordered-distance)"
_INSIDE_DECODER = "The reordering model inside the decoder (lop-feature)"
_RESCORING_ALONE = "Rescoring with no reordering"
SYSTEMS = (
    SystemDesign("original-msd", "The baseline"),
    SystemDesign("original-distance", "Dropping MSD (original-distance)", msd=False),
    SystemDesign("reordered-distance", _IN_PLACE_OF_MSD, reordered=True, msd=False),
    SystemDesign("reordered-msd", "Reordering", reordered=True),
    SystemDesign("lop-feature", _INSIDE_DECODER, lop_feature=True),
    SystemDesign("original-rescored", _RESCORING_ALONE, rescored=True, is_default=False),
    SystemDesign("rescored", "Reordering with rescoring", reordered=True, rescored=True),
)


def phrase_based_systems(has_lop_feature: bool) -> list[SystemDesign]:
    return [system for system in SYSTEMS if has_lop_feature or not system.lop_feature]


def end_to_end_systems(writes_lists: bool) -> list[SystemDesign]:
    """The systems of an end-to-end engine, which has no MSD model to name or to drop."""
    plain = (s._replace(name=s.name.removesuffix("-msd")) for s in SYSTEMS if "-msd" in s.name)
    rescored = (system for system in SYSTEMS if system.rescored)
    return [*plain, *(s._replace(is_default=s.is_default and writes_lists) for s in rescored)]


def choose_systems(names: str, designs: list[SystemDesign]) -> list[SystemDesign]:
    """The first design, which is the baseline, and the named ones or else the default ones."""
    possible = {design.name: design for design in designs}
    asked = names.replace(",", " ").split() or [n for n in possible if possible[n].is_default]
    if impossible := [name for name in asked if name not in possible]:
        problem = f"Cannot build the system {impossible[0]!r}"
        raise LopsideError(f"{problem}. Choose from {', '.join(possible)}.")
    return [system for name, system in possible.items() if name in (designs[0].name, *asked)]


def pooled_systems(names: Sequence[str], designs: list[SystemDesign]) -> list[SystemDesign]:
    """The named systems, whose lists are to join those of the decoder behind `rescored`.

    Of the usual ones, it takes those that the engine has.
    """
    others = {d.name: d for d in designs if not (d.rescored or (d.reordered and d.msd))}
    possible = [*others, NEXT_ORDERS, OTHER_SUBWORDS]
    impossible = [name for name in names if name not in possible]
    if impossible and tuple(names) != USUAL_POOL:
        problem = f"rescore_pool cannot take the system {impossible[0]!r}"
        raise LopsideError(f"{problem}. Choose from {', '.join(possible)}.")
    return [design for name, design in others.items() if name in names]
