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
from mtcore.text.compact_text import CompactText
from mtcore.text.tokens import MAX_TOKENS, Sentence, normal_form
from mtcore.text.vocabulary import Vocabulary
from mtcore.variants import Job, Variant

MAX_ALIGNED_TOKENS = 4 * MAX_TOKENS


class Encoded(NamedTuple):
    """One side of some pairs, none of which is empty."""

    rows: Ragged
    vocabulary: Vocabulary  # in normal form
    sentences: Sequence[Sentence]  # as they came

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Encoded":
        return cls(*CompactText.of(sentences).encoded(normal_form), sentences)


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
        raise not_reusable()

    def load(self, path: Path) -> AlignmentModel:
        raise not_reusable()


class Alignment(NamedTuple):
    links: Ragged
    scores: Array
    """For each pair, the share of its words that both directions link alike."""
    model: AlignmentModel | None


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
) -> Ragged:
    """The links of `find_alignment`. A reusable aligner can save the model that it trains."""
    if save_as and not aligner.is_reusable:
        raise not_reusable()
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(log_folder or Path(scratch), threads, checkpoint=checkpoint)
        found = find_alignment(source, target, aligner, job, model, sample)
    if save_as:
        trained(found).save(save_as, {})
    return found.links


def find_alignment(
    source: Sequence[Sentence],
    target: Sequence[Sentence],
    aligner: Aligner,
    job: Job,
    model: AlignmentModel | None = None,
    sample: Array | None = None,
) -> Alignment:
    """Symmetrised links for each pair, whatever its letter case.

    A reusable aligner takes its `model` in place of training one. A pair with an empty or enormous
    side gets no links, and never reaches the aligner. Nor does one that is not in a `sample`.
    """
    require_same_length(("the source", len(source)), ("the target", len(target)))
    sides = CompactText.of(source), CompactText.of(target)
    lengths = np.array([side.rows.lengths for side in sides])
    usable = np.flatnonzero(((lengths > 0) & (lengths <= MAX_ALIGNED_TOKENS)).all(axis=0))
    if len(usable) < len(source):
        message = "%d pairs get no links: a side is empty or has over %d tokens"
        log.warning(message, len(source) - len(usable), MAX_ALIGNED_TOKENS)
    if sample is not None:
        usable = np.intersect1d(usable, sample)
    counts = np.zeros(len(source), np.int64)
    scores = np.zeros(len(source))
    if not len(usable):
        return Alignment(Ragged.from_lengths(np.empty((0, 2), np.int32), counts), scores, model)
    f, e = (Encoded.of(side if len(usable) == len(side) else side.take(usable)) for side in sides)
    if aligner.is_reusable and not model:
        model = aligner.train(f, e, job)
    forward, reverse = model.align(f, e, job) if model else aligner.align(f.rows, e.rows, job)
    agreed = symmetrize(forward, reverse, "intersect").lengths
    scores[usable] = 2 * agreed / lengths[:, usable].sum(axis=0)
    links = symmetrize(forward, reverse, aligner.symmetrize)
    counts[usable] = links.lengths
    return Alignment(Ragged.from_lengths(links.values, counts), scores, model)


def trained(alignment: Alignment) -> AlignmentModel:
    if alignment.model is None:
        raise LopsideError("There is no pair to train the aligner on. Check the files.")
    return alignment.model


def spread_sample(size: int, count: int) -> Array:
    """`count` row numbers at even steps through a corpus, or all of them if `count` is 0."""
    count = min(count or size, size)
    return np.arange(count) * size // max(count, 1)


def not_reusable() -> LopsideError:
    return LopsideError("This aligner has no model to save or load. Use the default --aligner.")
