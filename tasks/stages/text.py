"""Stages that turn a corpus' words into the text that an engine reads."""

from dataclasses import replace
from pathlib import Path

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.protection.kept import Kept
from mtcore.text.character_ngrams import resembling
from mtcore.text.corpus import version, versions
from mtcore.text.tokens import Sentence, read_sentences
from reorder.permutations import permute, read_orders
from rescoring.lists.references import without_pieces
from tasks.framework.stage import Stage, Value
from tasks.stages.corpus import SIDES, SPLITS, DevShare, Prepare
from third_party.preparation import Preparation
from third_party.segmenting import kept_of
from third_party.sentencepiece_subwords import train_pieces


class LearnPreprocessing(Stage):
    """Each side's whole preparation, with the letter case and the pieces that an engine reads.

    Both sides have the same pieces, so that a name is cut alike in both, and can be copied.
    """

    corpus: Prepare = Value()
    casing: str = Value()
    pieces: int = Value()

    version = 2

    def build(self, folder: Path) -> None:
        has_models = self.casing == "true" or self.pieces > 0
        preparations = {}
        recased = list[Sentence]()
        for side in SIDES:
            sentences = read_sentences(self.corpus.folder / f"train.{side}") if has_models else []
            preparations[side] = self.corpus.of(side).with_casing(sentences, self.casing)
            recased += map(preparations[side].recase, sentences) if self.pieces else []
        pieces = train_pieces(recased, self.pieces) if self.pieces else b""
        if self.pieces and self.corpus.protects:
            rules = self.corpus.rules(with_dev=True)
            known = f"{rules.words} {rules.added_words}"
            preparations["source"] = replace(preparations["source"], known=known)
        for side, preparation in preparations.items():
            replace(preparation, pieces=pieces).save(folder / f"{side}.json")

    def of(self, side: str) -> Preparation:
        return Preparation.load(self.folder / f"{side}.json")

    @property
    def files(self) -> list[str]:
        return [f"{side}.json" for side in SIDES]


class EngineText(Stage):
    """One side's `train`, `dev` and `test`, as an engine reads them."""


class Preprocess(EngineText):
    """One side of the corpus, perhaps reordered, and perhaps with dev in its `train`."""

    preprocessing: LearnPreprocessing = Value()
    side: str = Value()
    orders: Stage | None = Value(default=None)
    with_dev: DevShare = Value(default="")

    def build(self, folder: Path) -> None:
        preparation = self.preprocessing.of(self.side)
        for split in SPLITS:
            paths = versions(self.preprocessing.corpus.folder / f"{split}.{self.side}")
            for number, path in enumerate(paths):
                sentences = list(map(preparation.recase, read_sentences(path)))
                if self.orders:
                    sentences = permute(sentences, read_orders(self.orders.folder / split))
                write_lines(version(folder / split, number), map(preparation.encode, sentences))
        if self.with_dev:
            corpus = self.preprocessing.corpus
            write_lines(
                folder / "train", corpus.with_dev(folder / "train", folder / "dev", self.with_dev)
            )

    def kept(self, split: str) -> list[Kept] | None:
        """What each translation of a split must keep, if this is its source in the user's order."""
        corpus = self.preprocessing.corpus
        if not corpus.protects:
            return None
        source, rules = self.preprocessing.of("source"), corpus.rules(bool(self.with_dev))
        return [
            kept_of(source.recase(words), source, rules) for words in corpus.source(split).words
        ]


class ResemblingDev(Stage):
    """As `train`, the lines of a target text that are most like dev."""

    text: Stage = Value(description="any stage with a `train` file")
    target: EngineText = Value()

    holds_corpus = True

    def build(self, folder: Path) -> None:
        lines = read_lines(self.text.folder / "train")
        dev = read_lines(self.target.folder / "dev")
        rows = resembling(*(list(map(without_pieces, text)) for text in (lines, dev)))
        write_lines(folder / "train", (lines[row] for row in rows))


class Sample(EngineText):
    """A text or its links, with only every so many lines of train."""

    whole: Stage = Value()
    step: int = Value()

    def build(self, folder: Path) -> None:
        for name, step in {"train": self.step, "train.links": self.step, "dev": 1}.items():
            if (path := self.whole.folder / name).exists():
                write_lines(folder / name, read_lines(path)[::step])
