"""A trained reorderer: a pair scorer, its calibration, and the search that all scorers share."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.text.tokens import MAX_TOKENS, Sentence, cuts_of, digest_of
from mtcore.training.loop import hold_out
from reorder.examples import Examples, Text
from reorder.lop.problem import Calibration, PairScores, Problem, Problems, problem_at
from reorder.oracle import target_keys
from reorder.permutations import identity, permute
from reorder.quality import Quality, quality_by_keys
from reorder.scorers.scorer_protocol import PairScorer, ScorerTrainer
from reorder.scorers.scorer_table import SCORERS
from third_party.preparation import UNRECORDED, Preparation, Preparations
from third_party.spacy_tagger import SpacyTagger

BATCH = 256
USEFUL_UNCROSSED = 2.0
"""A model that removes a smaller percentage of the crossings leaves the text much as it was."""
_SWAP_BIASES = (0.0, 0.25, -0.25, 0.5, -0.5, 0.75, 1.0, -1.0, -2.0)
_COHESIONS = (0.5, 1.0, 2.0)
"""None at all can tie in merit, but its orders are less regular, and phrase tables suffer."""
_STEPS = (1, 3)
_FUZZY_SHARE = 0.5


@dataclass(frozen=True)
class Reorderer:
    scorer: PairScorer
    calibration: Calibration
    trainer: ScorerTrainer
    needs_tags: bool
    """Whether it was trained on tags from a file, and so must be given them."""
    record: dict[str, Any]
    """The size of the training data, and the dev figures."""
    preparation: Preparation = field(default_factory=Preparation)

    @classmethod
    def train(
        cls,
        train: Examples,
        dev: Examples | None = None,
        trainer: ScorerTrainer | None = None,
        checkpoint: Path | None = None,
        preparation: Preparation | None = None,
    ) -> "Reorderer":
        """Learn from the linked words that `preparation` gave.

        With no `dev`, a sample of `train` is held out as one. With a `checkpoint` file, training
        that was cut short goes on from there.
        """
        trainer = trainer or SCORERS.from_options({})
        needs_tags = train.text.tags is not None and not trainer.tagger
        train = _usable(train, "training")
        if dev is None:
            train, dev = map(train.take, hold_out(train.links.size, 10, trainer.seed))
        dev = _usable(dev, "dev", fewest=1)
        if trainer.tagger and train.text.tags is None:
            tag = SpacyTagger(trainer.tagger).tag
            train = train._replace(text=Text(train.text.words, tag(train.text.words)))
            dev = dev._replace(text=Text(dev.text.words, tag(dev.text.words)))
        texts = (digest_of(chain(*filter(None, x.text), x.unlabelled)) for x in (train, dev))
        state = Checkpoint(
            checkpoint, trainer, trainer.pretrained, *texts, *train.links, *dev.links
        )
        scorer, history = trainer.train(train, dev, state)
        calibration, quality = calibrate(scorer.score(dev.text), dev.links)
        message = "Calibrated, the model removes %.1f%% of the crossings in %d dev sentences"
        log.info(message, quality.uncrossed, dev.links.size)
        if quality.uncrossed < USEFUL_UNCROSSED:
            log.warning("So few are unlikely to help. Try more text, or --scorer lstm.")
        record = {"sentences": train.links.size, "passes": history, "dev": quality._asdict()}
        return cls(scorer, calibration, trainer, needs_tags, record, preparation or Preparation())

    @classmethod
    def load(cls, path: str | Path) -> "Reorderer":
        with ModelFile.opened(Path(path), SCORERS.names) as file:
            header = file.header
            trainer = SCORERS[file.kind].from_saved(file.header["training"])
            calibration = Calibration(**header["calibration"])
            scorer = trainer.load(file)
            preparation = Preparations.from_header(header).source or UNRECORDED
            needs_tags = header["needs_tags"]
            record = header["record"]
            return cls(scorer, calibration, trainer, needs_tags, record, preparation)

    def save(self, path: str | Path) -> None:
        header, arrays = self.scorer.dump()
        header |= {
            "calibration": self.calibration._asdict(),
            "training": asdict(self.trainer),
            "needs_tags": self.needs_tags,
            "record": self.record,
            **Preparations(source=self.preparation).as_header(),
        }
        ModelFile(SCORERS.name_of(self.trainer), header, arrays).save(Path(path))

    def reorder(self, lines: Sequence[str], tags: Sequence[str] | None = None) -> list[str]:
        """Each line with its own tokens in the new order. A raw line is tokenised."""
        text = Text.of_lines(lines, tags, self.preparation)
        return list(map(" ".join, permute(text.words, self.orders(*text))))

    def orders(
        self,
        sentences: Sequence[Sentence],
        tags: Sequence[Sentence] | None = None,
        threads: int = 1,
    ) -> Ragged:
        """Each sentence's permutation: item k is the index of the word to put at position k."""
        text = Text(sentences, tags)
        text.check_tags()
        orders = identity(text.lengths)
        pieces, starts = _pieces(text)

        def solve(rows: slice) -> Array:
            problems = self._problems(pieces.take(range(rows.start, rows.stop)))
            found = problems.solve(self.calibration.steps)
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
        return [[next(problems).matrix for _ in cuts_of(size)] for size in text.lengths]

    def _problems(self, text: Text) -> Problems:
        text = text._replace(words=list(map(self.preparation.standard, text.words)))
        if self.trainer.tagger:
            text = Text(text.words, text.tags or self._tagger.tag(text.words))
        elif self.needs_tags != (text.tags is not None):
            had, remedy = ("with", "Give") if self.needs_tags else ("without", "Leave out")
            raise LopsideError(f"The model was trained {had} a file of tags. {remedy} --tags.")
        return Problems.of(self.scorer.score(text), self.calibration)

    @cached_property
    def _tagger(self) -> SpacyTagger:
        return SpacyTagger(str(self.trainer.tagger))


def calibrate(scores: PairScores, links: Ragged) -> tuple[Calibration, Quality]:
    """Choose, on dev, how readily to swap and how far to search.

    Scores that are not log-odds, as in Tromble and Eisner (2009), keep the default setting.
    """
    settings = [Calibration()]
    if scores.is_log_odds:
        cohesions = _COHESIONS if len(scores.follow) else (0.0,)
        settings = [Calibration(*setting) for setting in product(_SWAP_BIASES, cohesions, _STEPS)]
    keys = target_keys(scores.lengths, links)
    quality = {s: quality_by_keys(Problems.of(scores, s).solve(s.steps), keys) for s in settings}
    if helpful := [s for s in settings if quality[s].uncrossed > 0]:
        best = max(helpful, key=lambda s: calibration_merit(quality[s]))
    else:
        log.warning(
            "REORDERING DOES NOT HELP: on dev, no setting removes more crossings than it adds. "
            "Expect no gain from this model. Try more data, better links or another scorer."
        )
        best = max(settings, key=lambda s: quality[s].uncrossed)
    return best, quality[best]


def calibration_merit(quality: Quality) -> float:
    """Crossings removed, and half the fuzzy score, since a decoder also needs unbroken phrases."""
    return quality.uncrossed + _FUZZY_SHARE * quality.fuzzy


def _usable(examples: Examples, name: str, fewest: int = 2) -> Examples:
    lengths = examples.text.lengths
    rows = np.flatnonzero((examples.links.lengths > 0) & (lengths <= MAX_TOKENS))
    if len(rows) < fewest:
        raise LopsideError(f"Only {len(rows)} {name} sentences have links. Give more text.")
    if len(rows) < len(lengths):
        message = "Leaving out %d %s sentences with no links or over %d tokens"
        log.warning(message, len(lengths) - len(rows), name, MAX_TOKENS)
    unlabelled = examples.text.take(np.flatnonzero(examples.links.lengths == 0)).words
    return examples.take(rows)._replace(unlabelled=unlabelled)


def _pieces(text: Text) -> tuple[Text, Array]:
    """The text with over-long sentences cut up, and where each piece starts in its sentence."""
    lengths = text.lengths
    if lengths.max(initial=0) <= MAX_TOKENS:
        return text, np.zeros(len(lengths), np.int32)
    log.warning("A sentence has %d tokens: reordering in pieces of %d", lengths.max(), MAX_TOKENS)
    cuts = [(row, piece) for row, size in enumerate(lengths) for piece in cuts_of(size)]
    words, tags = (side and [side[row][piece] for row, piece in cuts] for side in text)
    return Text(words or [], tags), np.array([piece.start for _, piece in cuts], np.int32)
