"""Keep a system's output as long as it was, once dev has joined its training text.

Text like dev then costs the models far less, so the tuned word penalty can double the output.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mtcore.errors import log
from mtcore.formats.moses_ini import WORD_PENALTY, System, write_ini
from mtcore.text.subword_marks import WORD_START
from mtcore.text.tokens import read_sentences
from tasks.framework.stage import Value
from tasks.stages.translation import DecoderParts, DecoderSystem

_FIRST_STEP = 0.04  # of weights whose sizes add up to 1
_MOST_TRIES = 8
_TOLERANCE = 0.01


class HoldLength(DecoderSystem):
    """Parts that know most of dev, with the word penalty that holds the length of the rest.

    No reference counts: the length to hold is that of the `first` system's own output.
    """

    first: DecoderSystem = Value()

    uses_threads = True

    def build(self, folder: Path) -> None:
        first = self.first.read()
        system = self.parts.like(first)
        wanted = self._length(self.first.parts, first)

        def shifted(shift: float) -> System:
            penalty = (first.weights[WORD_PENALTY][0] + shift,)
            return replace(system, weights={**system.weights, WORD_PENALTY: penalty})

        def excess(shift: float) -> float:
            found = self._length(self.parts, shifted(shift)) / max(wanted, 1) - 1
            log.info(
                "With %+.3f more word penalty, the length changes by %+.1f%%", shift, 100 * found
            )
            return found

        write_ini(shifted(falling_root(excess) if wanted else 0), folder / "moses.ini")

    def _length(self, parts: DecoderParts, system: System) -> int:
        """The characters in a system's translation of the spared sentences."""
        source = parts.tables.source
        rows = source.preprocessing.corpus.spared_rows
        sentences, matrices = read_sentences(source.folder / "dev"), parts.matrices("dev")
        decode = parts.tables.engine.start(system, self.workspace.threads)
        lists = decode([sentences[k] for k in rows], matrices and [matrices[k] for k in rows], 1)
        return sum(len("".join(best.tokens).replace(WORD_START, "")) for best, *_ in lists)


def falling_root(function: Callable[[float], float]) -> float:
    """Where a falling function is nearest to 0: steps double until they pass it, and then halve."""
    values = {0.0: function(0.0)}
    step = _FIRST_STEP
    while min(map(abs, values.values())) > _TOLERANCE and len(values) < _MOST_TRIES:
        below = max((x for x, value in values.items() if value > 0), default=None)
        above = min((x for x, value in values.items() if value < 0), default=None)
        if below is not None and above is not None:
            point = (below + above) / 2
        else:
            point = max(values) + step if above is None else min(values) - step
            step *= 2
        if point in values:
            break
        values[point] = function(point)
    return min(values, key=lambda x: (round(abs(values[x]), 2), abs(x)))
