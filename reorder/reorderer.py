"""A trained reorderer: a pair scorer, its calibration, and the search that all scorers share."""

import pkgutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.text.tokens import MAX_TOKENS, Sentence, check_lengths, split_given
from reorder.calibration import calibrate
from reorder.lop.problem import Calibration, Problem, Problems, problem_at
from reorder.permutations import identity, permute
from reorder.scorers.scorer_protocol import Examples, PairScorer, Text, Training
from third_party.spacy_tagger import SpacyTagger

# Imported on demand, so that only the encoder loads torch.
SCORERS = {
    "linear": "reorder.scorers.linear:LinearScorer",
    "paper": "reorder.scorers.paper:PaperScorer",
    "encoder": "reorder.scorers.encoder_network:EncoderScorer",
}
BATCH = 256
USEFUL_UNCROSSED = 2.0
"""A model that removes a smaller percentage of the crossings leaves the text much as it was."""
_HELD_OUT = 1000


@dataclass(frozen=True)
class Reorderer:
    scorer: PairScorer
    calibration: Calibration
    training: Training
    needs_tags: bool
    """Whether it was trained on tags from a file, and so must be given them."""
    record: dict[str, Any]
    """The size of the training data, and the dev figures."""

    @classmethod
    def train(
        cls,
        train: Examples,
        dev: Examples | None = None,
        training: Training | None = None,
        checkpoint: Path | None = None,
    ) -> "Reorderer":
        """Learn from linked text. With no `dev`, a sample of `train` is held out as one.

        With a `checkpoint` file, training that was cut short goes on from there.
        """
        training = training or Training()
        if training.scorer not in SCORERS:
            raise LopsideError(
                f"Unknown scorer {training.scorer!r}. Choose from {', '.join(SCORERS)}."
            )
        needs_tags = train.text.tags is not None and not training.tagger
        train = _usable(train, "training")
        if dev is None:
            rows = np.random.default_rng(training.seed).permutation(train.links.size)
            held = max(1, min(_HELD_OUT, len(rows) // 10))
            train, dev = train.take(np.sort(rows[held:])), train.take(rows[:held])
            log.info("Holding out %d sentences as a dev set", held)
        dev = _usable(dev, "dev", fewest=1)
        if training.tagger and train.text.tags is None:
            tag = SpacyTagger(training.tagger).tag
            train, dev = (
                Examples(Text(text.words, tag(text.words)), links) for text, links in (train, dev)
            )
        state = Checkpoint(checkpoint, training, *train.links, *dev.links, _digest(train.text))
        learner = pkgutil.resolve_name(SCORERS[training.scorer])
        scorer, history = learner.train(train, dev, training, state)
        calibration, quality = calibrate(scorer.score(dev.text), dev.links)
        message = "Calibrated, the model removes %.1f%% of the crossings in %d dev sentences"
        log.info(message, quality.uncrossed, dev.links.size)
        if quality.uncrossed < USEFUL_UNCROSSED:
            log.warning("So few are unlikely to help. Try more text, or --scorer encoder.")
        record = {"sentences": train.links.size, "passes": history, "dev": quality._asdict()}
        return cls(scorer, calibration, training, needs_tags, record)

    @classmethod
    def load(cls, path: str | Path) -> "Reorderer":
        with ModelFile.opened(Path(path), SCORERS) as file:
            return cls(
                pkgutil.resolve_name(SCORERS[file.kind]).load(file),
                Calibration(**file.header["calibration"]),
                Training(**file.header["training"]),
                file.header["needs_tags"],
                file.header["record"],
            )

    def save(self, path: str | Path) -> None:
        header, arrays = self.scorer.dump()
        header |= {
            "calibration": self.calibration._asdict(),
            "training": asdict(self.training),
            "needs_tags": self.needs_tags,
            "record": self.record,
        }
        ModelFile(self.training.scorer, header, arrays).save(Path(path))

    def reorder(self, lines: Sequence[str], tags: Sequence[str] | None = None) -> list[str]:
        """Each line with its tokens in the new order."""
        words = split_given(lines)
        orders = self.orders(words, None if tags is None else split_given(tags))
        return list(map(" ".join, permute(words, orders)))

    def orders(
        self,
        sentences: Sequence[Sentence],
        tags: Sequence[Sentence] | None = None,
        threads: int = 1,
    ) -> Ragged:
        """Each sentence's permutation: item k is the index of the word to put at position k."""
        text = Text(sentences, tags)
        if tags is not None:
            check_lengths(tags, "tags", text.lengths.tolist(), "the text")
        orders = identity(text.lengths)
        pieces, starts = _pieces(text)

        def solve(rows: slice) -> Array:
            found = self._problems(pieces.take(range(rows.start, rows.stop))).solve(
                self.calibration.steps
            )
            return found.values + np.repeat(starts[rows], found.lengths)

        batches = slices(len(starts), BATCH)
        parts = thread_map(solve, progress(batches, "Reordering", len(batches)), threads)
        return orders.with_values(np.concatenate([orders.values[:0], *parts], dtype=np.int32))

    def problems(self, text: Text) -> Iterator[Problem]:
        """Each sentence's ordering problem. Time grows as the cube of its length."""
        for rows in slices(len(text.words), BATCH):
            batch = self._problems(text.take(range(rows.start, rows.stop)))
            yield from (problem_at(batch, index) for index in range(len(batch.lengths)))

    def matrices(self, text: Text) -> list[list[Array]]:
        """For a decoder: the LOP matrix of each piece of each sentence."""
        problems = self.problems(_pieces(text)[0])
        return [[next(problems).matrix for _ in _cuts(size)] for size in text.lengths]

    def _problems(self, text: Text) -> Problems:
        if self.training.tagger:
            text = Text(text.words, text.tags or self._tagger.tag(text.words))
        elif self.needs_tags != (text.tags is not None):
            had, remedy = ("with", "Give") if self.needs_tags else ("without", "Leave out")
            raise LopsideError(f"The model was trained {had} a file of tags. {remedy} --tags.")
        return Problems.of(self.scorer.score(text), self.calibration)

    @cached_property
    def _tagger(self) -> SpacyTagger:
        return SpacyTagger(str(self.training.tagger))


def _usable(examples: Examples, name: str, fewest: int = 2) -> Examples:
    lengths = examples.text.lengths
    rows = np.flatnonzero((examples.links.lengths > 0) & (lengths <= MAX_TOKENS))
    if len(rows) < fewest:
        raise LopsideError(f"Only {len(rows)} {name} sentences have links. Give more text.")
    if len(rows) < len(lengths):
        message = "Leaving out %d %s sentences with no links or over %d tokens"
        log.warning(message, len(lengths) - len(rows), name, MAX_TOKENS)
    return examples.take(rows)


def _digest(text: Text) -> int:
    digest = 0
    for sentence in chain(text.words, text.tags or ()):
        digest = zlib.crc32(" ".join(sentence).encode(), digest)
    return digest


def _cuts(size: int) -> list[slice]:
    return slices(size, MAX_TOKENS) or [slice(0, 0)]


def _pieces(text: Text) -> tuple[Text, Array]:
    """The text with over-long sentences cut up, and where each piece starts in its sentence."""
    lengths = text.lengths
    if lengths.max(initial=0) <= MAX_TOKENS:
        return text, np.zeros(len(lengths), np.int32)
    log.warning(
        "A sentence has %d tokens: reordering it in pieces of %d", lengths.max(), MAX_TOKENS
    )
    cuts = [(row, piece) for row, size in enumerate(lengths) for piece in _cuts(size)]
    words, tags = (side and [side[row][piece] for row, piece in cuts] for side in text)
    return Text(words or [], tags), np.array([piece.start for _, piece in cuts], np.int32)
