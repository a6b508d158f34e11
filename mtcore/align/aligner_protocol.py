"""The aligner protocol, and alignment of text with any aligner."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mtcore.align.symmetrize import HEURISTICS, symmetrize
from mtcore.errors import log, require_same_length
from mtcore.kernels.arrays import Ragged
from mtcore.settings import setting
from mtcore.text.tokens import MAX_TOKENS, Sentence, normal_form
from mtcore.text.vocabulary import encode
from mtcore.variants import Job, Variant

MAX_ALIGNED_TOKENS = 4 * MAX_TOKENS


class Aligner(Variant):
    symmetrize: str = setting(HEURISTICS[-1], "how to merge the two directions", choices=HEURISTICS)

    def align(self, source: Ragged, target: Ragged, job: Job) -> tuple[Ragged, Ragged]:
        """Forward and reverse links, both as source-target, for word ids with no empty row."""
        raise NotImplementedError


def align(
    source: Sequence[Sentence],
    target: Sequence[Sentence],
    aligner: Aligner,
    threads: int = 1,
    log_folder: Path | None = None,
) -> Ragged:
    """Symmetrised links for each pair, whatever its letter case.

    A pair with an empty or enormous side gets no links, and never reaches the aligner.
    """
    require_same_length(("the source", len(source)), ("the target", len(target)))
    sides = [encode(side, normal_form)[0] for side in (source, target)]
    lengths = np.array([side.lengths for side in sides])
    usable = np.flatnonzero(((lengths > 0) & (lengths <= MAX_ALIGNED_TOKENS)).all(axis=0))
    if len(usable) < len(source):
        message = "%d pairs get no links: a side is empty or has over %d tokens"
        log.warning(message, len(source) - len(usable), MAX_ALIGNED_TOKENS)
    counts = np.zeros(len(source), np.int64)
    if not len(usable):
        return Ragged.from_lengths(np.empty((0, 2), np.int32), counts)
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(log_folder or Path(scratch), threads)
        directions = aligner.align(sides[0].take(usable), sides[1].take(usable), job)
    links = symmetrize(*directions, aligner.symmetrize)
    counts[usable] = links.lengths
    return Ragged.from_lengths(links.values, counts)
