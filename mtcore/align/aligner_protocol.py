"""The aligner protocol, and alignment of text with any aligner."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mtcore.align.symmetrize import HEURISTICS, symmetrize
from mtcore.errors import LopsideError, log, require_same_length
from mtcore.io.locations import Location
from mtcore.kernels.arrays import Array, Ragged
from mtcore.settings import setting
from mtcore.text.tokens import MAX_TOKENS, Sentence, normal_form
from mtcore.text.vocabulary import Vocabulary, encode
from mtcore.variants import Job, Variant

MAX_ALIGNED_TOKENS = 4 * MAX_TOKENS


class Encoded(NamedTuple):
    """One side of some pairs, none of which is empty."""

    rows: Ragged
    vocabulary: Vocabulary  # in normal form
    sentences: Sequence[Sentence]  # as they came

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Encoded":
        return cls(*encode(sentences, normal_form), sentences)


class AlignmentModel(Protocol):
    def align(self, source: Encoded, target: Encoded, job: Job) -> tuple[Ragged, Ragged]:
        """Forward and reverse links, both as source-target."""

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        """Write the model, with `notes` as further entries of its header."""


class Aligner(Variant):
    """Implement `align`. One that can be saved, and used on new text, has `train` and `load`."""

    symmetrize: str = setting(HEURISTICS[-1], "how to merge the two directions", choices=HEURISTICS)

    is_reusable: ClassVar[bool] = False
    reads_plain_text: ClassVar[bool] = False
    """Whether it needs whole words, with their letter case and in their own order."""
    uses_gpu: ClassVar[bool] = False

    @property
    def pretrained(self) -> Location | None:
        """Any model that it starts from."""
        return None

    def align(self, source: Ragged, target: Ragged, job: Job) -> tuple[Ragged, Ragged]:
        """Forward and reverse links, both as source-target, for word ids with no empty row."""
        raise NotImplementedError

    def train(self, source: Encoded, target: Encoded, job: Job) -> AlignmentModel:
        raise _not_reusable()

    def load(self, path: Path) -> AlignmentModel:
        raise _not_reusable()


def align(
    source: Sequence[Sentence],
    target: Sequence[Sentence],
    aligner: Aligner,
    threads: int = 1,
    log_folder: Path | None = None,
    model: AlignmentModel | None = None,
    save_as: Path | None = None,
    checkpoint: Path | None = None,
    sample: Array | None = None,
    notes: Mapping[str, Any] = {},
) -> Ragged:
    """Symmetrised links for each pair, whatever its letter case.

    A reusable aligner takes its `model` in place of training one, or can save the one it trains,
    with `notes`. A pair with an empty or enormous side gets no links, and never reaches the
    aligner. Nor does one that is not among the rows of a `sample`.
    """
    require_same_length(("the source", len(source)), ("the target", len(target)))
    lengths = np.array([list(map(len, side)) for side in (source, target)], int)
    usable = np.flatnonzero(((lengths > 0) & (lengths <= MAX_ALIGNED_TOKENS)).all(axis=0)).tolist()
    if len(usable) < len(source):
        message = "%d pairs get no links: a side is empty or has over %d tokens"
        log.warning(message, len(source) - len(usable), MAX_ALIGNED_TOKENS)
    if sample is not None:
        usable = np.intersect1d(usable, sample).tolist()
    counts = np.zeros(len(source), np.int64)
    if not usable:
        if save_as:
            raise LopsideError("There is no pair to train the aligner on. Check the files.")
        return Ragged.from_lengths(np.empty((0, 2), np.int32), counts)
    f, e = (Encoded.of([side[k] for k in usable]) for side in (source, target))
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(log_folder or Path(scratch), threads, checkpoint=checkpoint)
        if (aligner.is_reusable or save_as) and not model:
            model = aligner.train(f, e, job)
            if save_as:
                model.save(save_as, notes)
        directions = model.align(f, e, job) if model else aligner.align(f.rows, e.rows, job)
    links = symmetrize(*directions, aligner.symmetrize)
    counts[usable] = links.lengths
    return Ragged.from_lengths(links.values, counts)


def spread_sample(size: int, count: int) -> Array:
    """`count` row numbers at even steps through a corpus, or all of them if `count` is 0."""
    count = min(count or size, size)
    return np.arange(count) * size // max(count, 1)


def _not_reusable() -> LopsideError:
    return LopsideError("This aligner has no model to save or load. Use the default --aligner.")
