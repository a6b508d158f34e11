"""Settings of the rescoring stage, apart from its code so that naming them does not load torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bag2seqTraining:
    width: int = 128
    passes: int = 3
    seed: int = 1


@dataclass(frozen=True)
class Expansion:
    """How to re-permute the best hypotheses of each list."""

    top: int = 3
    beam: int = 5
    max_shift: int = 6
    """No word moves further than this many places."""
