"""Stages that prepare and align text."""

from pathlib import Path

import numpy as np

from mtcore.align.aligner_protocol import Aligner, align, spread_sample
from mtcore.formats.links import write_links
from mtcore.io.locations import Location, SplitFiles
from mtcore.io.reading import count_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.text.corpus import (
    Cleaning,
    count_overlaps,
    separate_splits,
    version,
    versions,
    write_split,
)
from mtcore.text.tokens import read_sentences
from reorder.examples import Text, with_tags
from reorder.permutations import permute, read_orders
from tasks.framework.stage import Stage, Value
from third_party.corpus_split import Split
from third_party.learn_preparation import describe, learn_preparation, with_habits
from third_party.preparation import Hints, Preparation

SPLITS = ("train", "dev", "test")
SIDES = ("source", "target")


class Prepare(Stage):
    """Each split's words and references, as `write_split` names them, and each side's preparation.

    `corpus.json` says what was decided about the text, and counts the pairs.
    """

    files: tuple[SplitFiles, SplitFiles | None, SplitFiles | None] = Value()
    hints: tuple[Hints, Hints] = Value()
    encoding: str = Value()
    cleaning: Cleaning = Value()

    holds_corpus = True

    def build(self, folder: Path) -> None:
        named = [*zip(SPLITS, self.files, strict=True)][::-1]  # the small ones fail sooner
        given = {name: Split.read(f, self.hints, self.encoding) for name, f in named if f}
        source, target = _learn(given["train"], given.get("dev"))
        pairs = {name: split.pairs(source, target) for name, split in given.items()}
        splits, dropped = separate_splits(pairs, self.cleaning)
        examples = ([pair.references[0] for pair in splits[name]] for name in ("train", "dev"))
        preparations = {"source": source, "target": with_habits(target, *examples)}
        for name in SPLITS:
            write_split(splits[name], folder / name)
        for side, preparation in preparations.items():
            preparation.save(folder / f"{side}.json")
        summary = {
            "languages": [source.language, target.language],
            "text": {side: describe(preparations[side]) for side in SIDES},
            "read": len(pairs["train"]),
            "dropped": dropped,
            "pairs": {name: len(splits[name]) for name in SPLITS},
            "shared": count_overlaps(splits),
        }
        write_json(folder / "corpus.json", summary)

    def of(self, side: str) -> Preparation:
        return Preparation.load(self.folder / f"{side}.json")

    def source(self, split: str, tags: Path | None = None) -> Text:
        words = self.folder / f"{split}.source"
        tags = tags or self.folder / f"{split}.tags"
        return with_tags(read_sentences(words), words, tags if tags.exists() else None)


def _learn(train: Split, dev: Split | None) -> tuple[Preparation, Preparation]:
    source = learn_preparation(train.source, dev.source.lines if dev else ())
    return source, learn_preparation(train.targets[0], dev.targets[0].lines if dev else ())


class LearnPreprocessing(Stage):
    """Each side's whole preparation, with the letter case and the pieces that an engine reads."""

    corpus: Prepare = Value()
    casing: str = Value()
    pieces: int = Value()

    def build(self, folder: Path) -> None:
        has_models = self.casing == "true" or self.pieces > 0
        for side in SIDES:
            sentences = read_sentences(self.corpus.folder / f"train.{side}") if has_models else []
            preparation = self.corpus.of(side).for_engine(sentences, self.casing, self.pieces)
            preparation.save(folder / f"{side}.json")

    def of(self, side: str) -> Preparation:
        return Preparation.load(self.folder / f"{side}.json")

    @property
    def files(self) -> list[str]:
        return [f"{side}.json" for side in SIDES]


class EngineText(Stage):
    """One side's `train`, `dev` and `test`, as an engine reads them."""


class Preprocess(EngineText):
    """One side of the corpus, perhaps reordered."""

    preprocessing: LearnPreprocessing = Value()
    side: str = Value()
    orders: Stage | None = Value(default=None)

    def build(self, folder: Path) -> None:
        preparation = self.preprocessing.of(self.side)
        for split in SPLITS:
            paths = versions(self.preprocessing.corpus.folder / f"{split}.{self.side}")
            for number, path in enumerate(paths):
                sentences = list(map(preparation.recase, read_sentences(path)))
                if self.orders:
                    sentences = permute(sentences, read_orders(self.orders.folder / split))
                write_lines(version(folder / split, number), map(preparation.encode, sentences))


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
