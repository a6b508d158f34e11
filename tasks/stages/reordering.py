"""Stages that train a reorderer and apply it."""

from pathlib import Path

import numpy as np

from mtcore.formats.links import read_links, write_links
from mtcore.io.locations import Location
from mtcore.io.writing import write_json
from mtcore.text.tokens import write_sentences
from reorder.examples import Examples, Text
from reorder.permutations import permute_links, read_orders, write_orders
from reorder.reorderer import BATCH, Reorderer
from reorder.scorers.scorer_protocol import ScorerTrainer
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import Stage, Value
from tasks.stages.corpus import LINES, TEXTS, Prepare
from third_party.segmenting import with_wraps_together
from third_party.spacy_tagger import SpacyTagger

LARGEST_SHOWN = 80
"""The most words of a sentence whose matrix is kept for the report."""


class Tag(Sharded):
    """A spaCy pipeline's tags for each of the `TEXTS`."""

    corpus: Prepare = Value()
    tagger: Location = Value()

    def build_share(self, folder: Path, share: Share) -> None:
        tagger = SpacyTagger(self.tagger.address)
        for split in TEXTS:
            text = self.corpus.source(split)
            part = text.take(share.of(len(text.words), tagger.BATCH))
            write_sentences(folder / split, tagger.tag(part.words))


class TrainReorderer(Stage):
    """`model`. `links` is any stage with `train.links`, and perhaps `dev.links`."""

    corpus: Prepare = Value()
    links: Stage = Value()
    tags: Tag | None = Value()
    trainer: ScorerTrainer = Value()
    pretrained: Location | None = Value()

    version = 2
    holds_corpus = True

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self.trainer.uses_gpu

    @property
    def uses_threads(self) -> bool:  # type: ignore[override]
        return self.trainer.uses_threads

    def build(self, folder: Path) -> None:
        def examples(split: str) -> Examples:
            return Examples(self.source(split), read_links(self.links.folder / f"{split}.links"))

        dev = examples("dev") if (self.links.folder / "dev.links").exists() else None
        preparation = self.corpus.of("source")
        model = Reorderer.train(examples("train"), dev, self.trainer, self.checkpoint, preparation)
        model.save(folder / "model")
        calibration = model.calibration._asdict()
        write_json(folder / "record.json", model.record | {"calibration": calibration})

    def source(self, split: str) -> Text:
        return self.corpus.source(split, self.tags.folder / split if self.tags else None)

    def load(self) -> Reorderer:
        return Reorderer.load(self.folder / "model")


class Reorder(Sharded):
    """The model's orders for each of the `TEXTS`."""

    model: TrainReorderer = Value()

    uses_threads = True

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self.model.trainer.scores_on_gpu

    def build_share(self, folder: Path, share: Share) -> None:
        model = self.model.load()
        threads = 1 if self.uses_gpu else self.workspace.threads
        for split in TEXTS:
            text = self.model.source(split)
            rows = share.of(len(text.words), BATCH)
            orders = model.orders(*text.take(rows), threads)
            if split == "test" and self.model.corpus.protects:
                segments = [own for line in self.model.corpus.passages() for own in line.segments]
                orders = with_wraps_together(orders, segments[rows.start : rows.stop])
            write_orders(folder / split, orders)


class ShowMatrices(Stage):
    """`matrices.npy`: each short test sentence's upper triangle in turn, scaled to ±127."""

    model: TrainReorderer = Value()

    def build(self, folder: Path) -> None:
        text = self.model.source(LINES)
        cells = [np.zeros(0)]
        short = text.take(np.flatnonzero(text.lengths <= LARGEST_SHOWN))
        for problem in self.model.load().problems(short):
            upper = problem.matrix[np.triu_indices(len(problem.matrix), 1)]
            cells.append(127 * upper / np.abs(upper).max(initial=1))
        np.save(folder / "matrices.npy", np.concatenate(cells).round().astype(np.int8))


class MoveLinks(Stage):
    """`train.links`, and any `dev.links`, for the reordered source, without aligning again."""

    links: Stage = Value()
    orders: Reorder = Value()

    version = 2

    def build(self, folder: Path) -> None:
        for split in ("train", "dev"):
            if (path := self.links.folder / f"{split}.links").exists():
                moved = permute_links(read_links(path), read_orders(self.orders.folder / split))
                write_links(folder / path.name, moved)
