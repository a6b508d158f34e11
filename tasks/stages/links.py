"""Stages that link the words of a corpus. Each writes `train.links`."""

from pathlib import Path

import numpy as np

from mtcore.align.aligner_protocol import Aligner, align, spread_sample
from mtcore.align.mismatches import mismatched
from mtcore.align.piece_links import piece_links
from mtcore.formats.links import read_links, write_links
from mtcore.io.locations import Location
from mtcore.io.reading import count_lines, read_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.text.tokens import read_sentences
from tasks.framework.stage import Stage, Value
from tasks.stages.corpus import DevShare, Prepare
from tasks.stages.text import EngineText


class Align(Stage):
    """`train.links`, `dev.links`, and a reusable aligner's `model`. The test set is left out."""

    source: EngineText = Value()
    target: EngineText = Value()
    aligner: Aligner = Value()
    pretrained: Location | None = Value(default=None)
    pairs: int = Value(default=0, description="training pairs to align; 0 for all")

    uses_threads = holds_corpus = True

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self.aligner.uses_gpu

    def build(self, folder: Path) -> None:
        sides = (self.source.folder, self.target.folder)
        splits = ("train", "dev")
        source, target = ([s for x in splits for s in read_sentences(side / x)] for side in sides)
        train, dev = np.split(np.arange(len(source)), [count_lines(self.source.folder / "train")])
        links = align(
            source,
            target,
            self.aligner,
            self.workspace.threads,
            folder,
            save_as=folder / "model" if self.aligner.is_reusable else None,
            checkpoint=self.checkpoint,
            sample=np.append(spread_sample(len(train), self.pairs), dev),
        )
        write_links(folder / "train.links", links.take(train))
        write_links(folder / "dev.links", links.take(dev))


class LinkPieces(Stage):
    """The links of subword pieces, for an aligner that can only link whole words."""

    links: Stage = Value()
    source: EngineText = Value()
    target: EngineText = Value()

    def build(self, folder: Path) -> None:
        for split in ("train", "dev"):
            sides = (read_sentences(side.folder / split) for side in (self.source, self.target))
            links = read_links(self.links.folder / f"{split}.links")
            write_links(folder / f"{split}.links", piece_links(links, *sides))


class DropMismatched(Stage):
    """The links with none for a mismatched pair of train, which thus gives no phrase."""

    aligned: Align = Value()

    def build(self, folder: Path) -> None:
        path = self.aligned.folder / "train.links"
        sides = (
            read_sentences(s.folder / "train") for s in (self.aligned.source, self.aligned.target)
        )
        tokens = np.array(
            [len(source) + len(target) for source, target in zip(*sides, strict=True)]
        )
        is_dropped = mismatched(read_links(path), tokens)
        lines = zip(read_lines(path), is_dropped, strict=True)
        write_lines(folder / "train.links", ("" if dropped else line for line, dropped in lines))
        write_lines(folder / "dev.links", read_lines(self.aligned.folder / "dev.links"))
        write_json(folder / "dropped.json", int(is_dropped.sum()))


class AddDevLinks(Stage):
    """The links of a text that has dev in its `train`."""

    corpus: Prepare = Value()
    train: Stage = Value()
    dev: Stage = Value()
    share: DevShare = Value()

    def build(self, folder: Path) -> None:
        files = self.train.folder / "train.links", self.dev.folder / "dev.links"
        write_lines(folder / "train.links", self.corpus.with_dev(*files, self.share))
