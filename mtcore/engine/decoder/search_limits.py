"""Choose on dev how widely a decoder searches."""

from collections.abc import Sequence
from dataclasses import replace

from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.tuning_pool import Lists, Objective
from mtcore.errors import log
from mtcore.formats.moses_ini import System
from mtcore.text.tokens import Sentence

_POP_LIMITS = (40, 60, 80, 120, 160)
_POPS_PER_STACK_ENTRY = 4
_TOLERANCE = 0.1
_FEWEST_UNITS = 15_000
"""Words for BLEU, or characters for chrF. With fewer, chance can hide the loss of a whole point."""


def quickest(decoder: Decoder, targets: Sequence[Sequence[Sentence]], metric: str) -> System:
    """The decoder's system with the lowest pop limit that loses at most 0.1 of the metric."""
    widest = decoder.system
    objective = Objective(metric, decoder.vocabulary, targets)
    if objective.units < _FEWEST_UNITS:
        return widest

    def score(system: System) -> float:
        decoder.system = system
        found = objective.score(Lists.decode(decoder, decoder.vector(system.weights), 1))
        log.info("With a pop limit of %d, dev %s is %.2f", system.pop_limit, metric, found)
        return found

    least = score(widest) - _TOLERANCE
    narrower = (
        replace(widest, pop_limit=limit, stack_size=limit // _POPS_PER_STACK_ENTRY)
        for limit in _POP_LIMITS
    )
    return next((system for system in narrower if score(system) >= least), widest)
