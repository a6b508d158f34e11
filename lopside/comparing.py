"""Compare translations."""

from collections.abc import Mapping, Sequence
from typing import Any

from mtcore.errors import LopsideError, require_same_length
from rescoring.compare_systems import compare as compare_statistics
from third_party.sacrebleu_scoring import Scoring


def compare(
    reference: Sequence[str],
    systems: Mapping[str, Sequence[str]],
    *,
    lowercase: bool = False,
    tokenizer: str = "13a",
    trials: int = 10_000,
    seed: int = 1,
) -> list[dict[str, Any]]:
    """A row for each system's lines, against the first system's, as `lopside compare --json`."""
    if not systems:
        raise LopsideError("There is nothing to compare. Give one system or more.")
    sizes = ((name, len(lines)) for name, lines in systems.items())
    require_same_length(("the reference", len(reference)), *sizes)
    scoring = Scoring([reference], lowercase, tokenizer)
    runs = [(name, [scoring.statistics(lines)]) for name, lines in systems.items()]
    return compare_statistics(runs, trials, seed)
